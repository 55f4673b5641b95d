"""From the text of `--strategy` to a strategy: `window:k=4`, or `mine.py:FirstAndLast:tail=3`.

The second form runs a file. Only the command line may lead here, never a visitor's input.
"""

import re
import sys
import zlib
from contextlib import redirect_stdout
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from memoire.errors import BadArgumentError, MemoireError
from memoire.messages import printable
from memoire.strategies import STRATEGIES, class_for, create, name_of, settings_for
from memoire.strategies.base import Strategy
from memoire.strategies.failures import described, place_of
from memoire.strategies.settings import Value

_OWN = re.compile(r"(?P<file>.+?\.py)(?::(?P<name>[^:]*)(?::(?P<settings>.*))?)?", re.IGNORECASE)


def is_own(text: str) -> bool:
    return bool(_OWN.fullmatch(text))


def label_of(text: str) -> str:
    """The name of its row in a comparison: the text, with a user's file left out."""
    own = _OWN.fullmatch(text)
    return ":".join(filter(None, [(own["name"] or "").lower(), own["settings"]])) if own else text


def load(text: str, **limits: Value) -> Strategy:
    """`limits` apply where the strategy has them, and the text doesn't set them."""
    if own := _OWN.fullmatch(text):
        kind, written = _class_in(Path(own["file"]), own["name"] or ""), own["settings"] or ""
    else:
        name, _, written = text.strip().partition(":")
        if (name := name.lower()) not in STRATEGIES:
            raise BadArgumentError("bad_strategy", text=repr(text), names=", ".join(STRATEGIES))
        kind = STRATEGIES[name]
    settings, values = settings_for(kind), dict(limits)
    for pair in filter(
        str.strip, re.split(r",(?=[^,]*=|\s*$)", written)
    ):  # a value may hold commas
        name, equals, value = (part.strip() for part in pair.partition("="))
        name = name if own else name.lower()
        if not equals or name not in settings:
            names = ", ".join(settings) or "-"
            raise BadArgumentError(
                "no_such_setting", text=repr(pair), kind=kind.__name__, names=names
            )
        values[name] = settings[name].parse(value)
    return create(kind, **values)


def _class_in(path: Path, name: str) -> type:
    module = _run(path)
    found: dict[str, Any] = {
        key: value
        for key, value in vars(module).items()
        if isinstance(value, type) and hasattr(value, "select")
    }
    given = vars(module).get(name)
    if callable(given) and not isinstance(given, type):
        return class_for(given)
    if name not in found:
        found |= {
            k: v for k, v in vars(module).items() if isinstance(v, FunctionType) and k[0] != "_"
        }
        theirs = [key for key, value in found.items() if value.__module__ == module.__name__]
        file = printable(path.name)
        if not theirs:
            raise BadArgumentError("no_strategy_in_file", file=file)
        raise BadArgumentError("no_such_class", file=file, first=theirs[0], names=", ".join(theirs))
    if STRATEGIES.get(name_of(found[name]), found[name]) is not found[name]:
        raise BadArgumentError("name_taken", name=name)
    kind: type = found[name]
    return kind


def _run(path: Path) -> ModuleType:
    """Each version of a file runs once, so two of its strategies share their classes."""
    file = path.expanduser().resolve()
    try:
        source = file.read_bytes()
    except OSError as error:
        cause = error.strerror
        raise MemoireError("no_strategy_file", file=printable(str(path)), cause=cause) from None
    name = f"_strategy_{zlib.crc32(bytes(file) + source):x}"
    if name in sys.modules:
        return sys.modules[name]
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(file)
    sys.path.append(str(file.parent))  # it may import the files beside it
    try:
        with redirect_stdout(sys.stderr):  # what it prints must not spoil `--json`
            exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        place = place_of(error, str(file))
        raise MemoireError("strategy_file_failed", place=place, cause=described(error)) from error
    cloudpickle.register_pickle_by_value(module)  # a worker could not import it
    return module
