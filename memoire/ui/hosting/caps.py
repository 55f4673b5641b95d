"""The host's model as a visitor gets it: behind the class code, and within the caps."""

import hmac
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from functools import cache, lru_cache

from memoire.errors import MemoireError, Note
from memoire.models.base import Model
from memoire.models.caps import Cap, Caps, Spending, capped_price
from memoire.models.client import Client
from memoire.models.openai import OpenAIModel
from memoire.models.prices import window_of
from memoire.stores.opening import open_store
from memoire.stores.store import Store
from memoire.ui.hosting import host

_WRONG_CODES_A_MINUTE = 60
_wrong_codes: deque[float] = deque(maxlen=_WRONG_CODES_A_MINUTE)
_checking = threading.Lock()


@dataclass
class Access:
    """One visitor's access."""

    spending: Spending = field(default_factory=Spending)
    code: str = field(default="", repr=False)
    """The class code that was accepted."""
    code_problem: Note | None = None

    @property
    def locked(self) -> bool:
        return host.setting("class_code") not in ("", self.code)

    def try_code(self, typed: str) -> None:
        """Guesses are limited over all visitors, since a reload makes a new one."""
        code = host.setting("class_code")
        with _checking:
            if (
                len(_wrong_codes) == _WRONG_CODES_A_MINUTE
                and time.monotonic() - _wrong_codes[0] < 60
            ):
                self.code_problem = Note("code_wait")
            elif hmac.compare_digest(_plain(typed), _plain(code)):
                self.code, self.code_problem = code, None
            else:
                _wrong_codes.append(time.monotonic())
                self.code_problem = Note("code_wrong")

    def model(self, server: host.Server) -> Model:
        if self.locked:
            raise MemoireError("code_needed")
        if refusal := self.spending.refusal:
            raise MemoireError(refusal.code)
        limits = caps(server)
        if limits is None:
            return _shared(server)
        model, counters = _shared(server), host.store() or _in_process()
        return Client(model, cap=Cap(limits, self.spending, counters, capped_price(model)))


def caps(server: host.Server) -> Caps | None:
    """By default, only a key on a shared server is capped."""
    asked = host.setting("visitor_cap") or host.setting("daily_cap")
    if not asked and (host.personal or not server.key):
        return None
    return Caps(
        host.number("visitor_cap", Caps.visitor),
        host.number("daily_cap", Caps.day),
        max(1, int(host.number("reply_tokens", Caps.reply))),
    )


def connected(server: host.Server) -> OpenAIModel:
    model = OpenAIModel(server.model, base_url=server.address, api_key=server.key)
    model.context_window = window_of(model.name, model.base_url)
    return model


_shared = lru_cache(maxsize=1)(connected)
"""One pool of connections for all visitors. It keeps no message."""


@cache
def _in_process() -> Store:
    return open_store("memory://")


def _plain(code: str) -> bytes:
    return "".join(code.split()).casefold().encode(errors="replace")
