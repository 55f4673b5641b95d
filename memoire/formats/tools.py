"""Read tool schemas from a JSON file, or from beside a conversation's messages."""

import json
from typing import Any

from memoire.errors import MemoireError
from memoire.formats.conversation import FileError
from memoire.formats.json import parsing
from memoire.formats.limits import DEFAULT_LIMITS, MB, Limits
from memoire.shapes.fields import Fields, fields, first
from memoire.shapes.schemas import Tool, as_schemas
from memoire.text.decoding import decoded

_KEYS = ("tools", "functions", "functiondeclarations")
_ENVELOPES = ("result", "body", "request", "toolconfig")
_LIMITS = Limits(file_size=10 * MB)


def read_tools(data: bytes, file: str) -> list[Tool]:
    """The schemas of a list, or of an object that holds one. `file` names it in messages."""
    _LIMITS.check_size(len(data), file)
    try:
        text = decoded(data, file)
    except MemoireError as error:
        raise FileError(error.code, **error.details) from None
    if not text.strip():
        raise FileError("file_empty", file=file)
    if not parsing.is_json(text):
        raise FileError("file_no_tools", file=file)
    broken: list[FileError] = []
    pieces = [piece for _, piece in parsing.pieces(text, file, DEFAULT_LIMITS.nesting, broken)]
    if broken:
        raise broken[0]
    try:
        held = (tool for piece in pieces for tool in tools_in(fields(piece)) or ())
        tools = as_schemas(list({json.dumps(tool): tool for tool in held}.values()))
        if not tools and any(fields(piece).keys() & {"name", "function"} for piece in pieces):
            tools = as_schemas(pieces)
    except MemoireError as error:
        raise FileError("file_bad_tools", file=file, cause=error) from None
    if not tools:
        raise FileError("file_no_tools", file=file)
    return tools


def tools_in(document: Fields) -> list[Tool] | None:
    """The schemas that an object holds. ShareGPT writes them as JSON inside a text."""
    for envelope in _ENVELOPES:
        document = fields(document.get(envelope)) | document
    listed: Any = next(filter(None, map(document.get, _KEYS)), None)
    if isinstance(listed, str):
        try:
            listed = json.loads(listed)
        except (ValueError, RecursionError):
            raise MemoireError("bad_tool", number=1) from None
    if isinstance(listed, list):  # the schemas may be in groups
        listed = [tool for each in listed for tool in first(fields(each), _KEYS, list) or [each]]
    return as_schemas([listed] if isinstance(listed, dict) else listed)
