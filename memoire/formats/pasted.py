"""Read a dialogue from plain text or Markdown, in which a label opens each message."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import groupby

from memoire.errors import Note
from memoire.formats.conversation import Conversation, FileError
from memoire.formats.dates import read_dates
from memoire.formats.labels import Label, labels_of
from memoire.formats.markdown import unescaped, unquoted
from memoire.formats.roles import folded, unknown_roles
from memoire.messages import Message

_SIDES = {"user", "assistant"}
# Speakers in some texts, but in others the start of a line in a message: "Modèle : X200".
_DOUBTFUL = frozenset(
    """q a r question answer reponse response prompt model modele contact support admin lead me moi
    staff robot demandeur technicien function fonction observation developer developpeur""".split()
)
_NEVER_SPEAKERS = frozenset(
    """note notes nb ps remarque attention important warning tip astuce conseil example exemple date
    subject objet sujet title titre source sources ref reference error erreur total summary resume
    conclusion status statut ticket email tel url link lien""".split()
)
_RULE = re.compile(r"\s*(?:-{3,}|\*{3,}|_{3,}|={3,})\s*")
_TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]*+m")
_WRAPPED = re.compile(r"\s*+```\w*+\n((?:(?!```).)*+)```\s*+", re.DOTALL)


def read(text: str, file: str, roles: Mapping[str, str] = {}) -> list[Conversation]:
    text = _TERMINAL_COLOUR.sub("", text)
    wrapped = _WRAPPED.fullmatch(text)
    lines = (wrapped[1] if wrapped else text).split("\n")
    labels = _in_one_style(labels_of(lines, roles))
    speakers = _speakers(labels, lines, roles)
    if strangers := _strangers(labels, speakers, lines):
        raise unknown_roles(file, strangers)
    if not speakers:
        raise FileError("text_no_speaker", file=file)
    above = [line for line in lines[: speakers[0].index] if any(map(str.isalnum, line))]
    dates, undated = read_dates({each.index + 1: each.date for each in speakers if each.date})
    notes = list(undated.values())[:1]
    if any(note.code == "dates_ambiguous" for note in undated.values()):
        dates = {}
    if above[1:]:
        notes.append(Note("text_above", count=len(above) - 1))
    ends = [each.index for each in speakers[1:]] + [len(lines)]
    messages = [
        Message(each.role or "", _text(each, lines, end), each.name, dates.get(each.index + 1))
        for each, end in zip(speakers, ends, strict=True)
    ]
    title = unescaped(above[0].strip().lstrip("#").strip())[:200] if above else ""
    return [Conversation(title, messages, notes=notes)]


def _in_one_style(labels: list[Label]) -> list[Label]:
    """Those in the first style that both sides use: any other is quoted within a message."""
    styles = defaultdict(list)
    for label in labels:
        if label.role:
            styles[label.style].append(label.role)
    both = [style for style, roles in styles.items() if set(roles) >= _SIDES]
    if both[:2] == ["inline", "stamped"] and len(styles["inline"]) == 2:
        both.pop(0)  # a transcript that opens by naming its two parties
    if both:
        return [label for label in labels if label.style == both[0]]
    return [
        label
        for label in labels
        if label.style != "bare" and (label.style != "#" or label.index or label is labels[-1])
    ]


def _speakers(labels: list[Label], lines: list[str], roles: Mapping[str, str]) -> list[Label]:
    doubtful = _DOUBTFUL - set(map(folded, roles))
    sure = {label.role for label in labels if folded(label.word) not in doubtful}
    speakers: list[Label] = []
    for label in labels:
        if not label.role:
            continue
        unsure = folded(label.word) in doubtful
        if not speakers or label.style in ("said", "stamped"):
            speaks = True
        elif label.role in _SIDES:
            speaks = not unsure or label.role not in sure
        elif label.style != "inline":
            speaks = not unsure
        elif label.role == "system":  # and not "Système : Windows 11", under a complaint
            speaks = not unsure and not lines[label.index - 1].strip()
        else:
            speaks = not unsure and speakers[-1].role != "user"
        if speaks:
            speakers.append(label)
    return speakers


def _strangers(labels: list[Label], speakers: list[Label], lines: list[str]) -> list[str]:
    """The unknown words that take turns as speakers do, unlike a "Note:" within a message."""
    known = {label.index for label in speakers}
    unknown = [x for x in labels if not x.role and folded(x.word) not in _NEVER_SPEAKERS]
    turns = sorted([*speakers, *unknown], key=lambda label: label.index)
    who = ((x.role or "") if x.index in known else x.word for x in turns)
    order = [word for word, _ in groupby(who)]
    counts = Counter(order)
    roles = {label.role for label in speakers}
    words = [word for word in counts if word not in roles]
    if roles >= _SIDES:
        # A third speaker is one whom the same side keeps answering, or who has a time.
        trios = zip(order, order[1:], order[2:], strict=False)
        answered = Counter(word for before, word, after in trios if before == after in _SIDES)
        timed = {label.word for label in unknown if label.style in ("said", "stamped")}
        return [word for word in words if answered[word] > 1 or word in timed]
    spoken = {label.word for label in unknown if not label.style.startswith("#")}
    if any(counts[word] > 1 for word in counts) or (speakers and spoken):
        styles = {label.style for label in turns if label.role or counts[label.word] > 1}
        spoken |= {label.word for label in unknown if label.style in styles}
        return [word for word in words if word in spoken]
    short = len(spoken) == 2 and sum(bool(line.strip()) for line in lines) <= 6
    return words if short else []


def _text(label: Label, lines: list[str], end: int) -> str:
    body = [label.rest, *lines[label.index + 1 : end]]
    while body and (not body[-1].strip() or (len(body) > 1 and _RULE.fullmatch(body[-1]))):
        body.pop()
    text = "\n".join(body).strip()
    return text if label.rest else unquoted(text)
