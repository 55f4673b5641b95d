"""Take tool schemas in any provider's shape, check them, and give them in OpenAI's."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from memoire.errors import BadArgumentError, wrong_type
from memoire.messages import FrozenList, frozen
from memoire.shapes.declarations import declared
from memoire.shapes.fields import fields, first

Tool = dict[str, Any]
"""One schema, as OpenAI's chat API takes it."""

_PARAMETERS = ("parameters", "inputschema", "parametersjsonschema")
_NO_FUNCTION = {
    *("cachepoint", "systemtool"),  # Bedrock
    *("googlesearch", "googlemaps", "codeexecution", "urlcontext", "filesearch", "computeruse"),
}


class Schemas(FrozenList):
    """A read-only list of tools, so that their text is written only once."""

    @cached_property
    def text(self) -> str:
        functions = (tool.get("function") or tool.get("custom") for tool in self)
        return declared(filter(None, functions))


def as_schemas(tools: Any) -> Schemas | None:
    """From the tools of OpenAI, Anthropic, Bedrock, Gemini or MCP. `None` if there is none."""
    if tools is None or isinstance(tools, Schemas):
        return tools
    tools = fields(tools).get("tools", tools)  # Bedrock's `toolConfig`
    if not isinstance(tools, list | tuple):
        raise wrong_type("tools", tools, "list")
    found: list[Tool] = []
    for number, tool in enumerate(tools, start=1):
        if hasattr(tool, "model_dump"):  # as the providers' clients build them
            tool = tool.model_dump(mode="json", by_alias=True, exclude_none=True)
        try:
            found += map(frozen, _in_chat_shape(tool))
        except (ValueError, RecursionError):
            raise BadArgumentError("bad_tool", number=number) from None
    return Schemas(found) or None


def _in_chat_shape(tool: Any) -> list[Any]:
    """One of Gemini's tools declares several functions, and a Bedrock cache point none."""
    given = {key: value for key, value in fields(tool).items() if value is not None}
    if not given or "role" in given:
        raise ValueError(tool)
    if "functiondeclarations" in given:
        return list(as_schemas(given["functiondeclarations"]) or ())
    if "toolspec" in given:
        spec = fields(given["toolspec"])
        return _in_chat_shape(spec | {"inputschema": fields(spec.get("inputschema")).get("json")})
    for kind in ("function", "custom"):
        if isinstance(given.get(kind), Mapping):
            _check(given[kind])
            return [{"type": kind, **tool}]
    if given.keys() <= _NO_FUNCTION:
        return []
    if "name" not in given and isinstance(given.get("type"), str) and given["type"] != "function":
        return [tool]  # one that the provider runs, such as a web search
    if not given.keys() & {"type", "description", *_PARAMETERS} and len(given) > 1:
        raise ValueError(tool)
    function: Tool = {key: given[key] for key in ("name", "description", "strict") if key in given}
    if (parameters := first(given, _PARAMETERS)) is not None:
        function["parameters"] = parameters
    _check(function)
    return [{"type": "function", "function": function}]


def _check(function: Mapping[str, Any]) -> None:
    name, parameters = function.get("name"), function.get("parameters")
    if not name or not isinstance(name, str) or not isinstance(parameters, Mapping | None):
        raise ValueError(function)
