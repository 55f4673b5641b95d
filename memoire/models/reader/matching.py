"""How well one sentence answers one question.

Each meaningful word of the question is a need. A sentence answers when it meets most of the
needs, is about the right person, and holds the kind of thing asked for: a place, a date, a number.
"""

import re
from dataclasses import dataclass

from memoire.models.reader.parsing import ASSISTANT, USER, Parsed, Word, being, parse
from memoire.models.reader.sources import Said
from memoire.search import lexicon, term, words

_ENOUGH = 0.58
_NEAR = 0.7
_TYPE = 0.5
_EXCUSED = 0.35
_LIGHT = 0.2
_WEIGHTS = {"attribute": 1.5, "being": 1.0, "type": _TYPE, "light": _LIGHT}
_VERB = 0.6

_EXPECTED = {
    "number": re.compile(r"\bhow (?:many|much|long|far|big)\b|\bcombien\b"),
    "moment": re.compile(r"\b(?:when|quand)\b(?! (?:i|we|je|j) )"),
    "place": re.compile(r"\bwhere\b|^(?:\w+ ){0,3}ou (?!pas|non)|\bou(?: deja)?$"),
    "person": re.compile(r"\bwhom?\b|^(?:\w+ ){0,2}qui\b|\bqui$"),
}
# Questions that mean more than their words, and the plain question that each stands for.
_IDIOMS = [
    (re.compile(form), plain)
    for form, plain in {
        r"\b(?:who am i|who i am|qui suis je|qui je suis|je suis qui)(?: again| deja)?$": (
            "What is my name?"
        ),
        r"\b(?:my (?:current )?(?:city|town)|(?:ma|mon) (?:ville|commune|village)(?: actuel\w*)?)"
        r"(?: again| deja| called)?$|\b(?:city|town) am i in$": "Where do I live?",
        r"^what do i do$|\bqu est ce que je fais$": "What is my job?",
    }.items()
]
_LOCATING = frozenset("in at near on under to from by a au aux en dans chez sur sous pres".split())
_ASKS_WHICH = frozenset("what which quel quelle quels quelles".split())
_UNSURE = frozenset(
    """if might may could should would can try consider often usually si pouvez peux pourriez
    pourrais devriez essayez pensez souvent""".split()
)
_OPEN_QUESTION = re.compile(r"\b(?:wh\w+|how|quel\w*|qu[ei]|quoi|ou|quand|com(?:ment|bien))\b")
_ONE_OF_A_KIND = frozenset({"diet", "job", "city", "age", "name", "day"})
_PERSONAL = frozenset({"name", "age"})


@dataclass(frozen=True)
class Need:
    word: Word
    term: str
    weight: float
    near: frozenset[str]

    @property
    def light(self) -> bool:
        return self.weight <= _LIGHT


@dataclass(frozen=True)
class Question:
    needs: list[Need]
    about: str | None
    """USER, ASSISTANT, or a topic such as sister. None for a question about a thing."""
    expects: str | None
    open: bool
    """False when yes or no would answer it."""
    parsed: Parsed


def read_question(text: str, language: str | None) -> Question:
    joined = " ".join(words(text[:1000]))
    if plainly := next((plain for form, plain in _IDIOMS if form.search(joined)), None):
        return read_question(plainly, "en")
    parsed = parse(text, language)
    meant = [w for w in parsed.words if "asking" not in w.names] or parsed.words
    needs = {}
    for word in meant:
        kinds = {lexicon.topics()[topic].kind for topic in word.names}
        plain = 1.0 if word.noun or word.proper or (word.member_of and not word.names) else _VERB
        weight = max((_WEIGHTS.get(kind, plain) for kind in kinds), default=plain)
        near = frozenset(n for topic in word.names for n in lexicon.topics()[topic].near)
        # "What job do I do for a living?" needs one thing, not two.
        needs.setdefault(word.names or word.text, Need(word, term(word.text), weight, near))
    beings = [b for word in meant if word.before not in _ASKS_WHICH and (b := being(word))]
    about = beings[-1] if beings else None
    if about is None and not any(word.proper and not word.evokes for word in meant):
        yours = meant and all(word.owner == ASSISTANT for word in meant)
        about = USER if USER in parsed.people and not yours else None
        if yours and _PERSONAL & meant[0].names:
            about = ASSISTANT
    expects = next((kind for kind, form in _EXPECTED.items() if form.search(joined)), None)
    return Question(
        list(needs.values())[:30], about, expects, bool(_OPEN_QUESTION.search(joined)), parsed
    )


def score(question: Question, sentence: Parsed, said: Said) -> float:
    """0 when the sentence doesn't answer, and otherwise more for a better answer."""
    labels = words(f"{said.speaker or ''} {said.day or ''}")
    met = [1.0 if n.word.text in labels else _meets(n, question, sentence) for n in question.needs]
    pairs = list(zip(question.needs, met, strict=True))
    if not any(met) or any(not v and _essential(n, question, sentence, said) for n, v in pairs):
        return 0.0
    coverage = _coverage(pairs, question.expects)
    if coverage < _ENOUGH:
        return 0.0
    if not _holds(question.expects, sentence, said) or _contradicts(question, sentence):
        return 0.0
    asked = {need.term for need in question.needs}
    if question.open and all(term(word.text) in asked for word in sentence.words):
        return 0.0
    if (
        said.role == "assistant"
        and not said.echo
        and not _assistant_knows(question, sentence, coverage)
    ):
        return 0.0
    gives_example = any(value > 1 for value in met)
    first_hand = said.role != "assistant" or question.about != USER
    return coverage + 0.08 * gives_example + 0.15 * first_hand


