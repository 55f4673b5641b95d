"""The Python program that goes with a verdict: a tool loop for the model's provider, or a chat."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from memoire.lab.probes import Case
from memoire.lab.replay import Setup
from memoire.lab.snippet import address_of, imports_for, literal, memory_statement, snippet
from memoire.messages import tools_called
from memoire.models.base import Model
from memoire.models.client import Client
from memoire.models.openai import OpenAIModel
from memoire.models.prices import price_of
from memoire.strategies.base import Strategy
from memoire.text.tokens import priced_as

_SERVERS = {
    "anthropic": "https://api.anthropic.com/v1",
    "google": "https://generativelanguage.googleapis.com/v1beta/openai",
    "mistral": "https://api.mistral.ai/v1",
    "deepseek": "https://api.deepseek.com",
    "groq": "https://api.groq.com/openai/v1",
    "openrouter": "https://openrouter.ai/api/v1",
    "x-ai": "https://api.x.ai/v1",
}
"""Each provider's OpenAI-compatible address, by its id in genai-prices."""
_TOOLS_NEED_NO_REASONING = re.compile(r"gpt-(5\.[6-9]|[6-9])")
_CACHE_CONTROL = '{"cache_control": {"type": "ephemeral"}}'
_RUN_TOOL = '''

def run_tool(name, arguments):
    """Call your own function here, and return its result as text."""
    return json.dumps({"error": f"{name} is not connected yet"})
'''
_CLAUDE_LOOP = """

def ask(question, most_calls=30):
    messages.append({"role": "user", "content": [{"type": "text", "text": question}]})
    for _ in range(most_calls):
        *earlier, last = fit(messages, strategy, **COUNTED)
        *blocks, end = last["content"]
        sent = [*earlier, last | {"content": [*blocks, end | CACHE]}]
        reply = client.messages.create(model=MODEL, max_tokens=4096, messages=sent, **OPTIONS)
        messages.append({"role": "assistant", "content": reply.content})
        results = [
            {"type": "tool_result", "tool_use_id": b.id, "content": run_tool(b.name, b.input)}
            for b in reply.content
            if b.type == "tool_use"
        ]
        if not results:
            return "".join(b.text for b in reply.content if b.type == "text")
        messages.append({"role": "user", "content": results})
    raise RuntimeError("The model is still calling tools.")


print(ask("Hello!"))
"""
_LOOP = """

def ask(question, most_calls=30):
    memory.add("user", question)
    for _ in range(most_calls):
        messages = memory.context().messages
        answer = client.chat.completions.create(model=MODEL, messages=messages, **OPTIONS)
        reply = answer.choices[0].message
        memory.extend([reply])
        if not reply.tool_calls:
            return reply.content
        for call in reply.tool_calls:
            result = run_tool(call.function.name, call.function.arguments)
            memory.add("tool", result, tool_call_id=call.id)
    raise RuntimeError("The model is still calling tools.")


print(ask("Hello!"))
"""


@dataclass(frozen=True)
class _Task:
    """What the program is for."""

    strategy: Strategy
    folder: bool
    name: str
    provider: str
    address: str | None
    """`None` for OpenAI's."""
    writer: str | None
    system: str
    tools: Sequence[Mapping[str, Any]]
    counts_tools: bool
    """Whether the schemas were in the replay, and so in the budget."""
    cache: bool

    @property
    def server(self) -> str:
        return "" if self.address is None else ", base_url=URL, api_key=KEY"


def program(
    strategy: Strategy,
    setup: Setup,
    cases: Sequence[Case],
    model: Model | None = None,
    *,
    folder: bool = False,
    cache: bool = True,
) -> str:
    """One that sends what was priced: a tool loop for an agent or for Claude, and else a chat."""
    model, case = _shown(model or setup.model), cases[0]
    tools = next(filter(None, map(setup.tools_of, cases)), None)
    called = tools_called(m for each in cases for m in each.conversation.messages)
    stored = [m.text for m in case.conversation.messages[:1] if m.role == "system"]
    system = setup.system or "".join(stored)
    writer = _name(_shown(setup.summarizer)) if setup.summarizer else None
    name, provider, address = _where(model)
    is_claude = "claude" in name.lower()
    if not (tools or called or is_claude):
        return snippet(strategy, system, model, writer=writer, folder=folder)

    listed = tools or [{"type": "function", "function": {"name": each}} for each in called]
    task = _Task(
        strategy, folder, name, provider, address, writer, system, listed, bool(tools), cache
    )
    is_native = is_claude and provider in ("anthropic", "aws")
    imports, values, body = _for_anthropic(task) if is_native else _for_openai(task)
    standard = "import json\n" + ("import os\n" if "os.environ" in "".join(values[:3]) else "")
    gap = "" if imports.startswith("import") else "\n"
    loop = _CLAUDE_LOOP if is_native else _LOOP
    return standard + gap + imports + "\n".join([*values, "", *body]) + _RUN_TOOL + loop


