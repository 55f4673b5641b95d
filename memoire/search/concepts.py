"""Turn a question into concepts: each word with its synonyms, marked if a name or a place."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import pairwise

from memoire.search import fold, lexicon, term, words
from memoire.search.terms import STOP_WORDS, WORD, unaccented

OTHER, PRICE = "=other", "=price"
_LONGEST_QUERY = 4000
_MONEY = re.compile(r"[$€£]|\d\s?(?:eur|usd|gbp|chf|cad|dollar|pound)|\b(?:gratuit|free\b)")
_HOW_MUCH = re.compile(r"\bhow much (?:is|are|for)\b|\b(?:c est|a) combien\b|\bcombien pour\b")
_SMALL_TALK = re.compile(
    r"\b(?:good (?:morning|afternoon|evening|night)|have an? \w+ day|thank you|see you(?: \w+)?"
    r"|how are you(?: \w+)?|bonne (?:journee|soiree|nuit)|ca va|allez vous|vas tu|au revoir"
    r"|a (?:bientot|demain)|d accord(?! (?:d[eu]|pre))"
    r"|(?:for|pour) \w+ (?:help|aide|reponse|answer)"
    r"|ok|bye|goodbye|bonsoir|cheers|great|perfect|parfait|super$)\b"
    r"|^(?:what (?:is|s) my name|my name is \w+|quel est mon (?:pre)?nom|(?:comment )?je m appelle"
    r"(?: \w+)?|what time is it|quelle heure est il)$"
)
# Words that frame a question. A document that answers it need not have them.
_FRAMING = """many long often happen happens allowed allow permitted possible entitled rule rules
        policy document information details company someone way work works come bring put
        make new one first next soon per may able available offer provide apply include back
        case far top
        droit autorise permis regle regles politique passe arrive entreprise moyen temps faut dois
        doit puis peuvent mettre amener apporter venir obtenir cas existe propose fonctionne marche
        concernant sujet meme sinon apres avant pendant chaque""".split()
_LOCATED = re.compile(r"\b(?:[àÀ]|[Ii]n) ([A-ZÉÎ][a-zà-ÿ]{2,})\b(?! [A-Z])")
_PLACES = frozenset({"city", "country"})
_BEFORE_PLACE = frozenset({"a", "au", "aux", "en", "in", "at", "to"})


@dataclass(frozen=True)
class Concept:
    term: str
    synonyms: frozenset[str] = frozenset()
    """Its meanings in synonyms.txt."""
    topics: frozenset[str] = frozenset()
    """Its topics in the lexicon, which are looser."""
    light: bool = False
    name: bool = False
    """Written as the name of something: "Berlin", "Premium", "X200"."""
    place: bool = False
    """A known place, or a word that stands where one would."""
    root: str = ""


def concepts(query: str) -> list[Concept]:
    written = WORD.findall(unaccented(query[:_LONGEST_QUERY]))
    text = _SMALL_TALK.sub(" ", " ".join(written).lower())
    found = text.split()
    names = names_in(query[:_LONGEST_QUERY])
    known: dict[str, Concept] = {}
    places = dict(_places(found))
    expressions = [each for each in _expressions(found) if each[1] > 1]
    inside = {n for start, length, _ in expressions for n in range(start, start + length)}
    for start, length, meanings in expressions:
        key = " ".join(found[start : start + length])
        hollow = all(w in STOP_WORDS or _is_light(w) for w in found[start : start + length])
        known[key] = Concept(key, meanings, light=hollow and key.startswith(("how", "combien")))
    for n, word in enumerate(found):
        if word in STOP_WORDS or (n + 1 in places and lexicon.phrase_at(found, n, None)[0] > 1):
            continue
        stem, sense = term(word), lexicon.meaning(word)
        synonyms = _synonyms().get((root(word),), frozenset())
        light = n in inside or (_is_light(word) and stem not in names)
        unheard_of = word.isalpha() and not (sense.evokes or synonyms or light)
        located = n > 0 and found[n - 1] in _BEFORE_PLACE
        place = n in places or (
            located and (stem in names or (unheard_of and n == len(found) - 1 and n > 2))
        )
        name = n in places or stem in names
        topics = frozenset() if light or name else sense.names
        meanings = frozenset() if n in inside else synonyms
        known.setdefault(stem, Concept(stem, meanings, topics, light, name, place, root(word)))
    if _HOW_MUCH.search(text):
        known[PRICE] = Concept(PRICE, frozenset({PRICE}), light=True)
    return list(known.values())


def root(word: str) -> str:
    """A folded word's term, lengthened where little is left: "garantie" is not "garer"."""
    stem = term(word)
    return word[: len(stem) + 2] if len(stem) <= 4 and len(word) - len(stem) >= 4 else stem


def meanings_in(text: str) -> list[str]:
    """The meanings of a text's words and expressions, once for each use."""
    found = [meaning for _, _, meanings in _expressions(words(text)) for meaning in meanings]
    return [*found, PRICE] if _MONEY.search(fold(text)) else found


def places_in(text: str) -> set[str]:
    """The terms of known places, and of unknown names that stand where a place would."""
    unknown = (fold(name) for name in _LOCATED.findall(text))
    found = {term(name) for name in unknown if not lexicon.meaning(name).evokes}
    return found | {place for _, place in _places(words(text))}


def names_in(text: str) -> set[str]:
    """The terms of words that have a capital inside a sentence, or mix letters and digits."""
    text = unaccented(text)
    found = list(WORD.finditer(text))
    capitals = [
        match[0]
        for before, match in pairwise(found)
        if match[0].istitle() and not text[before.end() : match.start()].strip(" \u00a0',-")
    ]
    # Where Every Word Has A Capital, none is a name.
    if len(capitals) > 2 and not any(m[0].islower() and len(m[0]) > 3 for m in found):
        capitals = capitals if any(m[0].islower() for m in found) else []
    codes = [m[0] for m in found if m[0][0].isalpha() and m[0][-1].isdigit()]
    return {term(word) for word in map(str.lower, capitals + codes) if word not in STOP_WORDS}


def _is_light(word: str) -> bool:
    topics = lexicon.topics()
    kinds = {topics[name].kind for name in lexicon.meaning(word).names}
    return "light" in kinds or term(word) in _framing()


def _places(found: Sequence[str]) -> Iterator[tuple[int, str]]:
    """The position and term of each place. "New York" goes by its last word."""
    for n in range(len(found)):
        length, sense = lexicon.phrase_at(found, n, None)
        if sense.member_of & _PLACES:
            yield n + length - 1, term(found[n + length - 1])


def _expressions(found: Sequence[str]) -> Iterator[tuple[int, int, frozenset[str]]]:
    """The start, length and meanings of each word or expression of synonyms.txt."""
    table, stems = _synonyms(), tuple(map(root, found))
    start = 0
    while start < len(stems):
        for length in range(min(3, len(stems) - start), 0, -1):
            meanings = table.get(stems[start : start + length])
            if meanings and (length > 1 or found[start] not in STOP_WORDS):
                yield start, length, meanings
                break
        start += length


@cache
def _synonyms() -> dict[tuple[str, ...], frozenset[str]]:
    table = defaultdict(set)
    text = (files("memoire.search") / "synonyms.txt").read_text(encoding="utf-8")
    for entries in (line.split() for line in text.splitlines() if not line.startswith("#")):
        for entry in entries:
            table[tuple(map(root, entry.split("_")))].add("=" + entries[0])
    return {stems: frozenset(meanings) for stems, meanings in table.items()}


@cache
def _framing() -> frozenset[str]:
    return frozenset(map(term, _FRAMING))
