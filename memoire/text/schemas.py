"""Take tool schemas in any provider's shape. Give them in OpenAI's, and as the model reads them."""

import json
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from memoire.errors import BadArgumentError
from memoire.messages import FrozenList, frozen

Tool = dict[str, Any]
"""One schema, as OpenAI's chat API takes it."""

_PARAMETERS = ("parameters", "input_schema", "inputSchema")


class Schemas(FrozenList):
    """A read-only list of tools, so that their text is written only once."""

    @cached_property
    def text(self) -> str:
        """OpenAI shows its models each function as a TypeScript declaration."""
        functions = (tool.get("function") or tool.get("custom") for tool in self)
        declared = "".join(_declaration(function) for function in functions if function)
        return f"namespace functions {{\n\n{declared}}} // namespace functions"


def as_schemas(tools: Any) -> Schemas | None:
    """From Chat Completions, Responses, Anthropic, MCP or legacy `functions`. `None` if empty."""
    if tools is None or isinstance(tools, Schemas):
        return tools
    if not isinstance(tools, list | tuple):
        raise BadArgumentError("bad_type", name="tools", expected="list", got=type(tools).__name__)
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


def _declaration(function: Mapping[str, Any]) -> str:
    fields = "".join(_fields(function.get("parameters") or {}))
    argument = f"_: {{\n{fields}}}" if fields else ""
    return f"{_comment(function)}type {function['name']} = ({argument}) => any;\n\n"


def _comment(schema: Any) -> str:
    text = schema.get("description") if isinstance(schema, dict) else None
    return f"// {text}\n" if text else ""


def _fields(schema: Mapping[str, Any]) -> Iterator[str]:
    properties, required = schema.get("properties"), schema.get("required")
    for name, inner in properties.items() if isinstance(properties, dict) else ():
        mark = "" if isinstance(required, list) and name in required else "?"
        yield f"{_comment(inner)}{name}{mark}: {_type(inner)},\n"


def _type(schema: Any) -> str:
    if not isinstance(schema, dict):
        return "any"
    if isinstance(schema.get("enum"), list):
        return " | ".join(json.dumps(value, ensure_ascii=False) for value in schema["enum"])
    if fields := "".join(_fields(schema)):
        return f"{{\n{fields}}}"
    if schema.get("type") == "array":
        return f"{_type(schema.get('items'))}[]"
    return str(schema.get("type", "any"))
