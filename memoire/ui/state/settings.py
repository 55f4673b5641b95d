"""A conversation's settings, for the app and for each strategy."""

from dataclasses import dataclass, field, replace
from typing import Any

from memoire.strategies import DEFAULT, name_of
from memoire.strategies.base import Strategy
from memoire.strategies.full import Full
from memoire.strategies.settings import LIMITS, Setting, Value
from memoire.strategies.summary import Summary
from memoire.strategies.window import Window
from memoire.ui.hosting import host
from memoire.ui.state.strategies import build, is_shared, settings_in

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
    _built: dict[object, Strategy] = field(default_factory=dict, repr=False, compare=False)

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
        names = host.offered_strategies() if self.side_by_side else ()
        return {name: self.built(name) for name in names if name in (*self.sides, self.strategy)}

    def own_strategies(self) -> list[Strategy]:
        """The host's, as the visitor has set them."""
        return [self.built(name_of(each)) for each in host.strategies]

    def built(self, strategy: str | None = None, /, **instead: Any) -> Strategy:
        """The same values give the same object, so that what was replayed for it is found again."""
        name = strategy or self.strategy
        values = {key: self.value(name, each) for key, each in settings_in(name).items()} | instead
        key = name, *values.items()
        found = self._built.pop(key, None)
        self._built[key] = found = build(name, values) if found is None else found
        for old in list(self._built)[:-_STRATEGIES_KEPT]:
            self._built.pop(old, None)
        return found
