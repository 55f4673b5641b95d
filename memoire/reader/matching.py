"""Score how well one sentence answers one question.

Each meaningful word of the question is a need. A sentence answers when it meets most of the
needs, is about the right person, and holds the kind of thing asked for: a place, a date, a number.
"""

from collections.abc import Sequence

from memoire.reader.parsing import ASSISTANT, USER, Parsed, Word, being
from memoire.reader.question import ASKS_WHICH, PERSONAL, TYPE_WEIGHT, Need, Question
from memoire.reader.sources import Said
from memoire.reader.speakers import is_addressed
from memoire.search import lexicon, words

_ENOUGH = 0.58
_NEAR = 0.7
_NEARBY = 0.5
"""What a need counts for when it is met by the sentence before or after."""
_EXCUSED = 0.35

_LOCATING = frozenset("in at near on under to from by a au aux en dans chez sur sous pres".split())
_UNSURE = frozenset(
    """if might may could should would can try consider often usually si pouvez peux pourriez
    pourrais devriez essayez pensez souvent""".split()
)
_ME = frozenset("me us m moi nous".split())
_PLACES = frozenset({"city", "country"})
_ONE_OF_A_KIND = frozenset({"diet", "job", "city", "age", "name", "day"})


def score(question: Question, sentence: Parsed, said: Said, around: Sequence[Parsed]) -> float:
    """0 when the sentence doesn't answer, and otherwise more for a better answer."""
    labels = words(f"{said.speaker or ''} {said.day or ''}")
    needs = [need for need in question.needs if need.word.text not in labels]
    if not needs:
        return 0.0
    met = [_meets(need, question, sentence) for need in needs]
    met = [
        0.0 if value and need.word.proper and is_addressed(need.word.text, said.text) else value
        for need, value in zip(needs, met, strict=True)
    ]
    pairs = list(zip(needs, met, strict=True))
    if not any(met) or any(not v and _essential(n, question, sentence, said) for n, v in pairs):
        return 0.0
    if any(need.word.member_of & _PLACES for need in needs):
        # In a list by place, the next line is about something else.
        around = [other for other in around if not other.evokes(*_PLACES)]
    coverage = _coverage(pairs, question, around)
    if coverage < _ENOUGH or _contradicts(question, sentence):
        return 0.0
    if not _holds(question.expects, sentence, said):
        return 0.0
    asked, told = {n.word.term for n in question.needs}, {word.term for word in sentence.words}
    if question.open and told <= asked:
        return 0.0
    first_hand = said.role != "assistant" or bool(said.speaker) or question.about == ASSISTANT
    if not (first_hand or said.echo or _assistant_knows(question, sentence, coverage)):
        return 0.0
    # An attribute told again in other words is its latest value, so its wording earns nothing.
    literal = sum(
        n.word.term in told for n in needs if not (n.light or n.word.of_kind("attribute"))
    )
    gives_example = any(value > 1 for value in met)
    return coverage + 0.15 * first_hand + 0.08 * gives_example + 0.1 * literal / len(needs)


def _coverage(
    pairs: list[tuple[Need, float]], question: Question, around: Sequence[Parsed]
) -> float:
    """The share of the question that is met, by weight."""
    weighty = [(need, value) for need, value in pairs if not need.light]
    groups_met = {need.word.group for need, value in weighty if value}
    if weighty and not groups_met:
        return 0.0
    if len(weighty) > 1 and all(not v or (v > 1 and n.weight == TYPE_WEIGHT) for n, v in weighty):
        return 0.0  # any number is "a number": that alone answers nothing
    only_where = all(bool(v) == bool(n.word.member_of & _PLACES) for n, v in weighty)
    if only_where and question.about is None and not all(v for _, v in weighty) and not around:
        return 0.0  # a hotel in Lyon is no meal in Lyon
    if any(n.word.owned and n.word.group not in groups_met for n, _ in weighty):
        return 0.0  # where my penfriend lives is not where I live
    # A word that the lexicon lacks may be a paraphrase. It weighs less once the topic is certain.
    certain = any(
        value >= 1 and (need.word.of_kind("attribute") or (value > 1 and need.weight > TYPE_WEIGHT))
        for need, value in weighty
    )
    reached = total = 0.0
    for need, value in pairs:
        unknown = not (value or need.word.evokes or need.word.proper)
        verb = not need.word.noun and question.expects in ("moment", "number")
        excused = unknown and (certain or verb or need.word.before in ASKS_WHICH)
        weight = _EXCUSED if excused else need.weight
        nearby = not value and not need.word.of_kind("attribute")
        if nearby and any(_meets(need, question, other) for other in around):
            value = _NEARBY
        total += weight
        reached += weight * min(value, 1.0)
    return reached / total


def _meets(need: Need, question: Question, sentence: Parsed) -> float:
    """From 0 to 1, or a little more for an example of what is asked: violin, for instrument."""
    topics = need.word.names
    checks = not question.open and (question.about or not need.word.member_of & _PLACES)
    best = 0.0
    for word in sentence.words:
        if topics & word.member_of:
            value = 1.01
        elif topics & word.names or word.term == need.word.term:
            value = 1.0
        elif need.near & word.evokes:
            value = _NEAR
        elif checks and need.word.member_of & word.member_of & _ONE_OF_A_KIND:
            value = _NEAR  # "Do I live in Paris?" is answered by "I live in Lyon"
        elif word.proper and _could_be(need, word, question):
            value = 0.9
        else:
            continue
        if _rightly_owned(need, word, question, sentence):
            best = max(best, value)
    return best


