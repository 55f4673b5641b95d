"""A strategy's settings: the arguments of its class that are a number, a flag or a text.

The sidebar, the address, the command and the sweep all read them here. `Setting` adds a range and
help to one:

    tail: Annotated[int, Setting(least=1, most=20, help="How many of the latest stay.")] = 4
"""

import inspect
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from memoire.errors import BadArgumentError, require_count, require_type, wrong_type

Value = int | float | bool | str | None
_KINDS = (bool, int, float, str)
_FLAGS = {"true": True, "1": True, "false": False, "0": False}


@dataclass(frozen=True, kw_only=True)
class Setting:
    """`label`, `help` and `short` are plain text, or keys of the catalogue in `words/`."""

    least: float | None = None
    most: float | None = None
    share: bool = False
    """It is a share above 0 and at most 1, shown as a percentage."""
    names: bool = False
    """It is a list of tools' names, which a control and the command give as one text."""
    choices: Sequence[Value] = ()
    """The values that a control offers. For a text, no other is accepted."""
    label: str = ""
    help: str = ""
    short: str = ""
    """Shown beside the strategy's name when it is not at its default. It may hold `{value}`."""
    tries: Sequence[Value] = ()
    """Other values that advice tries, at each budget from `tries_from` up."""
    tries_from: int = 0
    mends: str = ""
    """For a flag: the code of a server's error that turning it on avoids."""

    # Filled in from the class by `declared`.
    name: str = ""
    kind: type = int
    optional: bool = False
    default: Value = None

    def parse(self, text: str) -> Value:
        """The value that this text stands for, on the command line or in an address."""
        value: Value = text.strip()
        word = text.strip().lower()
        if self.optional and word in ("none", "null"):
            return None
        with suppress(KeyError, ValueError):  # `check` says what is wrong with it
            value = _FLAGS[word] if self.kind is bool else self.kind(value)
        self.check(value)
        return value

    def check(self, value: Any) -> None:
        name = self.name
        if value is None and self.optional:
            return
        if self.names and isinstance(value, list | tuple | set | frozenset):
            for each in value:
                require_type(name, each, str)
            return
        if self.kind is str and self.choices and value not in self.choices:
            choices = ", ".join(map(str, self.choices))
            raise BadArgumentError("bad_choice", name=name, value=repr(value), choices=choices)
        if self.kind in (bool, str):
            require_type(name, value, self.kind)
            return
        if self.kind is int and self.least is not None:
            require_count(name, value, least=math.ceil(self.least), optional=self.optional)
        number = isinstance(value, int | self.kind) and not isinstance(value, bool)
        if self.share and not (number and 0 < value <= 1):
            raise BadArgumentError("bad_share", name=name, value=repr(value))
        if not number:
            raise wrong_type(name, value, self.kind.__name__)
        least = -math.inf if self.least is None else self.least
        most = math.inf if self.most is None else self.most
        if not least <= value <= most:
            raise BadArgumentError("bad_range", name=name, least=least, most=most, value=value)


_LARGE = (2500, 3000, 4000, 6000, 8000, 16000, 32000)
LIMITS = {
    "max_tokens": Setting(
        name="max_tokens",
        least=1,
        choices=(100, 150, *range(200, 1000, 100), *range(1000, 2001, 200), *_LARGE),
        label="max_tokens",
        help="help_max_tokens",
        optional=True,
        default=1200,
    ),
    "k": Setting(
        name="k",
        least=0,
        choices=(*range(13), 14, 16, 20, 30, 50),
        label="k",
        help="help_k",
        optional=True,
    ),
}
"""The two settings that mean the same in every strategy that has them."""


@lru_cache(maxsize=256)
def arguments(kind: type) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(kind, eval_str=True).parameters
    except NameError:  # an annotation names something that only a type checker imports
        return inspect.signature(kind).parameters
    except ValueError:  # a class written in C, such as SimpleNamespace
        return {}


@lru_cache(maxsize=256)
def declared(kind: type) -> dict[str, Setting]:
    """The settings of a strategy's class, by name."""
    found = map(_setting, arguments(kind).values())
    return {setting.name: setting for setting in found if setting}


def check(strategy: Any) -> None:
    """Refuse a setting that is out of its range."""
    kind: type = type(strategy)
    for name, setting in declared(kind).items():
        if hasattr(strategy, name):
            setting.check(getattr(strategy, name))


def _setting(argument: inspect.Parameter) -> Setting | None:
    hint, setting = argument.annotation, LIMITS.get(argument.name, Setting())
    default = None if argument.default is argument.empty else argument.default
    if argument.kind in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD):
        return None
    if get_origin(hint) is Annotated:
        hint, *extras = get_args(hint)
        setting = next((extra for extra in extras if isinstance(extra, Setting)), setting)
    if get_origin(hint) is Literal:
        setting, hint = replace(setting, choices=get_args(hint)), type(get_args(hint)[0])
    if hint is argument.empty or isinstance(hint, str):
        hint = int if default is None else type(default)
    kinds = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    kind = next((each for each in reversed(_KINDS) if each in kinds), None)
    if kind is None or not isinstance(default, Value):
        return None
    optional = NoneType in kinds or argument.default is None
    return replace(setting, name=argument.name, kind=kind, optional=optional, default=default)
