"""Tell a document's headings from its text, in Markdown and where nothing marks them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_ATX = re.compile(r" {0,3}(#{1,6})[ \t\u00a0]+(\S.*)")
_UNDERLINE = re.compile(r" {0,3}(={3,}|-{3,})\s*")
_BOLD = re.compile(r"(\*\*|__)([^*_]{2,150})\1\s?:?")
_QUESTION = re.compile(r"(?:\*\*)?(?:Q|Question) ?\d*\s?[:.)–-](?:\*\*)?\s+(.{3,200})")
_NUMBER = r"\d{1,3}(?:er)?(?:[.-]\d{1,3})*"
_DIVISION = (
    r"(?i:(partie|part|titre|annexe?|appendix)|(chapitre|chapter)|(section)|article|art\.|§)"
)
_NAMED = re.compile(rf"{_DIVISION}\s*({_NUMBER}|[IVX]+|[A-Z]|premier)\b[\s.:)–—-]*")
_NUMBERED = re.compile(r"(\d{1,2}(?:\.\d{1,2})*|[IVX]{1,4}(?=[.)]))[.)]?\s+(?:[–—-]\s+)?")
_UNIT = re.compile(r"(?:EUR|USD|GBP|CHF|CAD|TTC|HT|[KMGT][Bo]|[AVWL]|k?Wh?)\b(?! [a-z]{3})|EUR|USD")
_RUN_IN = re.compile(r"(.{2,60}?)(?:\.|\s?:|\s[–—-])\s+(\S.*)")
_AMOUNT = re.compile(r"[$€£%|\t]|\d\s?(?:EUR|USD|GBP|CHF)|:\s*\S*\d|\.{4}")
_CLOSED = tuple(".!?:;»”)")
_LONGEST = 90
# Lower is wider. Marked headings take 1 to 6.
_TITLE, _PART, _CAPITALS, _ARTICLE, _PLAIN, _ASKED = 0, 10, 14, 20, 30, 40


@dataclass(frozen=True)
class Heading:
    level: int
    text: str


def outline(lines: Sequence[str]) -> Iterator[tuple[int, Heading | str]]:
    """Each heading and each line of text, with the position of its line."""
    fenced = _fenced(lines)
    marked = any(not fenced[n] and _ATX.fullmatch(line) for n, line in enumerate(lines))
    padded = ["", *(line.strip() for line in lines), "", ""]
    opening, underlined, after_heading = True, False, False
    for n, raw in enumerate(lines):
        before, line, after, later = padded[n : n + 4]
        if underlined:
            underlined = False
            continue
        if fenced[n] or not line:
            yield n, raw
            continue
        heading, rest = None, ""
        fresh = not before or after_heading or before.endswith(_CLOSED)
        if found := _ATX.fullmatch(raw):
            heading = Heading(len(found[1]), found[2].rstrip("# \t") or found[2])
        elif fresh and _UNDERLINE.fullmatch(after) and _is_short(line) and line[0] not in "-|":
            heading, underlined = Heading(1 if after[0] == "=" else 2, line), True
        elif found := _QUESTION.fullmatch(line):
            question, mark, rest = found[1].partition("?")
            heading = Heading(_ASKED, question + mark)
        elif fresh and (found := _BOLD.fullmatch(line)) and not _AMOUNT.search(line):
            heading = Heading(_ASKED if "?" in line else _PLAIN, found[2])
        elif not marked:
            heading, rest = _numbered(line, before, after or later, fresh)
            heading = heading or _unmarked(line, before, after, later, fresh, opening)
        if heading and len(heading.text) > 200:
            heading, rest = None, ""
        yield n, heading or raw
        if rest := rest.strip("* "):
            yield n, rest
        opening, after_heading = False, heading is not None


def without_number(heading: str) -> str:
    found = _NAMED.match(heading) or _NUMBERED.match(heading)
    return heading[found.end() :] or heading if found else heading


def _fenced(lines: Sequence[str]) -> list[bool]:
    inside, found = False, []
    for line in lines:
        fence = line.lstrip().startswith(("```", "~~~"))
        found.append(inside or fence)
        inside ^= fence
    return found


def _is_short(line: str) -> bool:
    return len(line) <= _LONGEST and not line.endswith((".", ",", ";")) and not _AMOUNT.search(line)


def _numbered(line: str, before: str, after: str, fresh: bool) -> tuple[Heading | None, str]:
    named = _NAMED.match(line)
    found = named or _NUMBERED.match(line)
    if not found:
        return None, ""
    number, name = found[4] if named else found[1], line[found.end() :]
    depth = number.count(".")
    if name and (not name[0].isupper() or (not named and _UNIT.match(name))):
        return None, ""
    if not named and not depth and any(_in_list(number, other) for other in (before, after)):
        return None, ""
    wide = next((n for n in range(3) if named and named[n + 1] and not depth), None)
    level = _ARTICLE + depth if wide is None else _PART + wide
    if not named and not number[0].isdigit():
        level = _PART + 3
    if _is_short(line) and (named or not after[:1].islower()) and (name or fresh):
        return Heading(level, line), ""
    if not fresh or not (named or depth):
        return None, ""
    if (run_in := _RUN_IN.fullmatch(name)) and len(run_in[1].split()) <= 6:
        return Heading(level, found[0] + run_in[1]), run_in[2]
    if named and len(name.split()) <= 5 and not _AMOUNT.search(name):
        return Heading(level, line.rstrip(".")), ""
    return Heading(level, found[0].rstrip(" .:–—-")), name


def _in_list(number: str, neighbour: str) -> bool:
    other = _NUMBERED.match(neighbour)
    if not (other and other[1].isdigit() and number.isdigit()):
        return False
    return abs(int(other[1]) - int(number)) == 1


def _unmarked(
    line: str, before: str, after: str, later: str, fresh: bool, opening: bool
) -> Heading | None:
    following = after or later
    if not line[0].isupper() or not following or following[0].islower():
        return None
    if line.endswith("?") and fresh and len(line) <= 160 and ". " not in line:
        return Heading(_ASKED, line)
    if not _is_short(line) or line.endswith("!"):
        return None
    capitals = line.isupper() and sum(map(str.isalpha, line)) >= 4
    announces = _NAMED.match(following) or _NUMBERED.match(following) or following.isupper()
    if opening and (not after or (announces and len(line) <= 60)) and (announces or not capitals):
        return Heading(_TITLE, line)
    if capitals:
        return Heading(_CAPITALS, line)
    # A short line stands out from the prose below it, and not from the rest of a list.
    prose = len(following) > 55 or following.endswith((".", "?")) or not (before or after)
    listed = not before and bool(_AMOUNT.search(following) or following[0] in "-*•")
    brief = len(line) <= 50 and len(line.split()) <= 6 and ":" not in line[:-1]
    if fresh and brief and (prose or listed) and not before.endswith(":"):
        return Heading(_PLAIN - (not after and _is_short(following)), line)
    return None
