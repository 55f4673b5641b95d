"""Find, among all that was sent, the sentence that answers a question best."""

import heapq
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memoire.language import detect
from memoire.models.reader.intent import utterances
from memoire.models.reader.matching import Need, Question, read_question, score
from memoire.models.reader.parsing import SHAPES, Parsed, parse
from memoire.models.reader.sources import Said
from memoire.search import fold, lexicon, term, words
from memoire.search.terms import base_form, unaccented

_READ_CLOSELY = 150
"""How many messages are parsed, at most. A quicker pass over the rest picks them."""
_AS_GOOD = 0.07

_CORRECTS = re.compile(
    r"\b(?:actually|in fact|correction|i meant|sorry|oops|my mistake|scratch that|make that|instead"
    r"|no longer|any ?more|now|moved|changed|switched|postponed|rescheduled|new|en fait|finalement"
    r"|pardon|oups|plutot|trompee?|rectifi\w+|erreur|voulais dire|desormais|maintenant|demenage"
    r"|change|deplacee?|decalee?|reportee?|nouveau|nouvel(?:le)?)\b|^non?\b|\bn(?:e |')\w+ plus\b"
)
_BARE_CORRECTION = re.compile(
    r"\W*(?:(?:actually|sorry|oops|no|wait|correction|en fait|non|pardon|oups|finalement)\W+)+"
    r"(?:it\b|that\b|i prefer|je prefere|make (?:it|that)|i meant?\b|c'|ce sera|plutot|je voulais dire|\w+\W*$)"
)
_BY_ORDER = re.compile(
    r"\b(?:(?:say|said|tell you|told you|dit) (?:(?P<first>first|en premier|au debut)|last|en dernier)"
    r"|i just (?:say|said|tell you|told you)|viens(?: je)? de (?:te |vous )?dire)$"
)
_CONTINUES = re.compile(r"(?:he|she|it|they|his|her|its|their|ils?|elles?|son|sa|ses|c)\b")


class _Candidate(NamedTuple):
    score: float
    position: int
    said: Said
    parsed: Parsed


def find(text: str, said: Sequence[Said], language: str) -> Said | None:
    """The best sentence, with who said it, or None if none answers."""
    if order := _BY_ORDER.search(" ".join(words(text[:300]))):
        mine = [each for each in said if each.role == "user" and not each.echo]
        in_turn = mine if order["first"] else reversed(mine)
        return next((sentence for each in in_turn for sentence in statements(each)), None)
    question = read_question(text, language)
    if not question.needs:
        return None
    candidates: dict[tuple[str, str | None], _Candidate] = {}
    for position in _shortlist(question, said):
        for sentence in statements(said[position]):
            spoken = detect(sentence.text) or detect(said[position].text)
            parsed = parse(sentence.text, spoken, sentence.role)
            if value := score(question, parsed, sentence):
                key = (sentence.text, sentence.speaker)
                # Quoting a fact again doesn't make it newer than its correction.
                if not (sentence.echo and key in candidates):
                    candidates.pop(key, None)
                    candidates[key] = _Candidate(value, position, sentence, parsed)
    if not candidates:
        return None
    top = max(candidate.score for candidate in candidates.values())
    ordered = list(candidates.values())
    best = next(c for c in reversed(ordered) if c.score >= top - _AS_GOOD)
    for later in ordered[ordered.index(best) + 1 :]:
        if later.said.role == "user" and later.score > top - 0.35 and corrects(later.said.text):
            best = later
    return _bare_correction(best, said) or best.said


def corrects(sentence: str) -> bool:
    return bool(_CORRECTS.search(fold(sentence)))


def corrects_the_last(sentence: str) -> bool:
    """True of "Sorry, I meant Thursday", which names no subject of its own."""
    return bool(_BARE_CORRECTION.match(fold(sentence[:200])))


def statements(said: Said) -> Iterator[Said]:
    """Each statement of a message. "His name is Rex." also comes with the sentence before it."""
    previous = None
    for text, intent in utterances(said.text, from_user=said.role == "user" and not said.echo):
        if intent != "statement":
            previous = None
            continue
        if previous and continues(text):
            yield said._replace(text=f"{previous} {text}")
        else:
            yield said._replace(text=text)
            previous = text


def continues(sentence: str) -> bool:
    return bool(_CONTINUES.match(fold(sentence[:10])))


def _bare_correction(best: _Candidate, said: Sequence[Said]) -> Said | None:
    """The correction that came just after the best answer, if it gives the same kind of thing."""
    found = None
    seen = False
    for message in said[best.position : best.position + 8]:
        if message.role != "user" or message.echo or message.speaker != best.said.speaker:
            continue
        for text, intent in utterances(message.text):
            if not seen:
                seen = text in best.said.text
            elif intent == "statement" and text not in best.said.text:
                if not corrects_the_last(text):
                    return found
                if _kinds(parse(text, detect(text))) & _kinds(best.parsed):
                    found = message._replace(text=text)
    return found


def _kinds(sentence: Parsed) -> set[str]:
    kinds = {topic for word in sentence.words for topic in word.member_of}
    return kinds | {"proper" for word in sentence.words if word.proper}


def _shortlist(question: Question, said: Sequence[Said]) -> list[int]:
    """The positions, in order, of the messages whose words give them the best chance."""
    if len(said) <= _READ_CLOSELY // 5:
        return list(range(len(said)))
    bags = [set(words(f"{each.speaker or ''} {each.text}")) for each in said]
    vocabulary = set().union(*bags)
    chances: dict[int, float] = {}
    for need in question.needs:
        holders = _holders(need, said, bags, vocabulary)
        for position in holders:
            # Between two messages that meet as much, the one with the rarer word goes first.
            chances[position] = chances.get(position, 0.0) + need.weight + 0.2 / len(holders)
    best = heapq.nlargest(
        _READ_CLOSELY, chances, key=lambda n: (chances[n], said[n].role != "assistant", n)
    )
    return sorted(best)


def _holders(
    need: Need, said: Sequence[Said], bags: list[set[str]], vocabulary: set[str]
) -> list[int]:
    topics = need.word.names | need.near
    wanted = {
        word
        for word in vocabulary
        # The first letters rule out most words without the cost of stemming them.
        if (base_form(word)[:2] == need.term[:2] and term(word) == need.term)
        or (topics and not topics.isdisjoint(lexicon.meaning(word).evokes))
    }
    phrases = [phrase for phrase in lexicon.phrases_about(topics) if phrase <= vocabulary]
    cues = {max(sorted(phrase), key=len) for phrase in phrases}
    shapes = [SHAPES[topic] for topic in sorted(topics) if topic in SHAPES]
    return [
        position
        for position, bag in enumerate(bags)
        if not wanted.isdisjoint(bag)
        or (not cues.isdisjoint(bag) and any(phrase <= bag for phrase in phrases))
        or any(shape.search(unaccented(said[position].text)) for shape in shapes)
    ]
