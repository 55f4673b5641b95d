"""Everyday words that go together: "prénom" with "je m'appelle", "instrument" with "violin".

The words are in the TOML files of `data/lexicon`, whose README gives the format.
"""

import tomllib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from memoire.search.terms import LONGEST_WORD, base_form, fold

# How to get back to a dictionary form, as ending:replacement. Stems would conflate too much here
# (mari and mars, cat and cater), and stemming the whole lexicon would take a second.
_ENDINGS = {
    "en": "s: es: ies:y ied:y ed:e ed: ing:e ing: ly:",
    "fr": """s: x: e:er e: es:er es: ee:er ees:er ons:er eons:er ez:er ent:er ais:er ait:er ai:er
        erai:er era:er erons:er erais:er nne:n ere:er euse:eur euse:eux rice:eur ive:if""",
}


@dataclass(frozen=True)
class Topic:
    kind: str
    near: frozenset[str]
    """Other topics that may answer a question about this one."""
    within: frozenset[str]
    """The wider topics that it belongs to."""


@dataclass(frozen=True)
class Meaning:
    names: frozenset[str] = frozenset()
    """The topics that the word stands for: "puppy" names dog."""
    member_of: frozenset[str] = frozenset()
    """The topics that it is an example of: "puppy" is a member of pet."""
    evokes: frozenset[str] = frozenset()
    """Both together."""


UNKNOWN = Meaning()


@dataclass(frozen=True)
class _Lexicon:
    topics: dict[str, Topic]
    entries: dict[str, dict[str, Meaning]]  # by language, then by word or phrase
    phrases: dict[str, list[tuple[str, ...]]]  # by first word, longest first


def topics() -> Mapping[str, Topic]:
    return _load().topics


def meaning(word: str, language: str | None = None) -> Meaning:
    """What a folded word means in `language`, or else in either."""
    return _meaning(word, language) if len(word) <= LONGEST_WORD else UNKNOWN


def phrase_at(words: Sequence[str], start: int, language: str | None) -> tuple[int, Meaning]:
    """The longest expression that begins at `start`: how many words it has, and its meaning."""
    following = words[start + 1] if start + 1 < len(words) else None
    for phrase in _load().phrases.get(words[start], ()):
        if phrase[1] == following and tuple(words[start : start + len(phrase)]) == phrase:
            return len(phrase), _merged([e.get("_".join(phrase)) for e in _load().entries.values()])
    return 1, meaning(words[start], language)


def phrases_in(words: Sequence[str]) -> list[Meaning]:
    """The meaning of each expression of several words."""
    openings = _load().phrases
    found = (phrase_at(words, i, None) for i, word in enumerate(words) if word in openings)
    return [sense for length, sense in found if length > 1]


@lru_cache(maxsize=256)
def phrases_about(wanted: frozenset[str]) -> list[frozenset[str]]:
    """The words of each expression that evokes one of these topics."""
    return [
        frozenset(entry.split("_"))
        for entries in _load().entries.values()
        for entry, found in entries.items()
        if "_" in entry and not wanted.isdisjoint(found.evokes)
    ]


@lru_cache(maxsize=50_000)
def _meaning(word: str, language: str | None) -> Meaning:
    if language is None:
        return _merged([_meaning(word, each) for each in _ENDINGS])
    entries = _load().entries[language]
    found = [entries[form] for form in _forms(word, language) if form in entries]
    # "Reading" is a hobby in its own right, and still a form of "read".
    return _merged(found[: 2 if word.endswith("ing") else 1])


def _forms(word: str, language: str) -> Iterator[str]:
    yield word
    if base_form(word) != word:
        yield base_form(word)
    for rule in _ENDINGS[language].split():
        ending, replacement = rule.split(":")
        root = word.removesuffix(ending)
        if root != word and len(root) >= 3:
            yield root + replacement
            if ending in ("ed", "ing") and root[-1] == root[-2]:
                yield root[:-1]


def _merged(meanings: Sequence[Meaning | None]) -> Meaning:
    names = frozenset(topic for each in meanings if each for topic in each.names)
    member_of = frozenset(topic for each in meanings if each for topic in each.member_of)
    return Meaning(names, member_of, names | member_of) if names or member_of else UNKNOWN


@cache
def _load() -> _Lexicon:
    tables: dict[str, Any] = {}
    for file in sorted((files("memoire") / "data" / "lexicon").iterdir(), key=lambda f: f.name):
        if file.name.endswith(".toml"):
            tables |= tomllib.loads(file.read_text(encoding="utf-8"))

    def above(topic: str) -> set[str]:
        parents = tables[topic].get("within", "").split()
        return set(parents).union(*map(above, parents))

    entries: dict[str, dict[str, Meaning]] = {language: {} for language in _ENDINGS}
    for topic, table in tables.items():
        own, wider = frozenset({topic}), frozenset(above(topic))
        senses = (
            (table, Meaning(own, wider, own | wider)),
            (table.get("members", {}), Meaning(frozenset(), own | wider, own | wider)),
        )
        for lists, sense in senses:
            for language, known in entries.items():
                for entry in fold(f"{lists.get(language, '')} {lists.get('both', '')}").split():
                    known[entry] = _merged([known[entry], sense]) if entry in known else sense

    phrases = defaultdict(list)
    for entry in sorted({e for known in entries.values() for e in known if "_" in e}):
        phrases[entry.partition("_")[0]].append(tuple(entry.split("_")))
    return _Lexicon(
        {
            name: Topic(
                table.get("kind", "thing"),
                frozenset(table.get("near", "").split()),
                frozenset(above(name)),
            )
            for name, table in tables.items()
        },
        entries,
        {first: sorted(found, key=len, reverse=True) for first, found in phrases.items()},
    )
