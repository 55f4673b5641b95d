"""Automatic probes: the names, numbers and references that a reply takes from earlier messages.

The probe's question is the user's own message at that turn. It copies nothing from its evidence,
so it doesn't favour a strategy that searches.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from string import punctuation
from typing import NamedTuple

from memoire.lab.probes.numbers import CURRENCIES, numbers_in
from memoire.messages import Message, turn_bounds
from memoire.search import fold, term, words
from memoire.search.terms import STOP_WORDS
from memoire.text.dates import MONTHS

PROBES_PER_VALUE = 3
MOST_ALSO = 20

_NO_NAMES = STOP_WORDS | MONTHS.keys() | CURRENCIES.keys() | frozenset(
    """monday tuesday wednesday thursday friday saturday sunday mondays fridays saturdays sundays
    lundi mardi mercredi jeudi vendredi samedi dimanche ok okay hello hi hey dear thanks thank yes
    please sorry wow oh bonjour bonsoir salut merci oui non cher chere mr mrs ms dr mme madame
    monsieur sir mom mum dad god lol omg btw asap tv id pdf url faq ai ia pc sms gps usb pin api pm
    internet wi fi wifi web email mail english french anglais francais step option day note tip
    etape jour total settings parametres support service team client customer account compte order
    commande ttc ht error info warn warning debug congrats congratulations regards cordialement bon
    bonne best good great happy let american british european canadian german spanish italian
    portuguese chinese japanese""".split()
)  # fmt: skip
# What a small number counts without being a fact to remember.
_NO_UNITS = STOP_WORDS | frozenset(
    """options option choices choix steps etapes ways facons things choses points questions ideas
    idees tips conseils reasons raisons times fois possibilites solutions examples exemples
    minutes minute min seconds secondes business working""".split()
)
_RUN = re.compile(
    r"""[A-ZÀ-ÖØ-ÞĀ-Ž](?<!\w.)[^\W\d_]{1,30}
    (?:(?:[ -]|[ ](?:of[ ]the|das?|del|van|von)[ ])[A-ZÀ-ÖØ-ÞĀ-Ž][^\W\d_]{1,30}){0,8}\b""",
    re.VERBOSE,
)
_LAST_DIGITS = re.compile(r"(?<!\d)\d{4,}$")
_DIGIT = re.compile("[0-9]")
_DIGIT_OR_JOINT = re.compile(r"[0-9._](?:(?<=[0-9])|\w)")
_MID_SENTENCE = re.compile(r"(?:[^\W\d_],? |\d,? |\b(?:Mrs?|Ms|Dr|M)\. |\b[dl]['’])[*_(\"“]{0,3}$")
_COMPOUND = re.compile(r"\w+(?:[-.@/+]\w+)*")
_REFERENCE = re.compile(
    r"""[\w.+-]+@.+\.\w+ | .*[a-z]\.(?:com|org|net|fr|io|uk|eu)(?:/.*)?
    | .+\.(?:pdf|csv|xlsx?|docx?|pptx?|txt|json|ya?ml|toml|xml|html|py|ts|sql|log|zip|png|jpe?g
        |ini|conf|cfg|md|sh|exe)
    | (?-i:[A-Z]+(?:_[A-Z0-9]+)+) | \d+(?:\.\d+){2,} | \d{3,}(?:-\d{3,})+(?<!^\d{4}-\d{4})
    | [a-z]+(?:[-_][a-z]+)?[-_/]?\d[\w./-]* | \d+-?[a-z]+-?\d{3}[\w-]*
    | (?=.*[a-f])(?=.*\d)[\da-f-]{7,}
    """,
    re.IGNORECASE | re.VERBOSE,
)
_UNIT = re.compile(r"[ \u00a0\u202f-]?([€$£%]|[^\W\d_]{1,30})")
_LABEL = re.compile(
    r"""([€$£]|\b(?:eur|usd|gbp|room|chambre|seat|siege|gate|porte|table|size|taille|error|erreur
    |code|version|port|line|ligne|flat|article|platform|quai))\W{0,3}$""",
    re.VERBOSE,
)
_INTRODUCED = re.compile(r"\b(?:name is|called|named|appelle|live in|habite [aà]|vis [aà]) (\w+)")
_PUNCTUATION = punctuation.encode()
_BREAKS = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))  # far faster than str.translate
_WIDE_BREAK = re.compile("[’‘“”«»…—–]")


@dataclass(frozen=True)
class Reuse:
    answer: str
    evidence: int
    """The message that first gave the answer."""
    asked_at: int
    """The user message whose reply reuses it."""
    also: tuple[int, ...]
    """The latest other messages before `asked_at` that hold it: any one of them is enough."""


class _Scan(NamedTuple):
    values: dict[str, str]  # figures and references: how each is written, by key
    keys: set[str]  # those, and the bare number of each
    words: set[str]  # as written
    runs: list[str]  # capitalized words that follow each other
    names: set[str]  # the words that owe their capital to no sentence's start or heading


def reuses(messages: Sequence[Message]) -> list[Reuse]:
    """Each value that a reply could only get from memory, in the order of the turns."""
    scans = [_scan(message.text) for message in messages]
    names = _names(messages, scans)
    spellings = set(names)
    held = [s.keys | {names[word] for word in s.words & spellings} for s in scans]
    holders = defaultdict(list)
    for position, keys in enumerate(held):
        if messages[position].role != "system":
            for key in keys:
                holders[key].append(position)
    held_first = {key: places[0] for key, places in holders.items()}
    prompt = held[0] if messages and messages[0].role == "system" else set()

    found: dict[str, dict[int, str]] = defaultdict(dict)
    for asked_at, end in turn_bounds(messages):
        rest = range(asked_at + 1, end)
        given = held[asked_at].union(*(held[i] for i in rest if messages[i].role == "tool"))
        for scan in (scans[i] for i in rest if messages[i].role == "assistant"):
            for signs, written in _values(scan, names):
                known = [key for key in signs if held_first.get(key, asked_at) < asked_at]
                if known and given.isdisjoint(signs) and prompt.isdisjoint(signs):
                    # Of "Jean Dupont", the rarer word is the one that tells him from another Jean.
                    key = min(known, key=lambda key: len(holders[key]))
                    if key in scan.values or signs[0] not in scan.values:
                        found[key].setdefault(asked_at, written)

    probes = []
    name_keys = set(names.values())
    for key, turns in found.items():
        places = holders[key]
        # The longer since a value was last said, the more its probe tells strategies apart.
        gaps = sorted((at - places[bisect_left(places, at) - 1], at) for at in turns)
        for _, asked_at in gaps[-PROBES_PER_VALUE:]:
            end = bisect_left(places, asked_at)
            also = tuple(places[max(1, end - MOST_ALSO) : end])
            answer = turns[asked_at]
            if key in name_keys and fold(answer) not in fold("|".join(scans[places[0]].runs)):
                answer = next(word for word in _parts(answer) if names.get(word) == key)
            probes.append(Reuse(answer, places[0], asked_at, also))
    return sorted(set(probes), key=lambda probe: (probe.asked_at, probe.evidence, probe.answer))


def _values(scan: _Scan, names: dict[str, str]) -> Iterator[tuple[list[str], str]]:
    """Each value of a reply: the keys of which any gives it away, and how it is written."""
    for key, written in scan.values.items():
        yield [key, key.partition(" ")[0], *_LAST_DIGITS.findall(key)], written
    if names.keys().isdisjoint(scan.words):
        return
    for run in scan.runs:
        if known := [word for word in _parts(run) if word in names]:
            start = 0 if _parts(run)[0] in scan.names else run.index(known[0])
            yield [names[word] for word in known], run[start:]


def _names(messages: Sequence[Message], scans: Sequence[_Scan]) -> dict[str, str]:
    """The key of every spelling of a name. A word also written in lower case is seldom one."""
    speakers = {m.name for m in messages if m.name and m.role != "tool"}
    # A label's first letters are its nickname: Mel for Melanie.
    labels = {w[:n] for name in speakers for w in words(name) for n in range(2, len(w) + 1)}
    keys = {fold(word) for scan in scans for word in scan.names} - _NO_NAMES - labels
    careful: set[str] = set()
    for message, scan in zip(messages, scans, strict=True):
        text = message.content or ""
        if message.role == "assistant" and not message.tool_calls:
            careful |= scan.words
        elif message.role == "user" and not text[:1].islower():
            careful |= scan.words.difference(_INTRODUCED.findall(text))
    everyone: set[str] = set().union(*(scan.words for scan in scans))
    names = {word: key for word in everyone if (key := fold(word)) in keys}
    common = {key for word, key in names.items() if word.islower() and word in careful}
    return {word: key for word, key in names.items() if key not in common}


def _scan(text: str) -> _Scan:
    values: dict[str, str] = {}
    lines = text.replace("\\n", " ").split("\n")
    for number, line in enumerate(lines):
        if _DIGIT_OR_JOINT.search(line):
            chunks = line.split(" ")
            for index in [i for i, chunk in enumerate(chunks) if not chunk.isalpha()]:
                split = _split if len(chunks[index]) < 200 else _split.__wrapped__
                chunks[index], references = split(chunks[index])
                values.update(references)
            lines[number] = " ".join(chunks)
    text = "\n".join(lines)
    # "Order 48213" gives the reference BK-48213 away.
    keys = {digits for key in values for digits in _LAST_DIGITS.findall(key)}
    if _DIGIT.search(text):
        for key, written in _figures(text):
            keys.add(key.partition(" ")[0])
            if written:
                values.setdefault(key, written)
    runs, names = [], set()
    for line in lines:
        heading = _is_title(line)
        for run in _RUN.finditer(line):
            start, parts = run.start(), _parts(run[0])
            runs.append(run[0])
            opens = not start or line.endswith(("! ", "? "), 0, start)
            if opens or not _MID_SENTENCE.search(line, max(0, start - 7), start):
                del parts[0]
            if parts and not heading and not line.startswith((":", "**:", " :"), run.end()):
                names.update(parts)
    plain = text if text.isascii() else _WIDE_BREAK.sub(" ", text)
    spellings = set(plain.encode().translate(_BREAKS).decode().split())
    return _Scan(values, keys.union(values), spellings, runs, names)


def _parts(run: str) -> list[str]:
    return run.replace("-", " ").split()


def _is_title(line: str) -> bool:
    """A line in Title Case or in capitals, where a capital says nothing."""
    line = line.strip()
    if line.startswith("#"):
        return True
    if line.endswith((".", "!", "?")):
        return line.isupper()
    return len(line) < 100 and not any(w.islower() and len(w) > 4 for w in line.split())


@lru_cache(maxsize=20_000)
def _split(chunk: str) -> tuple[str, tuple[tuple[str, str], ...]]:
    """A piece of text without its references, and those references by key."""
    references = []

    def take(found: re.Match[str]) -> str:
        if not 3 <= len(found[0]) <= 100 or not _REFERENCE.fullmatch(found[0]):
            return found[0]
        references.append((re.sub("[-_]", "", fold(found[0])), found[0]))
        return "~"

    return _COMPOUND.sub(take, chunk), tuple(references)


def _figures(text: str) -> Iterator[tuple[str, str]]:
    """The key of each figure and how it is written, or nothing where it could be any other."""
    for start, end, kind, readings in numbers_in(text):
        key = readings[0]
        if kind != "number":
            yield from ((reading, text[start:end]) for reading in readings)
            continue
        label = _LABEL.search(fold(text[max(0, start - 12) : start]))
        unit = _UNIT.match(text, end)
        noun = fold(unit[1]) if unit else ""
        money = noun in CURRENCIES or noun.startswith(("euro", "dollar", "pound"))
        written = text[start : unit.end() if unit and money else end]
        if label and not money:
            written, noun = text[start - len(label[0]) : end], label[1]
        year = len(key) == 4 and "1900" <= key < "2100" and not money and not label
        if year:
            yield key, ""
        elif (len(key) > 3 and key != "1000") or re.fullmatch(r"\d\d[1-9]", key):
            yield key, written
        elif money or label:
            idiom = (key, noun) == ("100", "%")
            yield f"{key} {term(CURRENCIES.get(noun, noun))}", "" if idiom else written
        elif unit and noun not in _NO_UNITS and key != "1":
            yield f"{key} {term(noun)}", text[start : unit.end()]
        else:
            yield key, ""
