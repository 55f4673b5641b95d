"""Parse a sentence into words, each with its topics and its owner ("my", "my sister's")."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field

from memoire.reader.spelling import respelled
from memoire.search import lexicon
from memoire.search.shapes import NAME, SHAPES
from memoire.search.terms import STOP_WORDS, WORD, term
from memoire.text.caching import cached

USER, ASSISTANT, SOMEONE = "user", "assistant", "someone"
_LONGEST = 2000

_I = frozenset("i we je j nous moi me m us myself".split())
_MY = frozenset("my our mine mon ma mes notre nos".split())
_YOU = frozenset("you tu vous toi te your ton ta tes votre vos".split())
_THIRD = frozenset("he she they his her their il elle ils elles".split())
_OF = frozenset("of de du des d".split())
_DETERMINERS = _MY | frozenset(
    """your his her their the a an this that what which many much ton ta tes votre vos son sa ses
    le la l les un une des du ce cet cette quel quelle quels quelles de d of""".split()
)
_THE = _MY | frozenset("the your le la l du votre".split())
_STRESS = frozenset("really very absolutely always also just vraiment tres toujours aussi".split())
_FRENCH_ONLY_STOPS = frozenset("car son ton or ete".split())

_WITHOUT_FIGURES = ("name", "possible_name", "age", "job", "travel", "email", "time")
_DESCRIBES = re.compile(r".{3}(?:(?<!m)ed|ing|ous|ful|ble)$")
_DIGIT = re.compile(r"\d")
_GREETED = re.compile(
    rf"^(?i:hello|hi|welcome|(?:nice|pleased|good) to meet you|bonjour|bonsoir|salut|bienvenue"
    rf"|enchantee?),? {NAME}\b"
)


@dataclass(slots=True)
class Word:
    """A word that carries meaning, or an expression such as "for a living"."""

    text: str
    names: frozenset[str]
    member_of: frozenset[str]
    owner: str | None
    """Whom the clause is about so far: USER, ASSISTANT, SOMEONE, or a topic such as sister."""
    direct: bool
    """Said of the owner themselves: "name" in "my name", but not in "my project's name"."""
    proper: bool
    noun: bool
    before: str
    group: int
    """The same for the words of one noun phrase."""
    owned: bool
    """Whether that noun phrase opens on "my"."""
    term: str = field(init=False)
    evokes: frozenset[str] = field(init=False)

    def __post_init__(self) -> None:
        self.term, self.evokes = term(self.text), self.names | self.member_of

    def of_kind(self, kind: str) -> list[str]:
        return sorted(t for t in self.names if lexicon.topics()[t].kind == kind)


@dataclass(frozen=True)
class Parsed:
    words: list[Word]
    tokens: list[str]
    """Every word, folded, the small ones too."""
    people: frozenset[str]
    """Which of USER and ASSISTANT it mentions."""

    def evokes(self, *topics: str) -> bool:
        return any(not word.evokes.isdisjoint(topics) for word in self.words)


@cached(longest=300, held=2000)  # each turn reads the same sentences again
def parse(sentence: str, language: str | None, role: str = "user") -> Parsed:
    text = respelled(sentence[:_LONGEST])
    found = [m for m in WORD.finditer(text) if m[0] not in _STRESS]
    tokens = [match[0].lower() for match in found]
    shapes = _shapes(text, [match.start() for match in found], role)
    # "I" is whoever speaks. A system prompt says "you" to the assistant, as the user does.
    i, you = (ASSISTANT, USER) if role == "assistant" else (USER, ASSISTANT)
    shouting = text.isupper()
    words: list[Word] = []
    people = set()
    owner: str | None = None
    direct = noun = owned = False
    group = 0
    position = 0
    while position < len(tokens):
        size, meaning = lexicon.phrase_at(tokens, position, language)
        span, before = tokens[position : position + size], tokens[position - 1] if position else ""
        for token in span:
            if token in _I or token in _MY or (token == "on" and language == "fr"):
                people.add(i)
                # In "my sister calls me", the clause is still about her.
                if owner is None or token not in ("me", "m", "us") or size > 1:
                    owner, direct = i, True
            elif token in _YOU:
                people.add(you)
                if owner != i or role == "assistant":
                    owner, direct = you, True
            elif token in ("user", "utilisateur", "utilisatrice"):
                people.add(USER)
                owner, direct = USER, True
            elif token in _THIRD and owner in (USER, ASSISTANT):
                owner = next((b for w in reversed(words) if (b := being(w))), owner)

        token, spelling = tokens[position], found[position][0]
        shaped = frozenset(t for n in range(size) for t in shapes.get(position + n, ()))
        small = token in STOP_WORDS or (language == "fr" and token in _FRENCH_ONLY_STOPS)
        if not may_be_name(token):
            shaped -= {"possible_name"}
        if "name" in shaped and size == 1:
            small, meaning = False, meaning if meaning.member_of else lexicon.UNKNOWN  # "I'm Will"
        if size == 1 and small and not (language == "fr" and token in ("the", "ete")):
            noun = token in _DETERMINERS or (token == "s" and noun)
            if token not in _OF:
                group, owned = group + 1, token in _MY
        elif "chatter" in meaning.names:
            if words and words[-1].group == group and not words[-1].of_kind("light"):
                group, noun, owned = group + 1, False, False
        else:
            capital = spelling[0].isupper() and not shouting and not small
            proper = (
                capital and (position > 0 or not meaning.evokes) and "date" not in meaning.evokes
            )
            if (
                "name" in shaped
                and (size > 1 or before in ("m", "am", "suis"))
                and meaning.evokes & {"nationality", "job", "diet", "language"}
            ):
                shaped -= {"name"}
            member_of = meaning.member_of | shaped
            if before in _THE:  # "my dentist" tells nobody's job
                member_of = member_of - {"job"} | {"trade"} if "job" in member_of else member_of
            if meaning.evokes and "job" in shaped - meaning.member_of:
                member_of -= {"job"}
            word = Word(
                "_".join(span),
                meaning.names,
                member_of,
                owner,
                direct,
                proper and (position > 0 or "name" in shaped or _acts(tokens, language)),
                noun,
                before,
                group,
                owned,
            )
            if someone := being(word) or (
                SOMEONE if word.proper and not position and not shaped else None
            ):
                _hand_over(words, tokens, position, someone)
                word.owner = owner = someone
                direct = True
            elif shaped & {"name", "possible_name"} and owner in (None, i, USER):
                word.owner, word.direct = owner or USER, True
                people.add(owner or USER)
            elif noun and not word.of_kind("light") and not word.evokes & {"name", "age"}:
                direct = direct and (word.proper or owner not in (USER, ASSISTANT))
                if before in _MY and owner in (USER, ASSISTANT):
                    _hand_over(words, tokens, position, None)
            if "name" in word.names and (before in ("i", "we", "j", "the", "le") and size == 1):
                word.direct = False  # "I called a taxi", "the name of the file"
            if words and not words[-1].evokes and word.of_kind("attribute"):
                word.group, word.owned = -position, False  # "my penfriend | lives"
            words.append(word)
        position += size
    return Parsed(words, tokens, frozenset(people))


def may_be_name(word: str) -> bool:
    """False of a common word, and of one that ends as an adjective does."""
    word = word.lower()
    return not (word in STOP_WORDS or lexicon.meaning(word).evokes or _DESCRIBES.search(word))


def being(word: Word) -> str | None:
    """The person or animal that the word stands for, as its narrowest topic."""
    if named := word.of_kind("being"):
        return named[0]
    kinds = sorted(t for t in word.member_of if lexicon.topics()[t].kind == "being")
    if word.proper or not kinds:
        return None
    return next((kind for kind in kinds if kind != "pet"), "pet")


def _acts(tokens: list[str], language: str | None) -> bool:
    """Whether the first word, capitalized like any first word, reads as somebody's name."""
    if len(tokens) < 3:
        return False
    verb = tokens[1]
    known = bool(lexicon.meaning(verb, language).names)
    return verb in ("is", "est", "a", "has", "s") or (
        known and (language == "fr" or verb[-1] == "s")
    )


def _hand_over(words: list[Word], tokens: list[str], position: int, owner: str | None) -> None:
    """In "le nom de mon chien", the name turns out to be the dog's."""
    if words and words[-1].noun and not _OF.isdisjoint(tokens[max(0, position - 2) : position]):
        words[-1].direct = owner is not None
        words[-1].owner = owner or words[-1].owner


def _shapes(text: str, starts: list[int], role: str) -> dict[int, set[str]]:
    """The topics that words have by their form, such as a price or an age, by position."""
    shapes: dict[int, set[str]] = {}
    figures = bool(_DIGIT.search(text))
    patterns = [p for p in SHAPES.items() if figures or p[0] in _WITHOUT_FIGURES]
    if role == "assistant":
        patterns.append(("name", _GREETED))
    for topic, pattern in patterns:
        for match in pattern.finditer(text):
            start = match.start(match.lastgroup or 0)
            shapes.setdefault(bisect_left(starts, start), set()).add(topic)
    for position, start in enumerate(starts if figures else ()):
        if text[start].isdigit():
            shapes.setdefault(position, set()).add("number")
    return shapes
