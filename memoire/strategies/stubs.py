"""The texts that `Prune` sends in place of others: a stub, a cut text, a list of references."""

import json
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from memoire.messages import Message, kept_on_message, strings_in
from memoire.text import blocks, escaping
from memoire.text.references import references
from memoire.text.tokens import Tokenizer
from memoire.words import say

_AROUND = 30
"""The characters of its line that stay before a reference, in whole words; half as many after."""


ID = re.compile(r"r\d{9}")
_LONGEST_LINE = 240
_LAST_LINES = 4
_FAILURE = re.compile(
    r"err(or|eur)|stderr|exception|traceback|fail|fatal|\bfault|panic|denied|not found|no such"
    r"|[ée]ch(ec|ou)|introuvable|timed out|(exit|return)\D{1,16}[1-9]",
    re.IGNORECASE,
)
_STATUS = re.compile(
    r'(exit|return).?(code|status)\W{1,4}[1-9]|"(ok|success)": ?false', re.IGNORECASE
)
_CLOSING_TAG = re.compile(r"</\w+>")
_ROOM_WITHOUT_BUDGET = 1200


class Mention(NamedTuple):
    """A reference, with enough around it to be of use; or the last line of a result."""

    source: str
    key: str
    """Its key, in JSON."""
    text: str
    """The value itself, or the part of its line that holds it."""
    value: str
    kind: str
    """Values under one key, or of one shape, are of one kind."""
    weight: float
    """An id counts for more than an amount or a date, and what the user said for more still."""


def id_of(text: str) -> str:
    """What a shortened text is read back by. It takes four tokens, and is the same everywhere."""
    return f"r{zlib.crc32(text.encode()) % 10**9:09}"


@kept_on_message
def mentions_of(message: Message, text: str, source: str) -> tuple[Mention, ...]:
    """What the list keeps of a text in this message: its references, and a result's failure."""
    ending = _ending(text, message.failed, source) if message.role == "tool" else ()
    return (*_mentions_in(text, source), *(line for line in ending if line.kind == "failure"))


def _ending(text: str, failed: bool, source: str = "") -> tuple[Mention, ...]:
    """A result's last line, since a failure may be in any words; and an error just above it."""
    strings = [(key, value) for key, value in strings_in(text) if value.strip()]
    failed = failed or bool(_STATUS.search(text[:_LONGEST_LINE] + text[-_LONGEST_LINE:]))
    for key, value in reversed(strings):
        tail = _last_lines(value)
        errors = [line for line in tail if _FAILURE.search(line[-_LONGEST_LINE:])]
        if errors or _FAILURE.search(key) or _FAILURE.match(value.lstrip()):
            kept = dict.fromkeys(map(_clipped, [*errors[-2:], *tail[-1:]]))
            return tuple(Mention(source, key, line, line, "failure", 16) for line in kept)
    # Data has no last line, unless it holds a program's output or tells of a failure.
    ending = [(key, value) for key, value in strings if failed or not key or "\n" in value]
    kind = "failure" if failed else "end"
    lines = [(key, _clipped(line)) for key, v in ending[-2:] for line in _last_lines(v)[-1:]]
    return tuple(Mention(source, key, line, line, kind, 16) for key, line in lines)


def _last_lines(text: str) -> list[str]:
    lines = (" ".join(line.split()) for line in text.strip().rsplit("\n", _LAST_LINES))
    return [line for line in lines if re.search(r"\w", _CLOSING_TAG.sub("", line))][-_LAST_LINES:]


def _clipped(line: str) -> str:
    half = _LONGEST_LINE // 2
    return line if len(line) <= _LONGEST_LINE else f"{line[:half]} … {line[-half:]}"


