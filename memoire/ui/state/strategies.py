"""From a strategy's name and a visitor's values to the strategy itself."""

from collections.abc import Mapping
from dataclasses import replace

from memoire.errors import MemoireError, Note
from memoire.strategies import create, settings_for, settings_of
from memoire.strategies.base import Selection, Strategy, Turn
from memoire.strategies.settings import LIMITS, Setting, Value
from memoire.ui.hosting.host import offered_strategies


def settings_in(name: str) -> dict[str, Setting]:
    """A strategy's settings. The default of each is the value that it was launched with."""
    strategy = offered_strategies()[name]
    launched = settings_of(strategy)
    return {
        key: replace(setting, default=launched.get(key, setting.default))
        for key, setting in settings_for(strategy).items()
    }


def is_shared(setting: Setting) -> bool:
    """Whether it is a limit with the usual range and value, so that one control sets it for all."""
    usual = LIMITS.get(setting.name)
    return usual is not None and replace(setting, optional=True) == usual


def build(name: str, values: Mapping[str, Value]) -> Strategy:
    """A class that refuses its values fails when it selects, where pages expect a failure."""
    launched = offered_strategies()[name]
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
