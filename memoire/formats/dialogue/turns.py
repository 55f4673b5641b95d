"""Decide which labels of a text open a message, and for which side."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import groupby

from memoire.errors import Note
from memoire.formats.dialogue.labels import Label
from memoire.formats.dialogue.people import (
    HEADINGS,
    OTHER_SIDE,
    is_person,
    side_notes,
    talk_together,
)
from memoire.formats.roles import unknown_roles
from memoire.shapes.fields import folded

_SIDES = set(OTHER_SIDE)
# Speakers in some texts, but in others the start of a line in a message: "Modèle : X200".
_STAFF = frozenset({"support", "admin", "staff", "robot", "technicien"})
_PEOPLE = _STAFF | {"me", "moi", "demandeur"}
_THINGS = frozenset(
    """q a r question answer reponse response prompt model modele contact lead function fonction
    observation developer developpeur""".split()
)
_DOUBTFUL = _PEOPLE | _THINGS
_DATUM = re.compile(r"[\d@]|://|www\.")
GREETING = re.compile(r"(?:hi|hello|hey|bonjour|bonsoir|salut|thanks|merci)\b", re.IGNORECASE)


@dataclass(frozen=True)
class _Candidate:
    """A label that isn't known to speak, and the roles of the known speakers around it."""

    label: Label
    before: str | None
    after: str | None
    announced: bool
    """It is in a list or a quotation, which a line that ends in a colon opens."""

    @property
    def side(self) -> str | None:
        """The side that is missing here, if it stands between two turns of the other."""
        return OTHER_SIDE.get(self.before or "") if self.before == self.after else None


def speakers_of(
    labels: list[Label], lines: list[str], file: str, roles: Mapping[str, str]
) -> tuple[list[Label], list[Note]]:
    """The labels that open a message, with notes on what was inferred and what is in doubt."""
    known = _known(labels, lines, roles)
    bearers = {label.name: label.role for label in known if label.name}
    if bearers:  # "Bob:", after "Agent (Bob):"
        styles = {label.style for label in known}
        labels = [
            replace(x, role=bearers[x.word], name=x.word)
            if not x.role and x.word in bearers and x.style in styles
            else x
            for x in labels
        ]
        known = _known(labels, lines, roles)
    if {label.role for label in known} >= _SIDES:
        added = _by_position(list(_candidates(labels, known, lines)))
    else:
        added = _facing_one_side(labels, known, lines)
    speakers = sorted([*known, *added], key=lambda label: label.index)
    taken = {label.index: label for label in added}
    if strangers := _strangers([taken.get(x.index, x) for x in labels], speakers, lines):
        raise unknown_roles(file, strangers)
    notes = side_notes({x.word: x.role or "" for x in added if x.name == x.word})
    alone = not {label.role for label in speakers} >= _SIDES
    if doubts := [x.label for x in _candidates(labels, speakers, lines) if _in_doubt(x, alone)]:
        first = doubts[0]
        notes.append(Note("text_doubt", count=len(doubts), line=first.index + 1, word=first.word))
    return speakers, notes


def _candidates(
    labels: list[Label], speakers: list[Label], lines: list[str]
) -> Iterator[_Candidate]:
    styles = {label.style for label in speakers}
    passed, announced = 0, False
    for label in labels:
        if passed < len(speakers) and label.index == speakers[passed].index:
            passed, announced = passed + 1, False
            continue
        before = speakers[passed - 1] if passed else None
        above = lines[label.index - 1].rstrip("*_ ") if before else ""
        announced = announced or above.endswith(":")
        if label.style in styles and folded(label.word) not in HEADINGS:
            after = speakers[passed].role if passed < len(speakers) else None
            yield _Candidate(label, before.role if before else None, after, announced)


def _by_position(candidates: list[_Candidate]) -> list[Label]:
    """The further speakers of a text that has both sides, such as the person a bot hands to."""
    sides = defaultdict(set)
    for each in candidates:
        if role := _evident_role(each):
            sides[each.label.word].add(role)
    added = []
    for each in candidates:
        label, found = each.label, sides[each.label.word]
        if len(found) != 1:
            continue
        # Someone who speaks once speaks throughout, but a "Question :" is judged each time.
        again = each.side in found or not (each.announced or _is_value(label.rest))
        if _evident_role(each) or (again and folded(label.word) not in _THINGS):
            added.append(_as(label, *found))
    return added


def _evident_role(each: _Candidate) -> str | None:
    label, word = each.label, folded(each.label.word)
    if each.announced:
        return None
    if word in _PEOPLE and label.role == each.side:
        return label.role
    if _is_value(label.rest):
        return None
    if not label.role:
        return each.side if is_person(label.word) else None
    if word in _STAFF and (_is_speech(label.rest) or not label.rest):
        return label.role
    closes = word in _PEOPLE and not each.after and each.before != label.role
    return label.role if closes or label.role == each.side else None


def _facing_one_side(labels: list[Label], known: list[Label], lines: list[str]) -> list[Label]:
    """The names, as the other side, if nothing but names faces the side that is known."""
    sides = {x.role or "" for x in known if folded(x.word) not in _THINGS} & _SIDES
    if not sides:
        return []
    strangers = set(_strangers(labels, known, lines))
    others = [x for x in _candidates(labels, known, lines) if x.label.word in strangers]
    plain = [x for x in others if not x.announced and (x.side or not _is_value(x.label.rest))]
    names = {x.label.word for x in plain if x.before}
    # Above the dialogue, "Boutique : Lyon" is a header, and "Sarah : Bonjour" a first turn.
    opening = [x.label for x in plain if not x.before][-1:]
    names |= {label.word for label in opening if not names or _is_speech(label.rest)}
    added = [_as(x.label, OTHER_SIDE[min(sides)]) for x in others if x.label.word in names]
    turns = {x.index: None for x in known} | {x.label.index: x.label.word for x in plain}
    if not all(map(is_person, names)) or talk_together(turns[index] for index in sorted(turns)):
        return []
    return added


def _in_doubt(each: _Candidate, alone: bool) -> bool:
    label = each.label
    if each.side or folded(label.word) in _PEOPLE:
        return True
    return not label.role and is_person(label.word) and (alone or _is_speech(label.rest))


def _as(label: Label, role: str) -> Label:
    return label if label.role else replace(label, role=role, name=label.word)


def _is_value(text: str) -> bool:
    """Whether it fills a field of a form: "X200", "0800 12 34", "Paul Martin"."""
    words = text.split(maxsplit=8)
    if not words or GREETING.match(text) or text.endswith(("?", "!", ".")):
        return False
    data = sum(bool(_DATUM.search(word)) for word in words)
    return data * 2 > len(words) or (len(words) > 1 and all(not w[0].islower() for w in words))


def _is_speech(text: str) -> bool:
    said = " " in text or GREETING.match(text) or text.endswith(("?", "!", "."))
    return bool(said) and not _is_value(text)


def _known(labels: list[Label], lines: list[str], roles: Mapping[str, str]) -> list[Label]:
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
        elif label.style not in ("inline", "marked"):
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
    unknown = [x for x in labels if not x.role and folded(x.word) not in HEADINGS]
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
