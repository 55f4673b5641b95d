"""Find, among all that was sent, the sentence that answers a question best."""

import heapq
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from memoire.reader.intent import utterances
from memoire.reader.matching import score
from memoire.reader.names import asks_own_name, introduction
from memoire.reader.parsing import Parsed, being, parse
from memoire.reader.question import Need, Question, read_question
from memoire.reader.sources import Said
from memoire.reader.speakers import with_speakers
from memoire.reader.spelling import respelled
from memoire.search import fold, lexicon, term, words
from memoire.search.shapes import SHAPES
from memoire.search.terms import base_form
from memoire.text.caching import cached, cached_if_short
from memoire.text.language import detect

_READ_CLOSELY = 150
"""How many messages are parsed, at most. A quicker pass over the rest picks them."""
_AS_GOOD = 0.07
_LONGEST_CACHED = 2000

_CORRECTS = re.compile(
    r"\b(?:actually|in fact|correction|i meant|sorry|oops|my mistake|scratch that|make that|instead"
    r"|no longer|any ?more|now|moved|changed|switched|postponed|rescheduled|new|en fait|finalement"
    r"|pardon|oups|plutot|trompee?|rectifi\w+|erreur|voulais dire|desormais|maintenant|demenage"
    r"|change|deplacee?|decalee?|reportee?|nouveau|nouvel(?:le)?)\b|^non?\b|\bn(?:e |')\w+ plus\b"
)
_BARE_CORRECTION = re.compile(
    r"\W*(?:(?:actually|sorry|oops|no|wait|correction|en fait|non|pardon|oups|finalement)\W+)+"
    r"(?:it\b|that\b|i prefer|je prefere|"
    r"make (?:it|that)|i meant?\b|c'|ce sera|plutot|je voulais dire|\w+\W*$)"
)
_BY_ORDER = re.compile(
    r"\b(?:(?:say|said|tell you|told you|dit) "
    r"(?:(?P<first>first|en premier|au debut)|last|en dernier)"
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
    names = [need.word.text for need in question.needs if need.word.proper and not need.word.evokes]
    said = with_speakers(said, names[:3])
    best = _best(question, said)
    if best is None and (renamed := _by_name(question, said)):
        best = _best(renamed, said)
    if best is None:
        return introduction(said, language) if asks_own_name(question) else None
    return _bare_correction(best, said) or best.said


def _by_name(question: Question, said: Sequence[Said]) -> Question | None:
    """The same question about Oscar, if it is about my son and that is his name."""
    if question.about not in lexicon.topics():
        return None
    naming = _best(read_question(f"What is my {question.about} called?", "en"), said)
    for word in naming.parsed.words if naming else ():
        if word.proper and word.owner == question.about:
            others = [need for need in question.needs if being(need.word) != question.about]
            named = Need(word, 0.5, frozenset())
            return replace(question, needs=[*others, named], about=None) if others else None
    return None


def _best(question: Question, said: Sequence[Said]) -> _Candidate | None:
    candidates: dict[tuple[str, str | None], _Candidate] = {}
    for position in _shortlist(question, said) if question.needs else ():
        for value, sentence, parsed in _answers_in(said[position].text, said[position], question):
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
    return best


# One question is put to one message many times: by each strategy, and to explain each miss.
@cached(_LONGEST_CACHED, held=2048)
def _answers_in(text: str, message: Said, question: Question) -> list[tuple[float, Said, Parsed]]:
    found, usual = list(statements(message)), detect(text)
    parsed = [parse(each.text, detect(each.text) or usual, each.role) for each in found]
    answers = []
    for n, sentence in enumerate(found):
        around = parsed[max(0, n - 1) : n] + parsed[n + 1 : n + 2]
        if value := score(question, parsed[n], sentence, around):
            answers.append((value, sentence, parsed[n]))
    return answers


@cached_if_short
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
    texts, bags = zip(*(_skimmed(each.text, each.speaker) for each in said), strict=True)
    vocabulary = {
        word: (base_form(word)[:2], lexicon.meaning(word).evokes) for word in set().union(*bags)
    }
    chances: dict[int, float] = {}
    for need in question.needs:
        shaped = _shaped(need, texts)
        holders = shaped | _holders(need, bags, vocabulary)
        for position in holders:
            # Between two messages that meet as much, the one with the rarer word goes first.
            gain = need.weight + 0.2 / len(shaped if position in shaped else holders)
            chances[position] = chances.get(position, 0.0) + gain
    best = heapq.nlargest(
        _READ_CLOSELY, chances, key=lambda n: (chances[n], said[n].role != "assistant", n)
    )
    return sorted(best)


@cached(_LONGEST_CACHED, held=1024)
def _skimmed(text: str, speaker: str | None) -> tuple[str, frozenset[str]]:
    text = respelled(text)
    return text, frozenset(words(f"{speaker or ''} {text}"))


def _holders(
    need: Need, bags: Sequence[frozenset[str]], vocabulary: Mapping[str, tuple[str, frozenset[str]]]
) -> set[int]:
    """`vocabulary` gives each word's first letters and its topics."""
    stem, topics = need.word.term, need.word.names | need.near
    wanted = {
        word
        for word, (start, evokes) in vocabulary.items()
        # The first letters rule out most words without the cost of stemming them.
        if (stem.startswith(start) and term(word) == stem) or not topics.isdisjoint(evokes)
    }
    phrases = [phrase for phrase in lexicon.phrases_about(topics) if phrase <= vocabulary.keys()]
    cues = {max(sorted(phrase), key=len) for phrase in phrases}
    return {
        position
        for position, bag in enumerate(bags)
        if not wanted.isdisjoint(bag)
        or (not cues.isdisjoint(bag) and any(phrase <= bag for phrase in phrases))
    }


def _shaped(need: Need, texts: Sequence[str]) -> set[int]:
    """The messages that may meet a need by a form alone, as "I'm 34" does for an age."""
    shapes = [SHAPES[topic] for topic in need.word.names | need.near if topic in SHAPES]
    return {n for shape in shapes for n, text in enumerate(texts) if shape.search(text)}