def _values(task: _Task, tools: Sequence[Mapping[str, Any]]) -> list[str]:
    values = [f"MODEL = {task.name!r}"]
    if (address := task.address) is not None:
        hint = "" if address else "  # its OpenAI-compatible address"
        variable = re.sub(r"\W", "", task.provider).replace("google", "gemini").upper() + "_API_KEY"
        key = f"os.environ[{variable!r}]" if task.provider else '"none"  # the key of that server'
        values += [f"URL = {address!r}{hint}", f"KEY = {key}"]
    if task.system:
        values.append(f"SYSTEM = {task.system!r}")
    if tools and not task.counts_tools:
        values.append("# No schemas were given: add each tool's description and parameters.")
        values.append("# They were not in the budget that was priced, so they stay out of it here.")
    if tools:
        values += ["TOOLS = [", *(f"    {literal(tool)}," for tool in tools), "]"]
    return values


def _for_anthropic(task: _Task) -> tuple[str, list[str], list[str]]:
    client, names = "Anthropic(api_key=KEY)", {"OpenAIModel", "fit"}
    writer = f"OpenAIModel({repr(task.writer) if task.writer else 'MODEL'}{task.server})"
    if task.provider == "aws":
        client, names, task = "AnthropicBedrock()", {"Reader", "fit"}, replace(task, address=None)
        writer = "Reader(priced_as=MODEL)"
    other = f"from anthropic import {client.partition('(')[0]}"
    imports, built = imports_for(task.strategy, names, task.folder, other)
    values = _values(task, [_for_claude(t["function"]) for t in task.tools if "function" in t])
    values.append(f"CACHE = {_CACHE_CONTROL if task.cache else '{}  # priced with no cache'}")
    options, counted = [], ['"model": writer']
    if task.system:
        options.append('"system": [{"type": "text", "text": SYSTEM} | CACHE]')
        counted.append('"system": SYSTEM')
    elif task.tools:
        values.append("TOOLS[-1] |= CACHE")
    if task.tools:
        options.append('"tools": TOOLS')
    if task.counts_tools:
        counted.append('"tools": TOOLS')
    values.append(f"OPTIONS = {{{', '.join(options)}}}")
    body = [
        f"client = {client}  # pip install anthropic",
        f"writer = {writer}  # it counts the tokens, and writes any summary",
        f"strategy = {built}",
        f"COUNTED = {{{', '.join(counted)}}}",
        "messages = []\n",
    ]
    return imports, values, body


def _for_openai(task: _Task) -> tuple[str, list[str], list[str]]:
    names, server = {"Memory", "OpenAIModel"}, task.server
    imports, built = imports_for(task.strategy, names, task.folder, "from openai import OpenAI")
    values, options = _values(task, task.tools), ['"tools": TOOLS'] if task.tools else []
    if _TOOLS_NEED_NO_REASONING.match(task.name):
        values.append("# On Chat Completions, this model takes tools only with no reasoning.")
        options.append('"reasoning_effort": "none"')
    if task.cache and "claude" in task.name.lower():  # through a gateway, such as OpenRouter
        options.append(f'"extra_body": {_CACHE_CONTROL}')
    values.append(f"OPTIONS = {{{', '.join(options)}}}")
    lines = ["system=SYSTEM,"] if task.system else []
    if task.counts_tools:
        lines.append("tools=TOOLS,")
    lines.append(f"model=OpenAIModel(MODEL{server}),")
    if task.writer:
        lines.append(f"summarizer=OpenAIModel({task.writer!r}{server}),")
    client = f"OpenAI({server[2:]})" if server else "OpenAI()  # reads OPENAI_API_KEY"
    return imports, values, [f"client = {client}", memory_statement(built, lines)]


def _where(model: Model) -> tuple[str, str, str | None]:
    """The model's name at its provider, that provider, and an address unless it is OpenAI's."""
    name = _name(model)
    if isinstance(model, OpenAIModel):
        address = address_of(model)
        return (
            name,
            "anthropic" if (address or "").rstrip("/") == _SERVERS["anthropic"] else "",
            address,
        )
    price = price_of(name)
    provider = price.provider if price else "anthropic" if name.startswith("claude") else ""
    name = name.split("/", 1)[-1] if price else name
    at_openai = provider == "openai" or (not provider and name.startswith("gpt-"))
    return name, provider, None if at_openai else _SERVERS.get(provider, "")


def _for_claude(function: Mapping[str, Any]) -> dict[str, Any]:
    described = {key: function[key] for key in ("name", "description") if function.get(key)}
    return described | {"input_schema": function.get("parameters") or {"type": "object"}}


def _shown(model: Model) -> Model:
    """The model behind a client. A capped one is the host's, whose address is not for visitors."""
    return model.model if isinstance(model, Client) and not model.cap else model


def _name(model: Model) -> str:
    """The reader stands for the model that it is priced as."""
    return model.name if isinstance(model, OpenAIModel) else priced_as(model)
