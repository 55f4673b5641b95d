"""A model that waits out a passing refusal, so that a long paid run is not lost to one."""

import time
from collections.abc import Iterator

from memoire.errors import MemoireError
from memoire.models.base import Model, Request, Usage, context_window, priced_as

PAUSES = (1.0, 4.0, 15.0)


class Retrying:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.name, self.priced_as = model.name, priced_as(model)

    @property
    def context_window(self) -> int | None:
        return context_window(self._model)

    def stream(self, request: Request) -> Iterator[str | Usage]:
        """The reply comes whole, since a part of one that fails must not show."""
        for pause in PAUSES:
            try:
                return iter(list(self._model.stream(request)))
            except MemoireError as error:
                if error.code != "rate_limit" and (error.details.get("status") or 0) < 500:
                    raise
            time.sleep(pause)
        return iter(self._model.stream(request))
