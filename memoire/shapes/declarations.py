"""Write tool schemas as the TypeScript declarations that OpenAI shows its models, to count them.

OpenAI doesn't publish this text. benchmarks/tokens.py checks it against billed requests.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any

_NOTED = "default format pattern minimum maximum minLength maxLength minItems maxItems".split()


def declared(functions: Iterable[Mapping[str, Any]]) -> str:
    body = "".join(map(_function, functions))
    return f"# Tools\n\n## functions\n\nnamespace functions {{\n\n{body}}} // namespace functions"


def _function(function: Mapping[str, Any]) -> str:
    parameters = _object(function.get("parameters"))
    shared = _object(parameters.get("$defs") or parameters.get("definitions"))
    types = "".join(f"{_comment(s)}type {name} = {_type(s)};\n" for name, s in shared.items())
    fields = parameters.get("properties")
    argument = f"_: {_comment(parameters)}{_type(parameters)}" if fields else ""
    return f"{types}{_comment(function)}type {function['name']} = ({argument}) => any;\n\n"


def _type(schema: Any) -> str:
    schema = _object(schema)
    if values := _list(schema.get("enum")) or ([schema["const"]] if "const" in schema else []):
        return " | ".join(json.dumps(value, ensure_ascii=False) for value in values)
    if choices := _list(schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")):
        return " | ".join(map(_type, choices))
    if "$ref" in schema:
        return str(schema["$ref"]).rpartition("/")[2]
    if properties := _object(schema.get("properties")):
        return _fields(properties, _list(schema.get("required")))
    kinds = _list(schema.get("type")) or [schema.get("type", "any")]
    return " | ".join(f"{_type(schema.get('items'))}[]" if k == "array" else str(k) for k in kinds)


def _fields(properties: Mapping[str, Any], required: list[Any]) -> str:
    lines = [
        f"{_comment(field)}{name}{'' if name in required else '?'}: {_type(field)},{_notes(field)}"
        for name, field in properties.items()
    ]
    if any("//" in line for line in lines):
        return "{\n" + "\n".join(lines) + "\n}"
    return "{ " + " ".join(lines).removesuffix(",") + " }"


def _comment(schema: Any) -> str:
    texts = (_object(schema).get(key) for key in ("title", "description"))
    return "//\n".join(f"// {text}\n" for text in texts if text)


def _notes(schema: Any) -> str:
    schema = _object(schema)
    variants = [schema, *map(_object, _list(schema.get("anyOf")))]
    notes = [f"{key}: {each[key]}" for each in variants for key in _NOTED if key in each]
    return f" // {', '.join(notes)}" if notes else ""


def _object(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
