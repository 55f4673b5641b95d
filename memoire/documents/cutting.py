"""Cut a document into passages of bounded size, each with a title that stands alone."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from memoire.documents.headings import Heading, outline, without_number
from memoire.documents.hyphens import mended
from memoire.documents.paragraphs import paragraphs
from memoire.messages import Passage
from memoire.search import terms
from memoire.search.passages import TABLE_RULE, WITHIN

MAX_TOKENS = 250

# About one token each. A real tokenizer would make the cuts depend on the model and the network.
_TOKEN = re.compile(r"[A-Za-zÀ-ÿ][a-z]{0,6}|\d{1,3}|\s{2,8}| (?=\d)|[^ ]")
_ITEM = re.compile(r"\s*(?:[-*+•–>|]|\d{1,2}[.)]\s|```|~~~|[^:.]{1,30}:\s)")
_FIGURE_LAST = re.compile(r"\d\s?(?:[$€£%]|[A-Z]{3})$|[$€£]\s?[\d.,]+$")
_RULE = re.compile(r"\s*(?:[-=_*]\s*){3,}")
_PAGE_NUMBER = re.compile(r"(?i)[-– ]*(?:page |p\. ?)?(\d+)(?: ?(?:/|of|sur) ?\d+)?[-– ]*")
_FRONT_MATTER = re.compile(r"\A---\n((?:[\w-]+:.*\n|[ -] .*\n)+)---\n")
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_UNSEEN = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\xad\u200b\ufeff\ud800-\udfff]")
_OTHER_HYPHEN = re.compile(r"[\xad\u2010](?= *[\r\n])")
# Where to cut a text that is too long, from the best place to the worst.
_BREAKS = tuple(
    map(re.compile, (r"(?<=\n\n)", r"(?<=\n)", r"(?<=[.!?…]\s)(?![a-z\d])", r"(?<=\s)"))
)


@dataclass
class _Section:
    path: tuple[Heading, ...]
    page: int
    lines: list[str] = field(default_factory=list)


def cut(pages: Sequence[str], file: str, *, paged: bool) -> list[Passage]:
    """`file` titles the text that has no heading, with its page if the document is `paged`."""
    passages = []
    sections = [each for each in _sections(mended(_lines(pages, paged))) if any(each.lines)]
    for section in sections:
        title = _title(section.path) or (f"{file}, p. {section.page}" if paged else file)
        text = _unwrapped(section.lines)
        # With no heading, or one for the whole document, only paragraphs tell subjects apart.
        parts = paragraphs(text) if not section.path or len(sections) == 1 else [text]
        pieces = (piece.strip() for part in parts for piece in _pieces(part))
        passages += [Passage(title, piece) for piece in pieces if piece]
    return passages


def _lines(pages: Sequence[str], paged: bool) -> list[tuple[int, str]]:
    """Each line with its page, less page numbers and the repeats of a running header."""
    composed = (unicodedata.normalize("NFC", page) for page in pages)
    clean = (_UNSEEN.sub("", _OTHER_HYPHEN.sub("-", page)) for page in composed)
    split = [
        _FRONT_MATTER.sub(r"\1\n", page.translate(_LIGATURES)).strip().splitlines()
        for page in clean
    ]
    edges = Counter(line for lines in split for line in {*lines[:1], *lines[-1:]})
    found, seen = [], set()
    for page, lines in enumerate(split, 1):
        for n, line in enumerate(lines):
            if paged and len(lines) > 1 and n in (0, len(lines) - 1):
                number = _PAGE_NUMBER.fullmatch(line) if len(line) < 30 else None
                running = edges[line] > max(1, len(pages) / 2) and not line.endswith(".")
                if (number and int(number[1]) == page) or (running and line in seen):
                    continue
                seen.add(line)
            found.append((page, line.rstrip()))
    return found


def _sections(lines: Sequence[tuple[int, str]]) -> list[_Section]:
    sections = [_Section((), 1)]
    for n, item in outline([line for _, line in lines]):
        page, last = lines[n][0], sections[-1]
        if isinstance(item, Heading):
            parents = tuple(each for each in last.path if each.level < item.level)
            sections.append(_Section((*parents, item), page))
        elif not last.path and page != last.page:
            sections.append(_Section((), page, [item]))
        else:
            last.lines.append("" if _RULE.fullmatch(item) else item)
    for section, following in zip(sections, [*sections[1:], None], strict=True):
        has_children = following and following.path[: len(section.path)] == section.path
        if section.path and not has_children and not any(section.lines):
            # With nothing under it, a heading is all that its section says.
            section.lines = [section.path[-1].text]
    return sections


def _title(path: Sequence[Heading]) -> str:
    names: list[str] = []
    for heading in reversed(path):
        name = " ".join(re.sub(r"\*+|`|__", "", _LINK.sub(r"\1", heading.text)).split())
        name = (without_number(name) if names else name).rstrip(" :")
        if name and not (names and set(terms(name)) <= set(terms(" ".join(names)))):
            names.insert(0, name)
    return WITHIN.join(names)


def _unwrapped(lines: Sequence[str]) -> str:
    """The text, with the lines that only a margin had broken joined again."""
    parts: list[str] = []
    fenced = False
    for before, line in zip(["", *lines], lines, strict=False):
        fenced ^= before.lstrip().startswith(("```", "~~~"))
        tabular = any(mark in before + line for mark in "|\t") or "   " in before.strip()
        full = len(before) >= 60 and not before.endswith(tuple(".!?:"))
        lower = line.lstrip()[:1].islower() and not re.match(r"\s*[a-z][.)] ", line)
        runs_on = (lower and len(before) >= 25) or (
            full and not _ITEM.match(line) and not _FIGURE_LAST.search(before[-20:])
        )
        if line and runs_on and not (fenced or tabular):
            parts.append(("" if re.search(r"\w-$", before[-2:]) else " ") + line.lstrip())
        elif line or before:
            parts.append("\n" + line)
    return "".join(parts).strip()


def _size(text: str) -> int:
    return len(_TOKEN.findall(text))


def _pieces(text: str, room: int = MAX_TOKENS, depth: int = 0) -> Iterator[str]:
    if _size(text) <= room:
        yield text
    elif depth == len(_BREAKS):
        yield from (text[start : start + room] for start in range(0, len(text), room))
    elif depth == 1 and (table := _table(text)):
        before, header, rows = table
        yield from _pieces(before, room, depth)
        yield from (header + piece for piece in _packed(rows, room - _size(header), depth))
    else:
        yield from _packed(text, room, depth)


def _packed(text: str, room: int, depth: int) -> Iterator[str]:
    held, used = "", 0
    for part in _BREAKS[depth].split(text):
        size = _size(part)
        if held and used + size > room:
            yield held
            held, used = "", 0
        if size > room:
            yield from _pieces(part, room, depth + 1)
        else:
            held, used = held + part, used + size
    if held:
        yield held


def _table(text: str) -> tuple[str, str, str] | None:
    """What comes before a paragraph's table, the table's header, and its rows."""
    lines = text.splitlines(keepends=True)
    rule = next((n for n, line in enumerate(lines) if n and TABLE_RULE.fullmatch(line)), None)
    if rule:
        start, end = rule - 1, rule + 1
    elif len(lines) > 2 and any(all(mark in line for line in lines[:3]) for mark in "|\t"):
        start, end = 0, 1
    else:
        return None
    header = "".join(lines[start:end])
    if _size(header) > MAX_TOKENS / 2 or not "".join(lines[end:]).strip():
        return None
    return "".join(lines[:start]), header, "".join(lines[end:])
