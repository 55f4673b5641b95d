"""`Shape` is what one API's messages look like. It reads them as `Part`s, which no API owns."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from memoire.errors import BadArgumentError
from memoire.shapes.fields import Fields, changed, fields, first, items

_CACHE_MARKS = ("cache_control", "prompt_cache_breakpoint")

Kind = Literal[
    "text",
    "call",
    "result",
    "blocks",  # a block that only holds other blocks
    "reasoning",
    "image",
    "recording",
    "attachment",
    "tool_step",  # a tool that the provider runs itself
    "fixed",  # it is always sent, like instructions inside a message
    "compaction",  # the provider's own summary, which stands for all that came before
    "mark",  # it says nothing to the model, like a cache point
    "unknown",
]


class Part(NamedTuple):
    """One thing that a message holds."""

    kind: Kind
    value: Any = None
    """A text; a call in OpenAI's shape; a result's content; or else the block itself."""
    id: Any = None
    """For a call or a result, the call's id, if the API gives one."""
    name: str | None = None
    """For a call or a result, the tool's name. For other parts, what the API calls them."""
    block: int | None = None
    """Its place in the item's content. `None` if it is not one of the blocks there."""
    failed: bool = False
    """For a result: whether it is marked as an error."""


class Item(NamedTuple):
    """One element of a program's list, once it is read."""

    original: Any
    shape: "Shape | None"
    """`None` for a plain message, which several APIs would take."""
    role: Any
    """`None` if it has none, like an item of a type that we don't know."""
    parts: Sequence[Part]
    name: str | None = None


class Shape:
    """Reads one API's items, and writes changed ones. The defaults suit OpenAI's chat API."""

    name = ""
    order = 1
    """Shapes are tried from the lowest. One that can hold another's blocks must come before it."""
    content_key = "content"
    opens_on_user = False
    """Whether the list must start with a user's message, and so can't gain a system message."""
    system_after_user = False
    """Whether a system message inside the list must come between a user's message and a reply."""
    writable = True

    # Reading. Keys and types are folded: `tool_use_id` is "tooluseid".

    def recognizes(self, item: Fields, blocks: Sequence[Fields]) -> bool:
        """Whether the item has something that only this API has."""
        return any(map(self.read_block, blocks))

    def role(self, item: Fields) -> Any:
        return item.get("role")

    def is_step(self, item: Fields) -> bool:
        """Whether the item is no message but one step, such as a call, with no content to read."""
        return False

    def read_block(self, block: Fields) -> list[Part]:
        """The parts of a block of this API's own. Any other block gives none."""
        return []

    def read_fields(self, item: Fields) -> list[Part]:
        """The parts that an item holds outside its content."""
        return []

    def group(self, items: Sequence[Item]) -> Iterable[Sequence[Item]]:
        """The items, in order, in groups that each make one message."""
        return ([item] for item in items)

    # Writing. What is given is the caller's own dict or object, and is never changed.

    def new_message(self, role: str, text: str, like: Any) -> Any:
        """`like` is a user's message of the same list."""
        return {"role": role, "content": text}

    def text_block(self, text: str, like: Any, replaces: bool) -> Any:
        """`like` is a block of the same item: the text block that this one `replaces`, or any."""
        return {"type": "text", "text": text}

    def with_result(self, result: Any, text: str) -> Any:
        """A copy of a result's block or item, with this text as all its content."""
        marks = cache_marks(items(fields(result).get("content")))
        marked = [{"type": "text", "text": text, **marks}]
        return changed(result, content=marked if marks and text else text)

    def without(self, original: Any, parts: Sequence[Part]) -> Any:
        """A copy of an item, less these parts. `None` if the item is itself one of them."""
        content = fields(original).get(self.content_key)
        if not (numbers := {part.block for part in parts} - {None}):
            return original
        blocks = [block for number, block in enumerate(items(content)) if number not in numbers]
        return changed(original, **{self.content_key: blocks})

    def must_join(self, before: Item, after: Item) -> bool:
        """Whether two items of one role, which a cut has made neighbours, must become one."""
        return False


def cache_marks(blocks: Iterable[Any]) -> dict[str, Any]:
    """The keys by which these blocks ask the provider to cache the request up to them."""
    plain = [block for block in blocks if isinstance(block, Mapping)]
    return {key: block[key] for block in plain for key in _CACHE_MARKS if block.get(key)}


def call_part(call: Fields) -> Part:
    """A tool call, from the usual spellings of its id, its name and its arguments."""
    function = fields(call.get("function")) or call
    name = first(function, ("toolname", "name"), str)
    if name is None:
        raise BadArgumentError("bad_tool_calls")
    arguments = first(function, ("arguments", "args", "input", "parameters"))
    named = {"name": name, "arguments": as_text({} if arguments is None else arguments)}
    call_id = first(call, ("callid", "toolcallid", "tooluseid", "id"))
    return Part("call", {"type": "function", "function": named}, call_id, name)


def as_text(data: Any) -> str:
    """A tool may take or return data where a person would write text."""
    return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False, default=_plain)


def _plain(value: Any) -> Any:
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else str(value)


def media_kind(media_type: Any) -> Kind:
    """From a MIME type, or a word such as "image"."""
    family = str(media_type).partition("/")[0].lower()
    if family == "image":
        return "image"
    return "recording" if family in ("audio", "video") else "attachment"
