"""The Python program that goes with a verdict: a tool loop for the model's provider, or a chat."""

import re
from collections.abc import Mapping, Sequence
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
_RUN_TOOL = '''

def run_tool(name, arguments):
    """Call your own function here, and return its result as text."""
    return json.dumps({"error": f"{name} is not connected yet"})
'''
_CLAUDE_LOOP = """

def ask(question, most_calls=30):
    messages.append({"role": "user", "content": question})
    for _ in range(most_calls):
        sent = fit(messages, strategy, model=writer, **OPTIONS)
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
    called = tools_called(m for each in cases for m in each.conversation.messages)
    stored = [m.text for m in case.conversation.messages[:1] if m.role == "system"]
    system = setup.system or "".join(stored)
    writer = _name(_shown(setup.summarizer)) if setup.summarizer else None
    if not (tools or called):
        return snippet(strategy, system, model, writer=writer, folder=folder)

    name, provider, address = _where(model)
    is_claude = provider == "anthropic"
    values = [f"MODEL = {name!r}"]
    if address is not None:
        values.append(
            f"URL = {address!r}" + ("" if address else "  # its OpenAI-compatible address")
        )
        variable = re.sub(r"\W", "", provider).replace("google", "gemini").upper() + "_API_KEY"
        key = f"os.environ[{variable!r}]" if provider else '"none"  # the key of that server'
        values.append(f"KEY = {key}")
    if system:
        values.append(f"SYSTEM = {system!r}")
    if not tools:
        values.append("# No schemas were given: add each tool's description and parameters.")
        tools = [{"type": "function", "function": {"name": each}} for each in called]
    tools = [_for_claude(t["function"]) for t in tools if "function" in t] if is_claude else tools
    values += ["TOOLS = [", *(f"    {literal(tool)}," for tool in tools), "]"]
    server = "" if address is None else ", base_url=URL, api_key=KEY"
    standard = "import json\n" + ("import os\n" if provider and address is not None else "")

    if is_claude:
        imports, built = imports_for(
            strategy, {"OpenAIModel", "fit"}, folder, "from anthropic import Anthropic"
        )
        values.append('OPTIONS = {"tools": TOOLS' + (', "system": SYSTEM}' if system else "}"))
        body = [
            "client = Anthropic(api_key=KEY)  # pip install anthropic",
            f"writer = OpenAIModel({repr(writer) if writer else 'MODEL'}{server})  # for summaries",
            f"strategy = {built}",
            "messages = []\n",
        ]
    else:
        imports, built = imports_for(
            strategy, {"Memory", "OpenAIModel"}, folder, "from openai import OpenAI"
        )
        if _TOOLS_NEED_NO_REASONING.match(name):
            values.append("# On Chat Completions, this model takes tools only with no reasoning.")
            values.append('OPTIONS = {"tools": TOOLS, "reasoning_effort": "none"}')
        else:
            values.append('OPTIONS = {"tools": TOOLS}')
        lines = ["system=SYSTEM,", "tools=TOOLS,"] if system else ["tools=TOOLS,"]
        lines.append(f"model=OpenAIModel(MODEL{server}),")
        if writer:
            lines.append(f"summarizer=OpenAIModel({writer!r}{server}),")
        client = f"OpenAI({server[2:]})" if server else "OpenAI()  # reads OPENAI_API_KEY"
        body = [f"client = {client}", memory_statement(built, lines)]
    gap = "" if imports.startswith("import") else "\n"
    loop = _CLAUDE_LOOP if is_claude else _LOOP
    return standard + gap + imports + "\n".join([*values, "", *body]) + _RUN_TOOL + loop


def _where(model: Model) -> tuple[str, str, str | None]:
    """The model's name at its provider, that provider, and an address unless it is OpenAI's."""
    name = _name(model)
    if isinstance(model, OpenAIModel):
        return name, "", address_of(model)
    price = price_of(name)
    provider = price.provider if price else "anthropic" if name.startswith("claude") else ""
    name = name.removeprefix(f"{provider}/")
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
