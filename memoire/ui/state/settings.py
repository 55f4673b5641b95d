"""A visitor's settings, and the strategies that are built from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from cachetools import LRUCache

from memoire.errors import MemoireError, Note
from memoire.strategies import DEFAULT, create, name_of, settings_for, settings_of
from memoire.strategies.base import Selection, Strategy, Turn
from memoire.strategies.full import Full
from memoire.strategies.settings import LIMITS, Setting, Value
from memoire.strategies.summary import Summary
from memoire.strategies.window import Window
from memoire.ui.hosting import host

LARGEST = 2_000_000
_STRATEGIES_KEPT = 64


@dataclass
class Settings:
    lang: str = "en"
    strategy: str = DEFAULT
    max_tokens: int = 1200
    k: int | None = None
    window: int | None = None
    """A simulated context window. `None` is the model's own."""
    documents: str = "none"
    """`none`, the example `policy`, or the visitor's `own`."""
    rewrite: bool = True
    system: str = ""
    side_by_side: bool = False
    sides: tuple[str, ...] = tuple(map(name_of, (Full, Window, Summary)))
    """The strategies that then have a column. The chosen one always has."""
    values: dict[str, dict[str, Value]] = field(default_factory=dict)
    """For each strategy, what the visitor has set in it, but for the shared limits above."""
    _built: LRUCache[object, Strategy] = field(
        default_factory=lambda: LRUCache(_STRATEGIES_KEPT), repr=False, compare=False
    )

    def copy(self) -> "Settings":
        return replace(self, values={name: dict(held) for name, held in self.values.items()})

    def value(self, strategy: str, setting: Setting) -> Value:
        held = vars(self) if is_shared(setting) else self.values.get(strategy, {})
        return held.get(setting.name, setting.default)

    def set(self, strategy: str, setting: Setting, value: Value) -> None:
        held = vars(self) if is_shared(setting) else self.values.setdefault(strategy, {})
        held[setting.name] = value

    def choose(self, strategy: str, /, **values: Value) -> None:
        """Switch to a strategy, with these values for its settings or for the shared limits."""
        self.strategy, settings = strategy, LIMITS | settings_in(strategy)
        for name, value in values.items():
            self.set(strategy, settings[name], value)

    def columns(self) -> dict[str, Strategy]:
        """The strategies that answer side by side, by name. None while that is off."""
        return self.shown() if self.side_by_side else {}

    def shown(self) -> dict[str, Strategy]:
        """Those that have a column, or a lane in playback."""
        names = host.offered_strategies()
        return {name: self.built(name) for name in names if name in (*self.sides, self.strategy)}

    def own_strategies(self) -> list[Strategy]:
        """The host's, as the visitor has set them."""
        return [self.built(name_of(each)) for each in host.strategies]

    def built(self, strategy: str | None = None, /, **instead: Any) -> Strategy:
        """The same values give the same object, so that what was replayed for it is found again."""
        name = strategy or self.strategy
        values = {key: self.value(name, each) for key, each in settings_in(name).items()} | instead
        key = name, *values.items()
        if (found := self._built.get(key)) is None:
            found = self._built[key] = _build(name, values)
        return found


def settings_in(name: str) -> dict[str, Setting]:
    """A strategy's settings. The default of each is the value that it was launched with."""
    strategy = host.offered_strategies()[name]
    launched = settings_of(strategy)
    return {
        key: replace(setting, default=launched.get(key, setting.default))
        for key, setting in settings_for(strategy).items()
    }


def is_shared(setting: Setting) -> bool:
    """Whether it is a limit with the usual range and value, so that one control sets it for all."""
    usual = LIMITS.get(setting.name)
    return usual is not None and replace(setting, optional=True) == usual


def _build(name: str, values: Mapping[str, Value]) -> Strategy:
    """A class that refuses its values fails when it selects, where pages expect a failure."""
    launched = host.offered_strategies()[name]
    try:
        return create(launched, **values)
    except MemoireError as error:
        return _failing(type(launched).__name__, error.note)


def _failing(name: str, cause: Note) -> Strategy:
    def select(_: object, turn: Turn) -> Selection:
        error = MemoireError.of(cause)
        error.add_note(cause)
        raise error

    strategy: Strategy = type(name, (), {"select": select})()
    return strategy
