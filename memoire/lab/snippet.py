"""The Python that sets up a strategy in the user's own program."""

import ast
import keyword
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from memoire.lab.probes import Case
from memoire.lab.replay import Setup
from memoire.messages import call_parts
from memoire.models.base import Model
from memoire.models.client import Client
from memoire.models.openai import OpenAIModel
from memoire.models.openai.endpoint import OPENAI_URL
from memoire.strategies import arguments_of
from memoire.strategies.base import Strategy
from memoire.strategies.settings import arguments
from memoire.text.tokens import DEFAULT_MODEL, priced_as

_OUR_NAMES = ("Assistant", "Memory", "OpenAI", "OpenAIModel")
_LOOP = '''

def run_tool(name, arguments):
    """Call your own function here, and return its result as text."""
    return json.dumps({"error": f"{name} is not connected yet"})


def ask(question, most_calls=30):
    memory.add("user", question)
    for _ in range(most_calls):
        messages = memory.context().messages
        answer = client.chat.completions.create(model=MODEL, messages=messages, tools=TOOLS)
        reply = answer.choices[0].message
        memory.extend([reply])
        if not reply.tool_calls:
            return reply.content
        for call in reply.tool_calls:
            result = run_tool(call.function.name, call.function.arguments)
            memory.add("tool", result, tool_call_id=call.id)
    raise RuntimeError("The model is still calling tools.")


print(ask("Hello!"))
'''


def program(
    strategy: Strategy,
    setup: Setup,
    cases: Sequence[Case],
    model: Model | None = None,
    *,
    folder: bool = False,
) -> str:
    """What fits these conversations: a tool loop for an agent's, and else a chat."""
    model, case = _shown(model or setup.model), cases[0]
    tools = next(filter(None, map(setup.tools_of, cases)), None)
    calls = (c for each in cases for m in each.conversation.messages for c in m.tool_calls or ())
    called = list(dict.fromkeys(call_parts(call)[0] for call in calls))
    stored = [m.text for m in case.conversation.messages[:1] if m.role == "system"]
    system = setup.system or "".join(stored)
    writer = _name(_shown(setup.summarizer)) if setup.summarizer else None
    if not (tools or called):
        return snippet(strategy, system, model, writer=writer, folder=folder)

    address = _address(model)
    lines = ["system=SYSTEM,", "tools=TOOLS,"] if system else ["tools=TOOLS,"]
    given = ", base_url=URL, api_key=KEY" if address else ""
    lines.append(f"model=OpenAIModel(MODEL{given}),")
    if writer:
        lines.append(f"summarizer=OpenAIModel({writer!r}{given}),")
    imports, memory = _memory(strategy, {"OpenAIModel"}, lines, folder, "from openai import OpenAI")
    values = [f"MODEL = {_name(model)!r}"]
    if address:
        values += [f"URL = {address!r}", 'KEY = "none"  # the key of that server']
    if system:
        values.append(f"SYSTEM = {system!r}")
    if not tools:
        values.append("# No schemas were given: add each tool's description and parameters.")
        tools = [{"type": "function", "function": {"name": name}} for name in called]
    values += ["TOOLS = [", *(f"    {_literal(tool)}," for tool in tools), "]"]
    client = "OpenAI(base_url=URL, api_key=KEY)" if address else "OpenAI()  # reads OPENAI_API_KEY"
    constants = "\n".join(values)
    gap = "" if imports.startswith("import") else "\n"
    return f"import json\n{gap}{imports}{constants}\n\nclient = {client}\n{memory}{_LOOP}"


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
    names, lines = {"Assistant"}, [f"system={system!r},"] if system else []
    if isinstance(model, OpenAIModel):
        names.add("OpenAIModel")
        address = f", base_url={url!r}" if (url := _address(model)) else ""
        key = "add api_key= if it needs one" if address else "reads OPENAI_API_KEY"
        lines.append(f"model=OpenAIModel({model.name!r}{address}),  # {key}")
        if writer:
            lines.append(f"summarizer=OpenAIModel({writer!r}{address}),")
    else:
        lines.append(f'# For a real model, import it and add: model=OpenAIModel("{DEFAULT_MODEL}")')
        if writer:
            lines.append(f"# and summarizer=OpenAIModel({writer!r})")
    imports, memory = _memory(strategy, names, lines, folder)
    asked = 'reply = Assistant(memory).ask("Hello!")\nprint(reply.text, reply.usage)\n'
    return imports + memory + asked


def listed(strategies: Sequence[Strategy]) -> tuple[str, str]:
    """The lines that import a user's strategies, and the list that builds them."""
    kinds = dict.fromkeys(map(type, strategies))
    imports = [line for kind in kinds for line in _import_of(kind, kind.__name__, False)]
    built = [f"{type(each).__name__}({_arguments(each)})" for each in strategies]
    return "".join(imports), f"[{', '.join(built)}]"


def _shown(model: Model) -> Model:
    """The model behind a client. A capped one is the host's, whose address is not for visitors."""
    return model.model if isinstance(model, Client) and not model.cap else model


def _name(model: Model) -> str:
    """The reader stands for the model that it is priced as."""
    return model.name if isinstance(model, OpenAIModel) else priced_as(model)


def _address(model: Model) -> str | None:
    """That of a server other than OpenAI's."""
    own = isinstance(model, OpenAIModel) and model.base_url.rstrip("/") != OPENAI_URL
    return getattr(model, "base_url", None) if own else None


def _memory(
    strategy: Strategy, names: set[str], lines: list[str], folder: bool, other: str = ""
) -> tuple[str, str]:
    """The imports, and the statement that builds the memory with these further arguments."""
    kind, names = type(strategy), names | {"Memory"}
    name, standard, theirs = kind.__name__, "", ""
    if getattr(sys.modules["memoire"], name, None) is kind:
        names.add(name)
    else:
        name = f"Own{name}" if name in _OUR_NAMES else name
        standard, theirs = _import_of(kind, name, folder)
    ours = f"from memoire import {', '.join(sorted(names))}\n" + (f"{other}\n" if other else "")
    given = "".join(f"    {line}\n" for line in [f"{name}({_arguments(strategy)}),", *lines])
    return f"{standard}{ours}{theirs}\n", f"memory = Memory(\n{given})\n"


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
