"""The Python that sets up a strategy in a chat, and the pieces that a tool loop shares."""

import ast
import keyword
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from memoire.models.base import Model
from memoire.models.openai import OpenAIModel
from memoire.models.openai.endpoint import OPENAI_URL
from memoire.strategies import arguments_of
from memoire.strategies.base import Strategy
from memoire.strategies.functions import OfFunction
from memoire.strategies.settings import arguments
from memoire.text.tokens import DEFAULT_MODEL, priced_as

_OUR_NAMES = ("Assistant", "Memory", "OpenAI", "OpenAIModel", "Anthropic", "Reader")


def snippet(
    strategy: Strategy,
    system: str = "",
    model: Model | None = None,
    *,
    writer: str | None = None,
    folder: bool = False,
) -> str:
    """A chat. The user's texts go in through `repr`, so they stay texts. A key never goes in.

    With `folder`, it says where a user's own file is, which a visitor of the app must not see.
    """
    names, lines = {"Assistant", "Memory"}, [f"system={system!r},"] if system else []
    if isinstance(model, OpenAIModel):
        names.add("OpenAIModel")
        address = f", base_url={url!r}" if (url := address_of(model)) else ""
        key = "add api_key= if it needs one" if address else "reads OPENAI_API_KEY"
        lines.append(f"model=OpenAIModel({model.name!r}{address}),  # {key}")
        if writer:
            lines.append(f"summarizer=OpenAIModel({writer!r}{address}),")
    else:
        name = priced_as(model) if model else DEFAULT_MODEL
        lines.append(f"# For a real model, import it and add: model=OpenAIModel({name!r})")
        if writer:
            lines.append(f"# and summarizer=OpenAIModel({writer!r})")
    imports, built = imports_for(strategy, names, folder)
    asked = 'reply = Assistant(memory).ask("Hello!")\nprint(reply.text, reply.usage)\n'
    return imports + memory_statement(built, lines) + asked


def listed(strategies: Sequence[Strategy]) -> tuple[str, str]:
    """The lines that import a user's strategies, and the list that builds them."""
    kinds = dict.fromkeys(map(type, strategies))
    imports = [line for kind in kinds for line in _import_of(kind, kind.__name__, False)]
    built = [_built(type(each).__name__, each) for each in strategies]
    return "".join(imports), f"[{', '.join(built)}]"


def address_of(model: Model) -> str | None:
    """That of a server other than OpenAI's."""
    own = isinstance(model, OpenAIModel) and model.base_url.rstrip("/") != OPENAI_URL
    return getattr(model, "base_url", None) if own else None


def imports_for(
    strategy: Strategy, names: set[str], folder: bool, other: str = ""
) -> tuple[str, str]:
    """The imports, with these `names` of ours, and the expression that builds the strategy."""
    kind = type(strategy)
    name, standard, theirs = kind.__name__, "", ""
    if getattr(sys.modules["memoire"], name, None) is kind:
        names.add(name)
    else:
        name = f"Own{name}" if name in _OUR_NAMES else name
        standard, theirs = _import_of(kind, name, folder)
    ours = f"from memoire import {', '.join(sorted(names))}\n" + (f"{other}\n" if other else "")
    return f"{standard}{ours}{theirs}\n", _built(name, strategy)


def _built(name: str, strategy: Strategy) -> str:
    given = _arguments(strategy)
    if isinstance(strategy, OfFunction):
        return f"lambda messages: {name}(messages, {given})" if given else name
    return f"{name}({given})"


def memory_statement(strategy: str, lines: list[str]) -> str:
    given = "".join(f"    {line}\n" for line in [f"{strategy},", *lines])
    return f"memory = Memory(\n{given})\n"


def _arguments(strategy: Strategy) -> str:
    """The budget, and what differs from the defaults."""
    declared = arguments(type(strategy))
    return ", ".join(
        f"{name}={literal(value)}"
        for name, value in arguments_of(strategy).items()
        if name == "max_tokens" or value != declared[name].default
    )


def literal(value: object) -> str:
    """What can't be written, such as a function, is left for the user to fill in."""
    with suppress(ValueError, SyntaxError):
        return repr(ast.literal_eval(repr(value)))
    return f"float({str(value)!r})" if isinstance(value, float) else "..."


def _import_of(kind: type, alias: str, folder: bool) -> tuple[str, str]:
    """The lines that bring in a user's class: before our import, and after it."""
    defined = getattr(kind, "function", kind)
    module, name = kind.__module__, getattr(defined, "__name__", "")
    file = getattr(sys.modules.get(module), "__file__", None)
    if not file or getattr(defined, "__qualname__", None) != name or not name.isidentifier():
        return "", f"\n# Define or import {alias} here.\n"
    path, renamed = Path(file).resolve(), "" if alias == name else f" as {alias}"
    if "." in module or path.stem == "__init__":  # a part of a package
        return "", f"from {module} import {name}{renamed}\n"
    line = f"from {path.stem} import {name}{renamed}\n"
    if not path.stem.isidentifier() or keyword.iskeyword(path.stem):
        place = str(path) if folder else path.name
        return "import runpy\n\n", f"\n{alias} = runpy.run_path({place!r})[{name!r}]\n"
    if folder:
        return "import sys\n\n", f"\nsys.path.insert(0, {str(path.parent)!r})\n{line}"
    return "", line