def _could_be(need: Need, word: Word, question: Question) -> bool:
    """A proper noun that the lexicon lacks may well be the town or the name that is asked for."""
    if need.word.names & {"city", "country", "place"}:
        located = word.before in _LOCATING or word.before in ("de", "d", "of", "le", "is", "est")
        return located and not word.evokes and len(question.needs) > 1
    if need.word.names & {"brand", "breed", "team", "school", "band"}:
        others = [n for n in question.needs if not (n.light or n.word.names & need.word.names)]
        return bool(others) and not word.member_of & {"place", "name"}
    if "name" not in need.word.names or not _about_a_thing(question):
        return False
    if word.before in _LOCATING:  # the name of my company, in "I work at Airbus"
        return question.about == USER and "place" not in word.member_of
    return not word.member_of & {"language", "nationality"} and word.before not in ("of", "de")


def _rightly_owned(need: Need, word: Word, question: Question, sentence: Parsed) -> bool:
    if need.word.proper or being(need.word) or (being(word) and need.word.names & word.evokes):
        return True
    personal = bool(need.word.names & PERSONAL)
    attribute = bool(need.word.of_kind("attribute"))
    if question.about in (USER, ASSISTANT):
        if personal and not _about_a_thing(question):
            return word.owner == question.about and word.direct
        if personal and word.owner == USER and word.direct and word.evokes & PERSONAL:
            return False
        if word.owner in (question.about, None):
            return True
        # I am still there in "I swim with my son on Sundays" and in "my son gave me a guitar".
        involved = sentence.words[0].owner in (USER, ASSISTANT) or _ME.intersection(sentence.tokens)
        return not attribute and bool(involved)
    if question.about is None:
        return not (personal and word.owner == USER and word.direct and _about_a_thing(question))
    if word.owner in (USER, ASSISTANT):
        return not attribute or need.word.owner == USER
    if word.owner is None or word.owner == question.about or not attribute:
        return True
    return word.owner not in lexicon.topics() or _akin(word.owner, question.about)


def _about_a_thing(question: Question) -> bool:
    """Whether a name or an age that it asks for is of something else than the speakers."""
    return any(_is_thing(need) for need in question.needs)


def _is_thing(need: Need) -> bool:
    return not need.light and not need.word.names & PERSONAL and need.weight >= 1


def _akin(one: str, other: str) -> bool:
    return other in lexicon.topics()[one].within or one in lexicon.topics()[other].near


def _essential(need: Need, question: Question, sentence: Parsed, said: Said) -> bool:
    """Whether a sentence that misses this need is about something else, whatever else it has."""
    word = need.word
    if word.proper:  # an unnamed "I" may be the person whom the question names
        telling = sum(not other.light for other in question.needs) > 2
        return bool(word.evokes or said.speaker) or not (sentence.people and telling)
    if need.light:
        return False
    if word.member_of & _PLACES:
        return True
    if word.noun and any(other.word.names & PERSONAL for other in question.needs) and word.evokes:
        return True
    asked_for = word.before in ASKS_WHICH and bool(word.names - {"place"})
    somebody = being(word) or "trade" in word.member_of
    return asked_for or bool(somebody) or bool(word.names & PERSONAL)


def _holds(expected: str | None, sentence: Parsed, said: Said) -> bool:
    if expected == "number":
        return sentence.evokes("number") or any(being(word) for word in sentence.words)
    if expected == "moment":
        return said.day is not None or sentence.evokes("moment", "date", "time", "year", "age")
    if expected == "place":
        located = any(word.proper for word in sentence.words) or _LOCATING & {
            token for token in sentence.tokens if token != "a" or "i" not in sentence.tokens
        }
        return bool(located) or sentence.evokes("place")
    if expected == "person":
        somebody = any(word.proper or being(word) for word in sentence.words)
        return somebody or said.speaker is not None or sentence.evokes("employer", "team", "band")
    return True


def _contradicts(question: Question, sentence: Parsed) -> bool:
    """What I love is neither what I am allergic to, nor the colour of my car."""
    if (
        not question.parsed.evokes("liking")
        or question.parsed.evokes("dislike")
        or not question.open
    ):
        return False
    if sentence.evokes("liking"):
        return False
    return sentence.evokes("dislike", "allergy", "fear", "diet") or question.parsed.evokes("colour")


def _assistant_knows(question: Question, sentence: Parsed, coverage: float) -> bool:
    """An assistant says much in general, which is no fact about the user."""
    if question.about is None:
        return coverage >= 0.75
    specific = sentence.evokes("number") or any(word.proper for word in sentence.words)
    if coverage < 0.8 or _UNSURE.intersection(sentence.tokens):
        return False
    attribute = any(need.word.of_kind("attribute") for need in question.needs)
    if USER in sentence.people:
        return specific or len(sentence.words) < 7
    return specific and not attribute and ASSISTANT not in sentence.people