def _coverage(pairs: list[tuple[Need, float]], expects: str | None) -> float:
    """The share of the question that is met, by weight."""
    weighty = [(need, value) for need, value in pairs if not need.light]
    groups_met = {need.word.group for need, value in weighty if value}
    if weighty and not groups_met:
        return 0.0
    if any(n.word.owned and n.word.group not in groups_met for n, _ in weighty):
        return 0.0  # where my penfriend lives is not where I live
    # A word that the lexicon lacks may be a paraphrase. It weighs less once the topic is certain.
    certain = any(
        value >= 1 and (need.word.of_kind("attribute") or (value > 1 and need.weight > _TYPE))
        for need, value in weighty
    )
    reached = total = 0.0
    for need, value in pairs:
        unknown = not (value or need.word.evokes or need.word.proper)
        verb = not need.word.noun and expects in ("moment", "number")
        excused = unknown and (certain or verb or need.word.before in _ASKS_WHICH)
        weight = _EXCUSED if excused else need.weight
        total += weight
        reached += weight * min(value, 1.0)
    return reached / total


def _meets(need: Need, question: Question, sentence: Parsed) -> float:
    """From 0 to 1, or a little more for an example of what is asked: violin, for instrument."""
    topics = need.word.names
    best = 0.0
    for word in sentence.words:
        if topics & word.member_of:
            value = 1.01
        elif topics & word.names or term(word.text) == need.term:
            value = 1.0
        elif need.near & word.evokes:
            value = _NEAR
        elif not question.open and need.word.member_of & word.member_of & _ONE_OF_A_KIND:
            value = _NEAR  # "Do I live in Paris?" is answered by "I live in Lyon"
        elif word.proper and _could_be(need, word, question):
            value = 0.9
        else:
            continue
        if _rightly_owned(need, word, question):
            best = max(best, value)
    return best


def _could_be(need: Need, word: Word, question: Question) -> bool:
    """A proper noun that the lexicon lacks may well be the town or the name that is asked for."""
    if need.word.names & {"city", "country", "place"}:
        located = word.before in _LOCATING or word.before in ("de", "d", "of", "le", "is", "est")
        return located and not word.evokes and len(question.needs) > 1
    if need.word.names & {"brand", "breed", "team", "school", "band"}:
        others = [other for other in question.needs if other is not need and not other.light]
        return bool(others) and not word.member_of & {"place", "name"}
    if "name" not in need.word.names or not _about_a_thing(question):
        return False
    if word.before in _LOCATING:  # the name of my company, in "I work at Airbus"
        return question.about == USER and "place" not in word.member_of
    return not word.member_of & {"language", "nationality"} and word.before not in ("of", "de")


def _rightly_owned(need: Need, word: Word, question: Question) -> bool:
    if need.word.proper or being(need.word) or (being(word) and need.word.names & word.evokes):
        return True
    personal = bool(need.word.names & _PERSONAL)
    attribute = bool(need.word.of_kind("attribute"))
    if question.about in (USER, ASSISTANT):
        if personal and not _about_a_thing(question):
            return word.owner == question.about and word.direct
        if personal and word.owner == USER and word.direct and word.evokes & _PERSONAL:
            return False
        if word.owner in (question.about, None):
            return True
        # "My cat is called Miso" answers "what is my pet called?", and "you" may be anyone.
        return not attribute and (word.owner == ASSISTANT or len(question.needs) > 1)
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
    return not need.light and not need.word.names & _PERSONAL and need.weight >= 1


def _akin(one: str, other: str) -> bool:
    return other in lexicon.topics()[one].within or one in lexicon.topics()[other].near


def _essential(need: Need, question: Question, sentence: Parsed, said: Said) -> bool:
    """Whether a sentence that misses this need is about something else, whatever else it has."""
    word = need.word
    if word.proper:  # an unnamed "I" may be the person whom the question names
        return bool(word.evokes) or said.speaker is not None or not sentence.people
    if need.light:
        return False
    if word.noun and any(other.word.names & _PERSONAL for other in question.needs) and word.evokes:
        return True
    asked_for = word.before in _ASKS_WHICH and bool(word.names - {"place"})
    return asked_for or bool(being(word)) or bool(word.names & _PERSONAL)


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
    if question.about in (None, ASSISTANT):
        return True
    specific = sentence.evokes("number") or any(word.proper for word in sentence.words)
    if coverage < 0.8 or _UNSURE.intersection(sentence.tokens):
        return False
    attribute = any(need.word.of_kind("attribute") for need in question.needs)
    if USER in sentence.people:
        return specific or not _UNSURE.intersection(sentence.tokens) and len(sentence.words) < 7
    return specific and not attribute and ASSISTANT not in sentence.people
