"""Parse a question: the words to look for, whom it is about, and the kind of answer."""

import re
from dataclasses import dataclass

from memoire.reader.parsing import ASSISTANT, USER, Parsed, Word, being, parse
from memoire.search import lexicon, words
from memoire.text.caching import cached

TYPE_WEIGHT = 0.5
_LIGHT = 0.2
_WEIGHTS = {"attribute": 1.5, "being": 1.0, "type": TYPE_WEIGHT, "light": _LIGHT}
_VERB = 0.6
ASKS_WHICH = frozenset("what which quel quelle quels quelles".split())
PERSONAL = frozenset({"name", "age"})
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
_OPEN_QUESTION = re.compile(r"\b(?:wh\w+|how|quel\w*|qu[ei]|quoi|ou|quand|com(?:ment|bien))\b")


@dataclass(frozen=True)
class Need:
    word: Word
    weight: float
    near: frozenset[str]

    @property
    def light(self) -> bool:
        return self.weight <= _LIGHT


@dataclass(frozen=True, eq=False)
class Question:
    needs: list[Need]
    about: str | None
    """USER, ASSISTANT, or a topic such as sister. None for a question about a thing."""
    expects: str | None
    open: bool
    """False when yes or no would answer it."""
    parsed: Parsed


@cached(longest=2000, held=64)
def read_question(text: str, language: str | None) -> Question:
    joined = " ".join(words(text[:1000]))
    if plainly := next((plain for form, plain in _IDIOMS if form.search(joined)), None):
        return read_question(plainly, "en")
    parsed = parse(text, language)
    meant = [w for w in parsed.words if "asking" not in w.names] or parsed.words
    needs: dict[frozenset[str] | str, Need] = {}
    for word in meant:
        kinds = {lexicon.topics()[topic].kind for topic in word.names}
        plain = 1.0 if word.noun or word.proper or (word.member_of and not word.names) else _VERB
        weight = max((_WEIGHTS.get(kind, plain) for kind in kinds), default=plain)
        near = frozenset(n for topic in word.names for n in lexicon.topics()[topic].near)
        # "What job do I do for a living?" needs one thing, not two.
        needs.setdefault(word.names or word.text, Need(word, weight, near))
    beings = [b for word in meant if word.before not in ASKS_WHICH and (b := being(word))]
    about = beings[-1] if beings else None
    if about is None and not any(word.proper and not word.evokes for word in meant):
        yours = meant and all(word.owner == ASSISTANT for word in meant)
        about = USER if USER in parsed.people and not yours else None
        if yours and PERSONAL & meant[0].names:
            about = ASSISTANT
    expects = next((kind for kind, form in _EXPECTED.items() if form.search(joined)), None)
    return Question(
        list(needs.values())[:30], about, expects, bool(_OPEN_QUESTION.search(joined)), parsed
    )