@lru_cache(maxsize=512)
def _mentions_in(text: str, source: str = "") -> tuple[Mention, ...]:
    try:
        found = list(_in_json(json.loads(text, parse_float=str, parse_int=str), ""))
    except (ValueError, RecursionError):
        found = list(_in_lines(text, ""))
    mentions = []
    for key, shown, value in found:
        shape = re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", value))
        weight = (2 if re.search(r"[^\W\dTZ]", value) else 1) * (4 if source == "user" else 1)
        mentions.append(Mention(source, key, shown, value, key or shape, weight))
    return _once(mentions)


def best(mentions: Sequence[Mention], count: int) -> tuple[Mention, ...]:
    """The `count` most worth keeping, each once, in their order."""
    once = _once(mentions)
    return tuple(once[number] for number in sorted(_ranked(once)[:count]))


def _ranked(mentions: Sequence[Mention]) -> list[int]:
    """Each kind gives its first and its latest in turns, so one booking outlasts a hundred rows."""
    kinds, ranks = defaultdict(list), {}
    for number, mention in enumerate(mentions):
        kinds[mention.kind].append(number)
    for numbers in kinds.values():
        for n, number in enumerate(numbers):
            ranks[number] = (1 + min(n, len(numbers) - 1 - n)) / mentions[number].weight, number
    return sorted(ranks, key=ranks.__getitem__)


