"""Retry a model after a rate limit or a server's error, so that a long paid run goes on."""

import logging
import math
from collections.abc import Iterator

from memoire.errors import MemoireError, Note
from memoire.models.base import Model, Request, Usage, Wrapper
from memoire.models.stopping import pause

PAUSES = (1.0, 4.0, 15.0)
LONGEST_PAUSE = 300.0
"""A server that asks for more has run out of an hour's or a day's quota."""

_log = logging.getLogger("memoire")


class Retrying(Wrapper):
    def __init__(self, model: Model) -> None:
        self.model = model

    def stream(self, request: Request) -> Iterator[str | Usage]:
        """The reply comes in one piece, since a part of one that fails must not show."""
        for seconds in PAUSES:
            try:
                return self._whole(request)
            except MemoireError as error:
                limited, asked = error.code == "rate_limit", error.details.get("retry_after") or 0
                passing = limited or (error.details.get("status") or 0) >= 500
                if not passing or asked > LONGEST_PAUSE:
                    raise
            wait = max(seconds, math.ceil(asked))
            why = Note("waiting_rate_limit" if limited else "waiting_retry", seconds=round(wait))
            _log.warning("%s", why)
            pause(wait, why)
        return self._whole(request)

    def _whole(self, request: Request) -> Iterator[str | Usage]:
        items = list(self.model.stream(request))
        text = "".join(item for item in items if isinstance(item, str))
        return iter([text, *(item for item in items if not isinstance(item, str))])
