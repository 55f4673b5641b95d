"""The strategies, one file each, and how the app and the command name and build any of them.

To add one: write its file, add it to `STRATEGIES`, and put its words in `words/strategies.toml`.
"""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from memoire.errors import MemoireError
from memoire.messages import Message
from memoire.strategies.base import Strategy
from memoire.strategies.failures import failure_of
from memoire.strategies.full import Full
from memoire.strategies.functions import Function, class_of
from memoire.strategies.prune import Prune
from memoire.strategies.recall import Recall
from memoire.strategies.settings import Setting, Value, arguments, declared
from memoire.strategies.summary import Summary
from memoire.strategies.window import Window
from memoire.words import catalogue, say


def _class_of(strategy: Strategy | type) -> type:
    return strategy if isinstance(strategy, type) else type(strategy)


def name_of(strategy: Strategy | type) -> str:
    """Its one name, in addresses, records and JSON: its class's, in lower case."""
    return _class_of(strategy).__name__.lower()


STRATEGIES: dict[str, type] = {
    name_of(kind): kind for kind in (Full, Window, Summary, Recall, Prune)
}
DEFAULT = name_of(Window)
"""The one that the app opens on, and offers when a request overflows."""
BASELINE = Full()
"""What the others are measured against."""


def unsuited_to(messages: Iterable[Message] = ()) -> list[str]:
    """The names of our strategies for tool loops, unless one of these messages calls a tool."""
    if any(message.tool_calls for message in messages):
        return []
    return [name for name, kind in STRATEGIES.items() if getattr(kind, "for_tools", False)]


def suited_to(messages: Iterable[Message] = ()) -> list[str]:
    """The names of our strategies that are offered for these messages."""
    unsuited = unsuited_to(messages)
    return [name for name in STRATEGIES if name not in unsuited]


def is_built_in(strategy: Strategy | type) -> bool:
    return STRATEGIES.get(name_of(strategy)) is _class_of(strategy)


def title_of(strategy: Strategy | type, language: str) -> str:
    key = f"strategy_{name_of(strategy)}"
    known = is_built_in(strategy) and key in catalogue()
    return say(key, language) if known else _class_of(strategy).__name__


def help_of(strategy: Strategy | type, language: str) -> str:
    """One line: from the catalogue, or else the first of its class's docstring."""
    kind, key = _class_of(strategy), f"help_{name_of(strategy)}"
    if is_built_in(kind) and key in catalogue():
        return say(key, language)
    line = (kind.__doc__ or "").strip().partition("\n")[0]
    return "" if line.startswith(f"{kind.__name__}(") else line  # a dataclass makes one up


def settings_for(strategy: Strategy | type) -> dict[str, Setting]:
    """What can be set in it."""
    return declared(_class_of(strategy))


def settings_of(strategy: Strategy) -> dict[str, Value]:
    """The values of its settings."""
    given, settings = arguments_of(strategy), settings_for(strategy)
    for name in settings:
        if settings[name].names and isinstance(given.get(name), tuple):
            given[name] = ", ".join(given[name])
    return {n: given[n] for n in settings if isinstance(given.get(n, ...), Value)}


def takes(strategy: Strategy | type | str, setting: str) -> bool:
    return setting in settings_for(STRATEGIES[strategy] if isinstance(strategy, str) else strategy)


def create(like: Strategy | type | str, /, **settings: Any) -> Strategy:
    """A strategy by name, by class, or like this one, with those of the settings that it has."""
    like = STRATEGIES[like] if isinstance(like, str) else like
    kind = _class_of(like)
    given = {} if isinstance(like, type) else arguments_of(like)
    given |= {name: value for name, value in settings.items() if takes(kind, name)}
    try:
        strategy: Strategy = kind(**given)
    except MemoireError:
        raise
    except Exception as error:
        raise MemoireError.of(failure_of(kind, error)) from error
    with suppress(TypeError):  # it has slots
        # A class may keep its arguments under other names, or not at all.
        vars(strategy)["_created_with"] = given
    return strategy


def as_strategy(given: Any) -> Any:
    """A function becomes a strategy. Anything else is given back, for the caller to check."""
    if not callable(given) or isinstance(given, type) or hasattr(given, "select"):
        return given
    return create(class_for(given))


def class_for(function: Function) -> type:
    try:
        return _class_for(function)
    except TypeError:  # it has no hash
        return class_of(function, list(STRATEGIES))


@lru_cache(maxsize=64)
def _class_for(function: Function) -> type:
    return class_of(function, list(STRATEGIES))


def key_of(strategy: Strategy) -> object:
    """Equal for two strategies that select alike, whether or not their class has a hash.

    It may be the object's id, so whoever keeps the key must keep the strategy too.
    """
    with suppress(TypeError):
        if type(strategy).__hash__ is not object.__hash__ and hash(strategy) is not None:
            return type(strategy), strategy  # two named tuples are equal whatever their class
    with suppress(TypeError):
        if "_created_with" in vars(strategy):
            return type(strategy), frozenset(arguments_of(strategy).items())
    return id(strategy)


def can_copy(strategy: Strategy) -> bool:
    """Whether `create` can make one like it: all that it was built with can be read back."""
    created = "_created_with" in getattr(strategy, "__dict__", ())
    return created or all(hasattr(strategy, name) for name in arguments(_class_of(strategy)))


def arguments_of(strategy: Strategy) -> dict[str, Any]:
    """What it was built with, as far as that is known."""
    held = vars(strategy) if hasattr(strategy, "__dict__") else {}
    if "_created_with" in held:
        defaults = {n: setting.default for n, setting in settings_for(strategy).items()}
        return defaults | dict(held["_created_with"])
    names = arguments(_class_of(strategy))
    return {name: getattr(strategy, name) for name in names if hasattr(strategy, name)}
