"""OpenAI's Responses: reasoning, calls and results are items of their own, beside the messages."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from memoire.shapes.base import Item, Part, Shape, call_part
from memoire.shapes.fields import Fields, changed, fields, first, items, string, type_of

_BLOCKS = ("inputtext", "outputtext", "inputimage", "inputfile")
_CALL_ID = ("callid", "approvalrequestid", "id")
_ARGUMENTS = ("arguments", "input", "action", "actions", "operation")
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
        return "assistant" if _is_call(item) or type_of(item) == "reasoning" else None

    def is_step(self, item: Fields) -> bool:
        return "role" not in item

    def read_block(self, block: Fields) -> list[Part]:
        kind = type_of(block)
        if _is_result(block):
            return [Part("result", _output(block), first(block, _CALL_ID))]
        if kind in (*_OWN_CALLS, "mcpapprovalrequest") or (_is_call(block) and "callid" in block):
            name, arguments = block.get("name", block["type"]), first(block, _ARGUMENTS) or ""
            return [call_part({"id": first(block, _CALL_ID), "name": name, "input": arguments})]
        return [Part("attachment", block, name="input_file")] if kind == "inputfile" else []

    def read_fields(self, item: Fields) -> list[Part]:
        if "role" in item:
            return []
        if type_of(item) == "reasoning":
            return [Part("reasoning", item, name="reasoning")]
        other = Part("tool_step" if _is_call(item) else "unknown", item, name=item["type"])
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
        kind, output = type_of(fields(result)), fields(result).get("output")
        if output is None or kind == "computercalloutput":
            return result
        if kind == "shellcalloutput":
            return changed(result, output=[changed(p, stdout=text, stderr="") for p in output[-1:]])
        return changed(result, output=text)


def _is_call(item: Fields) -> bool:
    return type_of(item).endswith("call") or type_of(item) == "mcpapprovalrequest"


def _is_result(item: Fields) -> bool:
    return type_of(item).endswith("calloutput") or type_of(item) == "mcpapprovalresponse"


def _output(item: Fields) -> Any:
    output = item.get("output", item.get("content"))
    if type_of(item) == "computercalloutput":
        return [output or {"type": "computer_screenshot"}]
    if type_of(item) == "shellcalloutput" and items(output):
        streams = (
            fields(each).get(name) for each in items(output) for name in ("stdout", "stderr")
        )
        return "\n".join(filter(None, map(string, streams)))
    return output


def _paired(given: Sequence[Item]) -> list[Item]:
    """The items, with the roles and parts that depend on the rest of the list."""
    kinds = [type_of(fields(item.original)) if item.shape else "" for item in given]
    parts = [part for item in given for part in item.parts]
    called = {part.id for part in parts if part.kind == "call"}
    answered = {part.id for part in parts if part.kind == "result"}
    server_has_calls = "itemreference" in kinds or all(item.role != "user" for item in given)
    found: list[Item] = []
    screenshots: dict[Any, Part] = {}
    for item, kind in zip(reversed(given), reversed(kinds), strict=True):
        part = item.parts[0] if item.parts else Part("mark")
        if kind == "reasoning" and found and found[-1].role is None:
            item = item._replace(role=None)  # reasoning goes wherever the next item goes
        elif part.kind == "result" and server_has_calls and part.id not in called:
            item = item._replace(role=None, parts=[Part("unknown", item.original, name=kind)])
        elif kind == "computercalloutput":
            # No text can replace a screenshot, so it counts with its call, and leaves with it.
            screenshots[part.id] = Part("image", part.value[0], name="computer_screenshot")
            item = item._replace(parts=[part._replace(value="")])
        elif part.kind == "call" and part.id in screenshots:
            item = item._replace(parts=[part, screenshots[part.id]])
        elif part.kind == "call" and kind not in _OWN_CALLS and part.id not in answered:
            item = item._replace(parts=[Part("tool_step", item.original, name=kind)])
        found.append(item)
    return found[::-1]


SHAPE = Responses()