def _in_json(value: Any, key: str) -> Iterator[tuple[str, str, str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            is_id = references(name) == [name] and not re.fullmatch(r"[a-z_]+\d", name)
            yield from [(key, name, name)] if is_id else []
            yield from _in_json(inner, key if is_id else " ".join(name.split())[:_AROUND])
    elif isinstance(value, list):
        for inner in value:
            yield from _in_json(inner, key)
    elif isinstance(value, str):
        yield from _in_lines(value, key)


def _in_lines(text: str, key: str) -> Iterator[tuple[str, str, str]]:
    for line in text.splitlines():
        line, at = " ".join(line.split()), 0
        for value in references(line):
            at = max(0, line.find(value, at))
            start, stop = max(0, at - _AROUND), at + len(value) + _AROUND // 2
            before, after = line[start:at], line[at + len(value) : stop]
            before = before.partition(" ")[2] if start else before
            after = after.rpartition(" ")[0] if stop < len(line) else after
            yield key, before + value + after, value


def _once(mentions: Sequence[Mention]) -> tuple[Mention, ...]:
    """Each value once, where it takes the fewest words."""
    found: dict[str, Mention] = {}
    for mention in mentions:
        held = found.setdefault(mention.value, mention)
        if len(mention.text) < len(held.text):
            found[mention.value] = mention
    return tuple(found.values())


@dataclass(frozen=True)
class Stubs:
    tokenizer: Tokenizer
    language: str
    space: int | None
    """What the system prompt leaves of the budget, which is the same at every call."""

    @property
    def list_cap(self) -> int:
        """A large room gives the list a smaller share: each change to it is a cache miss."""
        space = self.space or _ROOM_WITHOUT_BUDGET
        return int(min(0.55 * space, 600 + 0.1 * space))

    @property
    def _stub_cap(self) -> int:
        space = self.space or _ROOM_WITHOUT_BUDGET
        return int(min(0.3 * space, 600 + 0.02 * space))

    def stub(self, result: Message) -> str | None:
        """What stands for a cleared result. `None` if that would save nothing."""
        size = self.tokenizer.message(result) - self.tokenizer.framed("tool", "")
        return _stub(self, result, size, self._stub_cap)

    def paste(self, text: str, tokens: int | None = None) -> str | None:
        """A user's long message: its start and its end, where they say what they want."""
        tokens = tokens or max(self._stub_cap, 150)
        end = text[len(text) - self.tokenizer.fitting(text[::-1], tokens // 4) :]
        end = "\n[…] " + re.sub(r"^\S{0,80}\s", "", end)
        short = self._cut(text, (), tokens - self.tokenizer.count(end) - 1)
        return None if self.tokenizer.count(text) <= tokens else short + end

    def cut(self, result: Message, tokens: int) -> str:
        """The start of a result, then the references and the last line of the rest."""
        return self._cut(result.text, _ending(result.text, result.failed), tokens)

    def _cut(self, text: str, ending: Sequence[Mention], tokens: int) -> str:
        count = self.tokenizer.count
        if (size := count(text)) <= tokens:
            return text
        note = say("result_cut", self.language, count=size, id=id_of(text))
        found = (*_mentions_in(text), *ending)
        share = min(tokens * 4 // 5, self._stub_cap * 2)
        rest = self.fitted(found, share, lambda lines: f"\n{note} {lines}".rstrip())
        for room in range(tokens - count(rest), 0, -1):
            start = text[: self.tokenizer.fitting(text, room)]
            start = re.sub(r"[\w.@/-]{1,80}\Z", "", start)  # half an id would pass for a whole one
            if rest and count(start + rest) <= tokens:
                return (start + rest).strip()
        return next(each for each in (note, "[…]", "") if count(each) <= max(tokens, 0))

    def listed(self, mentions: tuple[Mention, ...], tokens: int) -> str:
        """The references of the messages that left, marked as a record."""
        return _listed(self, mentions, tokens)

    def fitted(self, mentions: Sequence[Mention], tokens: int, frame: Callable[[str], str]) -> str:
        """As many as fit in their frame, and how many don't. Empty if the frame is too big."""
        ranked = _ranked(mentions)

        def written(count: int) -> str:
            more = len(mentions) - count
            kept = [mentions[number] for number in sorted(ranked[:count])]
            return frame(_lines(kept) + (f" (+{more})" if more else ""))

        count = max(0, min(len(mentions), tokens // 2))  # each takes two tokens at least
        while (size := self.tokenizer.count(text := written(count))) > tokens:
            if not count:
                return ""
            count = max(0, min(count - 1, count * tokens // size))
        return text


@lru_cache(maxsize=16)
def _listed(stubs: Stubs, mentions: tuple[Mention, ...], tokens: int) -> str:
    note = say("steps_removed" if mentions else "steps_removed_bare", stubs.language)

    def frame(lines: str) -> str:
        body = escaping.tags_escaped(f"{note}\n{lines}".strip())
        return blocks.block("earlier", body, stubs.language)

    return stubs.fitted(mentions, tokens, frame)


@kept_on_message
def _worth_keeping(result: Message) -> tuple[Mention, ...]:
    return *_mentions_in(result.text), *_ending(result.text, result.failed)


def _stub(stubs: Stubs, result: Message, size: int, tokens: int) -> str | None:
    note = say("result_cleared", stubs.language, count=size, id=id_of(result.text))
    found = _worth_keeping(result)
    stub = stubs.fitted(found, tokens, lambda lines: f"{note} {lines}".rstrip()) or note
    return stub if stubs.tokenizer.count(stub) < size else None


def _joined(first: str, second: str) -> list[str]:
    """Two parts of a line become one if they overlap on a reference."""
    head, tail = first.split(" "), second.split(" ")
    for shared in range(min(len(head), len(tail)), 0, -1):
        if head[-shared:] == tail[:shared] and references(" ".join(tail[:shared])):
            return [" ".join(head + tail[shared:])]
    return [first, second]


def _lines(mentions: Sequence[Mention]) -> str:
    """One line for each source, with the values under their keys."""
    sources: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for source, key, text, value, kind, _ in mentions:
        texts = sources[source][key]
        if kind in ("failure", "end"):
            texts[:] = [*(each for each in texts if each not in text), text]
        elif not (texts and value in texts[-1] and value in references(texts[-1])):
            texts[-1:] = _joined(texts[-1], text) if texts else [text]
    lines = []
    for source, keys in sources.items():
        groups = (
            f"{key}: {', '.join(texts)}" if key else " | ".join(texts)
            for key, texts in keys.items()
        )
        lines.append((f"[{source}] " if source else "") + "; ".join(groups))
    return "\n".join(lines)
