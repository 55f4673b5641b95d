"""The Python that sets up a strategy in the user's own program."""

import ast
import keyword
import sys
from contextlib import suppress
from pathlib import Path

from memoire.models.base import Model
from memoire.models.openai import OpenAIModel
from memoire.models.openai.endpoint import OPENAI_URL
from memoire.strategies import arguments_of
from memoire.strategies.base import Strategy
from memoire.strategies.settings import arguments
from memoire.text.tokens import DEFAULT_MODEL

_OUR_NAMES = ("Assistant", "Memory", "OpenAIModel")


def snippet(
    strategy: Strategy, system: str = "", model: Model | None = None, *, folder: bool = False
) -> str:
    """The user's texts go in through `repr`, so they stay texts. A key never goes in.

    With `folder`, it says where a user's own file is, which a visitor of the app must not see.
    """
    kind, names = type(strategy), {"Assistant", "Memory"}
    name, standard, theirs = kind.__name__, "", ""
    if getattr(sys.modules["memoire"], name, None) is kind:
        names.add(name)
    else:
        name = f"Own{name}" if name in _OUR_NAMES else name
        standard, theirs = _import_of(kind, name, folder)
    lines = [f"{name}({_arguments(strategy)}),", *([f"system={system!r},"] if system else [])]
    if isinstance(model, OpenAIModel):
        names.add("OpenAIModel")
        own = model.base_url.rstrip("/") != OPENAI_URL
        address = f", base_url={model.base_url!r}" if own else ""
        key = "add api_key= if it needs one" if own else "reads OPENAI_API_KEY"
        lines.append(f"model=OpenAIModel({model.name!r}{address}),  # {key}")
    else:
        lines.append(f'# For a real model, import it and add: model=OpenAIModel("{DEFAULT_MODEL}")')
    given = "".join(f"    {line}\n" for line in lines)
    return (
        f"{standard}from memoire import {', '.join(sorted(names))}\n{theirs}\n"
        f"memory = Memory(\n{given})\n"
        'reply = Assistant(memory).ask("Hello!")\n'
        "print(reply.text, reply.usage)\n"
    )


def _arguments(strategy: Strategy) -> str:
    """The budget, and what differs from the defaults."""
    declared = arguments(type(strategy))
    return ", ".join(
        f"{name}={_literal(value)}"
        for name, value in arguments_of(strategy).items()
        if name == "max_tokens" or value != declared[name].default
    )


def _literal(value: object) -> str:
    """What can't be written, such as a function, is left for the user to fill in."""
    with suppress(ValueError, SyntaxError):
        return repr(ast.literal_eval(repr(value)))
    return f"float({str(value)!r})" if isinstance(value, float) else "..."


def _import_of(kind: type, alias: str, folder: bool) -> tuple[str, str]:
    """The lines that bring in a user's class: before our import, and after it."""
    module, name = kind.__module__, kind.__name__
    file = getattr(sys.modules.get(module), "__file__", None)
    if not file or kind.__qualname__ != name:
        return "", f"\n# Define or import {alias} here.\n"
    path, renamed = Path(file).resolve(), f" as {alias}" * (alias != name)
    if "." in module or path.stem == "__init__":  # a part of a package
        return "", f"from {module} import {name}{renamed}\n"
    line = f"from {path.stem} import {name}{renamed}\n"
    if not path.stem.isidentifier() or keyword.iskeyword(path.stem):
        place = str(path) if folder else path.name
        return "import runpy\n\n", f"\n{alias} = runpy.run_path({place!r})[{name!r}]\n"
    if folder:
        return "import sys\n\n", f"\nsys.path.insert(0, {str(path.parent)!r})\n{line}"
    return "", line
