"""Find the messages in the body of a request or of a response, whichever API it was for."""

import json
import re
from contextlib import suppress
from typing import Any

from memoire.formats.json.records import is_message, unwrapped
from memoire.shapes.fields import Fields, fields, first, items, string

LISTS = ("messages", "contents", "input", "prompt")
_LABEL = re.compile(r"^(system|developer|user|assistant|tool): ", re.MULTILINE)
_EVENT = re.compile(r"^data: ?(\{.*)", re.MULTILINE)


def parsed(value: Any) -> Any:
    """A body may be an object, JSON in a text or a stream's events, alone or in an envelope."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, str) and value.startswith(("data:", "event:", ": ")):
        return _joined([parsed(event) for event in _EVENT.findall(value)])
    if _first_of(value).keys() & {"choices", "candidates"}:
        return _joined(value)
    envelope = fields(value)
    body = first(envelope, ("body", "bodyraw"), dict | list | str)
    if body is not None and isinstance(inner := parsed(body), dict):
        return {key: each for key, each in envelope.items() if each is not body} | inner
    return value


def _joined(events: list[Any]) -> dict[str, Any]:
    """A streamed response's text and usage. Its tool calls are found in the next request."""
    response: Fields = {}
    usage: dict[str, Any] = {}
    text = []
    for event in map(fields, events):
        response |= event | fields(first(event, ("message", "response"), dict))
        counts = first(response, ("usage", "usagemetadata"), dict) or {}
        usage |= {key: count for key, count in counts.items() if count is not None}
        choice = _first_of(event.get("choices") or event.get("candidates"))
        part = _first_of(fields(choice.get("content")).get("parts"))
        delta = fields(event.get("delta") or choice.get("delta")) or part
        text.append(first(delta, ("text", "content"), str) or "")
    kept = {key: response.get(key) for key in ("id", "model", "modelversion", "output", "error")}
    return kept | {"usage": usage, "role": "assistant", "content": "".join(text)}


def _first_of(listed: Any) -> Fields:
    return fields(next(iter(items(listed)), None))


def sent_in(request: Any) -> list[Fields]:
    given = first(fields(request), LISTS, list | str) or request
    if isinstance(given, str):
        _, *labelled = _LABEL.split(given) if _LABEL.match(given) else ("", "user", given)
        pairs = zip(labelled[::2], labelled[1::2], strict=True)
        return [{"role": role, "content": text.strip()} for role, text in pairs if text.strip()]
    return list(filter(is_message, map(unwrapped, items(given) or [given])))


def written_in(response: Any) -> list[Fields]:
    body = fields(response)
    if choice := _first_of(body.get("choices") or body.get("candidates")):
        response = first(choice, ("message", "content", "text"))
    elif output := body.get("output"):
        response = fields(output).get("message", output)
    elif isinstance(body.get("content"), dict):
        response = body["content"]
    if "toolcallid" in _first_of(response):  # the Vercel AI SDK's bare calls
        response = {"toolcalls": response}
    if isinstance(response, str):
        response = {"content": response}
    elif response is not None and body.get("error"):
        return []
    records = (unwrapped(each) for each in items(response) or [response])
    own = [
        r if string(r.get("type")) and "role" not in r else r | {"role": "assistant"}
        for r in records
    ]
    return list(filter(is_message, own))
