"""Find the lines of a text that look like a speaker's label, such as "[10:32] Client :"."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from memoire.formats.dialogue.people import is_person
from memoire.formats.markdown import unescaped
from memoire.formats.progress import Check
from memoire.formats.roles import role_of
from memoire.shapes.fields import folded

# Patterns see only the start of a line, which bounds their work.
_HEAD = 600
_OPENING = re.compile(
    r"(?P<indent>\s*+)(?:(?P<heading>#{1,6}+)\s*+|(?P<bullet>[-*•]|\d{1,4}[.)])\s++)?"
    r"(?P<bold>\*\*|__|\*|_)?"
    r"(?:(?P<stamp>[\[(]\d[^\])]{3,40}[\])]"
    r"|(?:\d{1,4}[/.-]\d\d?[/.-]\d{1,4}[,T]?\s?)?\d\d?[:h]\d\d(?::\d\d)?(?:\s?[AaPp][Mm]\b)?Z?)"
    r"\s*+(?:[-–—|]\s)?)?"
)
_COLON = re.compile(r"(?<!\d)[:：](?!//)|[:：](?![\d/])")
_MARKED = re.compile(
    r"""(?: [\[(<{【] (?P<framed>[^\])>}】:]{1,40}?) (?P<time>\s\d[\d:h/\s-]{3,20})? [\])>}】]
            [*_]*+ \s*+ (?:[-–—>]\s)?
          | (?P<word>(?:[^:,;|\t]|:(?=\d)){1,60}?) [*_]*+
            (?: \s[=·/]\s | \s?--?\s | \s?(?:[–—→»›]|[-=]?>++) )
          | (?<=\*\*)(?P<bold>[^*:]{1,40})\*\*\s
    ) \s*+ (?=[^:：])""",
    re.VERBOSE,
)
_BANNER = re.compile(r"(?:[=-]{2,}+|<\|)\s?([^=|]{1,40}?)\s?(?:[=-]{2,}+|\|>)\s*+")
_SAID = re.compile(r"\s(?:said|wrote|(?:a|avez|as|ai)\s(?:dit|écrit))\Z", re.IGNORECASE)
_PIECES = re.compile(r"[()\[\]·]|\s[-–—]\s")
_STAMP = re.compile(r"\d[:h/-]\d")
_CLOCK_ALONE = re.compile(r"[\d:h\s]+(?:[ap]m)?", re.IGNORECASE)
_FENCE = re.compile(r"\s*+(`{3,}+(?!.*`)|~{3,}+)(.*)")
_TITLES = frozenset({"agent", "agente", "conseiller", "conseillere", "client", "cliente"})
_NUMBERED = frozenset({"visitor", "visiteur", "customer", "operator", "operateur"})


@dataclass(frozen=True)
class Label:
    index: int
    style: str
    """How it is written. The speakers of one text share a style; what they quote seldom does."""
    word: str
    role: str | None
    name: str | None
    date: str
    rest: str


def labels_of(
    lines: Iterable[str], roles: Mapping[str, str], check: Check | None, *, marked: bool = False
) -> list[Label]:
    """Those outside code fences. A fence that is never closed hides nothing."""
    found: list[Label] = []
    hidden: list[Label] = []
    fence, known = "", 0
    for index, line in enumerate(lines):
        label = marked_label_of(line, roles, index) if marked else None
        label = label or label_of(line, roles, index)
        known += bool(label and label.role and not fence)
        if check:
            check(index, known)
        if label:
            (hidden if fence else found).append(label)
        mark = _FENCE.match(label.rest if label and not fence else line)
        if mark and not fence:
            fence = mark[1]
        elif fence and line.rstrip().endswith(fence):
            fence, hidden = "", []
    return found + hidden


def marked_label_of(line: str, roles: Mapping[str, str] = {}, index: int = 0) -> Label | None:
    """A label that brackets or a sign set apart, with no colon: "[User] Hi", "Client - Salut"."""
    opening = _OPENING.match(line, 0, _HEAD)
    if not opening or opening["heading"] or not (mark := _MARKED.match(line, opening.end(), _HEAD)):
        return None
    word = mark["framed"] or mark["word"] or mark["bold"]
    word += f" ({mark['time']})" if mark["time"] else ""
    label = label_of(f"{opening[0]}{word}: ", roles, index)
    style = "marked aside" if label and label.style == "aside" else "marked"
    return label and replace(label, style=style, rest=line[mark.end() :].strip())


def label_of(line: str, roles: Mapping[str, str] = {}, index: int = 0) -> Label | None:
    banner = _BANNER.fullmatch(line)
    head = f"[{banner[1]}]" if banner else line[:_HEAD]
    opening = _OPENING.match(head)
    if not opening or not head.strip() or head[opening.end() :].startswith((">", '"', "|")):
        return None
    colon = _COLON.search(head, opening.end())
    if not colon and not opening["heading"] and len(line.strip()) > 60:
        return None
    written = head[opening.end() : colon.start() if colon else None].strip()
    rest = line[colon.end() :] if colon and not banner else ""
    with_marks = (opening["bold"] or "") + written
    for mark in ("**", "__", "*", "_"):
        if with_marks.count(mark) == 1 and rest.lstrip().startswith(mark):
            rest = rest.lstrip().removeprefix(mark)
            break
    who, said = _SAID.subn("", written.strip("*_ \u00a0\u202f"))
    pieces = [piece for each in _PIECES.split(who) if (piece := each.strip().strip("*_"))]
    stamps = [piece for piece in pieces if _STAMP.search(piece)]
    speaker = _speaker([piece for piece in pieces if piece not in stamps], roles)
    if not speaker:
        return None
    stamp = (opening["stamp"] or "".join(stamps[-1:])).strip("[]()")
    if opening["heading"]:
        style = opening["heading"]
    elif not colon:
        if not speaker[1] or opening["bullet"] or written.endswith((".", "?", "!", ",", ";")):
            return None
        style = "framed" if stamp or opening["bold"] or written.startswith("[") else "bare"
    elif said or stamp:
        style = "said" if said else "stamped"
    else:
        aside = opening["bullet"] or len(opening["indent"].expandtabs()) > 3
        style = "aside" if aside else "inline"
    date = "" if _CLOCK_ALONE.fullmatch(stamp) else stamp
    return Label(index, style, *speaker, date, rest.strip())


def role_and_name(cell: str, roles: Mapping[str, str]) -> tuple[str, str] | None:
    """From a cell such as "Customer (Jane)" or "Agent - Bob", but not "Agent (private note)"."""
    pieces = [
        piece for each in _PIECES.split(cell[:_HEAD].replace(":", " - ")) if (piece := each.strip())
    ]
    _, role, name = _speaker(pieces, roles) or ("", None, None)
    if role and name and (is_person(name) or "@" in name or name.isdigit()):
        return role, name
    return None


def _speaker(
    pieces: list[str], roles: Mapping[str, str]
) -> tuple[str, str | None, str | None] | None:
    """The word, its role and the name, from "Client", "Client (Alice)" or "Alice (client)"."""
    if not 1 <= len(pieces) <= 2:
        return None
    first, other = pieces[0], pieces[1] if pieces[1:] else None
    if len(first) > 40 or any(sign in first for sign in ",;\t|=?"):
        return None
    if role := role_of(first, roles):
        return first, role, unescaped(other) if other else None if role_of(first) else first
    if not _is_name(first):
        return None
    if other and (role := role_of(other, roles)):
        return other, role, first
    title, _, name = first.partition(" ")
    if (folded(title) in _TITLES and name) or (folded(title) in _NUMBERED and name.isdigit()):
        return title, role_of(title, roles), name
    return first, None, None


def _is_name(text: str) -> bool:
    words = text.split()
    if not 1 <= len(words) <= 3 or not any(map(str.isalpha, words[0])):
        return False
    return len(words) == 1 or not any(word[0].islower() for word in (words[0], words[-1]))
