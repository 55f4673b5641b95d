"""Take tool schemas in any provider's shape, check them, and give them in OpenAI's."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from memoire.errors import BadArgumentError, wrong_type
from memoire.messages import FrozenList, frozen
from memoire.text.declarations import declared

Tool = dict[str, Any]
"""One schema, as OpenAI's chat API takes it."""

_PARAMETERS = ("parameters", "input_schema", "inputSchema")


class Schemas(FrozenList):
    """A read-only list of tools, so that their text is written only once."""

    @cached_property
    def text(self) -> str:
        functions = (tool.get("function") or tool.get("custom") for tool in self)
        return declared(filter(None, functions))


def as_schemas(tools: Any) -> Schemas | None:
    """From Chat Completions, Responses, Anthropic, MCP or legacy `functions`. `None` if empty."""
    if tools is None or isinstance(tools, Schemas):
        return tools
    if not isinstance(tools, list | tuple):
        raise wrong_type("tools", tools, "list")
    return Schemas(_tool(tool, number) for number, tool in enumerate(tools, start=1)) or None


def _tool(tool: Any, number: int) -> Any:
    if hasattr(tool, "model_dump"):  # as MCP's and OpenAI's clients return them
        tool = tool.model_dump(mode="json", by_alias=True, exclude_none=True)
    try:
        return frozen(_in_chat_shape(tool))
    except (ValueError, RecursionError):
        raise BadArgumentError("bad_tool", number=number) from None


def _in_chat_shape(tool: Any) -> Mapping[str, Any]:
    if not isinstance(tool, Mapping) or "role" in tool:
        raise ValueError(tool)
    for kind in ("function", "custom"):
        if isinstance(tool.get(kind), Mapping):
            _check(tool[kind])
            return {"type": kind, **tool}
    if "name" not in tool and isinstance(tool.get("type"), str) and tool["type"] != "function":
        return tool  # one that the provider runs, such as a web search
    if not tool.keys() & {"type", "description", *_PARAMETERS} and len(tool) > 1:
        raise ValueError(tool)
    function = {key: tool[key] for key in ("name", "description", "strict") if key in tool}
    function["parameters"] = next((tool[key] for key in _PARAMETERS if key in tool), None)
    _check(function)
    return {"type": "function", "function": {k: v for k, v in function.items() if v is not None}}


def _check(function: Mapping[str, Any]) -> None:
    name, parameters = function.get("name"), function.get("parameters")
    if not name or not isinstance(name, str) or not isinstance(parameters, Mapping | None):
        raise ValueError(function)
