"""OpenAI's Responses: reasoning, calls and results are items of their own, beside the messages."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from memoire.shapes.base import Item, Part, Shape, call_part
from memoire.shapes.fields import Fields, changed, fields, first, items, string, type_of

_BLOCKS = ("inputtext", "outputtext", "inputimage", "inputfile")
_CALL_ID = ("callid", "approvalrequestid", "id")
_ARGUMENTS = ("arguments", "input", "action", "actions", "operation", "code")
_OWN_CALLS = ("functioncall", "customtoolcall")
"""Those that only the program can answer."""


class Responses(Shape):
    name = "Responses"

    def recognizes(self, item: Fields, blocks: Sequence[Fields]) -> bool:
        if "role" not in item:
            return bool(type_of(item)) and "parts" not in item
        return any(type_of(block) in _BLOCKS for block in blocks)

    def role(self, item: Fields) -> Any:
        if "role" in item:
            return item["role"]
        if _is_result(item):
            return "tool"
        return "assistant" if _is_tool_step(item) or type_of(item) == "reasoning" else None

    def is_step(self, item: Fields) -> bool:
        return "role" not in item

    def read_block(self, block: Fields) -> list[Part]:
        kind = type_of(block)
        if _is_result(block):
            return [Part("result", _output(block), first(block, _CALL_ID))]
        if _is_call(block):
            name, arguments = block.get("name", block["type"]), first(block, _ARGUMENTS) or ""
            return [call_part({"id": first(block, _CALL_ID), "name": name, "input": arguments})]
        return [Part("attachment", block, name="input_file")] if kind == "inputfile" else []

    def read_fields(self, item: Fields) -> list[Part]:
        if "role" in item:
            return []
        if type_of(item) == "reasoning":
            return [Part("reasoning", item, name="reasoning")]
        other = Part("tool_step" if _is_tool_step(item) else "unknown", item, name=item["type"])
        return self.read_block(item) or [other]

    def group(self, items: Sequence[Item]) -> Iterator[Sequence[Item]]:
        """The reasoning, the text and the calls of one reply make one message."""
        for role, run in groupby(_paired(items), key=lambda item: item.role):
            if role == "assistant":
                yield list(run)
            else:
                yield from ([item] for item in run)

    def text_block(self, text: str, like: Any, replaces: bool) -> Any:
        if type_of(fields(like)) == "outputtext":
            return changed(like, text=text, annotations=[])
        if type_of(fields(like)) == "refusal":
            return changed(like, refusal=text)
        return {"type": "input_text", "text": text}

    def with_result(self, result: Any, text: str) -> Any:
        item = fields(result)
        if type_of(item) == "shellcalloutput":
            last = items(item.get("output"))[-1:]
            return changed(result, output=[changed(p, stdout=text, stderr="") for p in last])
        return changed(result, **{key: text}) if (key := _text_key(item)) else result

    def without(self, original: Any, parts: Sequence[Part]) -> Any:
        return None if self.is_step(fields(original)) else super().without(original, parts)


def _is_tool_step(item: Fields) -> bool:
    named = type_of(item).endswith(("call", "output", "approvalrequest", "approvalresponse"))
    return named or bool(item.get("callid"))


def _is_in_reply(item: Fields) -> bool:
    """The steps of a hosted tool, and those that a `program` calls, can't be parted from it."""
    return item.get("execution") == "server" or type_of(fields(item.get("caller"))) == "program"


def _is_call(item: Fields) -> bool:
    if type_of(item).endswith("output") or not type_of(item) or _is_in_reply(item):
        return False
    return type_of(item) in (*_OWN_CALLS, "mcpapprovalrequest") or bool(item.get("callid"))


def _is_result(item: Fields) -> bool:
    named = type_of(item).endswith("calloutput") or type_of(item) == "mcpapprovalresponse"
    paired = type_of(item).endswith("output") and bool(item.get("callid"))
    return (named or paired) and not _is_in_reply(item)


def _text_key(item: Fields) -> str | None:
    """Where a result has what a shorter text may replace. A screenshot or a list of tools can't."""
    if type_of(item) == "programoutput":
        return "result"
    output = item.get("output")
    own = type_of(item).removesuffix("output") in (*_OWN_CALLS, "shellcall")
    return "output" if isinstance(output, str) or (own and output is not None) else None


def _output(item: Fields) -> Any:
    output = item.get(_text_key(item) or "content")
    if type_of(item) == "shellcalloutput" and items(output):
        streams = (
            fields(each).get(name) for each in items(output) for name in ("stdout", "stderr")
        )
        return "\n".join(filter(None, map(string, streams)))
    return output


def _paired(given: Sequence[Item]) -> list[Item]:
    """The items, with the roles and parts that depend on the rest of the list."""
    called: set[Any] = set()
    answered: dict[Any, list[Part]] = {}
    read: list[tuple[Item, str]] = []
    for item in given:
        step = fields(item.original) if item.shape else {}
        kind, part = type_of(step), item.parts[0] if item.parts else Part("mark")
        if part.kind == "call" and "call" not in kind and part.id in called:
            part = Part("result", None, part.id)  # the second of a pair that we don't know
        if part.kind == "call":
            called.add(part.id)
        elif part.kind == "result":
            answered[part.id] = []
            if item.shape is SHAPE and part.value is None:
                # No text can replace it, so it counts with its call, and leaves with it.
                answered[part.id] = [Part("tool_step", item.original, name=kind)]
                item = item._replace(role="tool", parts=[part._replace(value="")])
        read.append((item, kind))
    server_has_calls = any(kind == "itemreference" for _, kind in read)
    server_has_calls |= all(item.role != "user" for item in given)
    found: list[Item] = []
    for item, kind in reversed(read):
        part = item.parts[0] if item.parts else Part("mark")
        if kind == "reasoning" and found and found[-1].role is None:
            item = item._replace(role=None)  # reasoning goes wherever the next item goes
        elif part.kind == "result" and server_has_calls and part.id not in called:
            item = item._replace(role=None, parts=[Part("unknown", item.original, name=kind)])
        elif part.kind == "call" and answered.get(part.id):
            item = item._replace(parts=[part, *answered[part.id]])
        elif part.kind == "call" and kind not in _OWN_CALLS and part.id not in answered:
            item = item._replace(parts=[Part("tool_step", item.original, name=kind)])
        found.append(item)
    return found[::-1]


SHAPE = Responses()
