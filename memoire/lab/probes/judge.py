"""Judge, with no model, whether an expected answer is in a text such as a summary or a reply.

This compares words, not meanings: it misses a synonym, and it doesn't see a negation.
"""

import re
from collections import Counter, defaultdict
from functools import lru_cache
from typing import NamedTuple

from memoire.lab.probes.numbers import CURRENCIES, numbers_in
from memoire.search import fold, sentences, term
from memoire.search.lexicon import meaning
from memoire.search.terms import STOP_WORDS, UNSPACED, unaccented
from memoire.text.dates import MONTHS

_SPELLED = {
    name: number
    for number, names in zip(
        [*range(21), *range(30, 100, 10), 100, 1000, 10**6],
        """zero, one, two deux, three trois, four quatre, five cinq,
        six, seven sept, eight huit, nine neuf, ten dix, eleven onze, twelve douze, thirteen treize,
        fourteen quatorze, fifteen quinze, sixteen seize, seventeen, eighteen, nineteen,
        twenty vingt vingts, thirty trente, forty quarante, fifty cinquante, sixty soixante,
        seventy, eighty, ninety, hundred cent cents, thousand mille, million millions""".split(","),
        strict=True,
    )
    for name in names.split()
}
_WORD = re.compile(r"[^\W_]+|[€$£%]|[.!?\n]")
_CODE = re.compile(r"\b([A-Z]{1,5}-?(?=\d\d)|[a-z]{1,5}(?=\d\d))")
_MINOR = STOP_WORDS | {"mr", "mrs", "ms", "dr", "mme", "around", "environ", "approximately"}
_FILLERS = frozenset(
    """actually appelle bonjour called hello hey hi important merci name named one please point
    really thank thanks thing well wow yeah""".split()
)
_APPOSITION = re.compile(
    r"^([A-ZÀ-Þ][\w-]+(?: [A-ZÀ-Þ][\w-]+)?), (?:my|his|her|mon|ma|son|sa) \w+$"
)
_ASKS_FIGURE = re.compile(r"\b(?:how (?:much|many|old|long)|when|combien|quand|budget|code|num)")
_CLAUSE_END = re.compile(
    r"; |(?:,| and| et| but| mais| so) (?=(?:I|[Jj]e?|my|m(?:on|a|es)|we|nous|on|it)\b)"
)


class _Word(NamedTuple):
    forms: frozenset[str]
    written: str
    exact: bool = False  # a name or a number
    minor: bool = False


def holds(text: str, answer: str) -> bool:
    """Whether `text` gives `answer`, whatever the case, accents, endings and spelling of figures.

    All the numbers and names of a short answer must be there, and most of its other words, close
    together. A long answer may lack a few of its names.
    """
    wanted = _wanted(answer)
    if not wanted:
        return bool(answer.strip()) and answer.strip() in text
    if UNSPACED.search(answer) and answer.strip(" 。.") in text:  # it has no words to compare
        return True
    places = _places(text)
    exact = sum(word.exact for word in wanted)
    exact_needed = exact if exact <= 4 else exact - exact // 4
    # A telling number needs no unit or label beside it: 1,800 is one, and the 2 of "2 days" not.
    telling = any(re.fullmatch(r"(?!(?:19|20)\d\d$)[\d.]{3,}", f) for w in wanted for f in w.forms)
    needed = 1 if telling and len(wanted) == 2 else len(wanted) // 2 + 1
    hits = sorted(
        (place, index)
        for index, word in enumerate(wanted)
        for form in word.forms
        for place in places.get(form, ())
    )
    near: Counter[int] = Counter()
    first = 0
    for place, index in hits:
        near[index] += 1
        while place - hits[first][0] > 4 + 4 * len(wanted):
            gone = hits[first][1]
            near[gone] -= 1
            if not near[gone]:
                del near[gone]
            first += 1
        if len(near) >= needed and sum(wanted[i].exact for i in near) >= exact_needed:
            return True
    return False


def gist(message: str, question: str) -> str:
    """What `message` adds to `question`: the words to look for when no answer was given."""
    asked = {form for word in _read(question) if not word.minor for form in word.forms}
    meanings = [meaning(fold(word.written)) for word in _read(question) if not word.minor]
    topics = {topic for each in meanings for topic in each.evokes}
    named = {topic for each in meanings for topic in each.names}

    def fit(words: list[_Word]) -> int:
        return sum(
            2 * bool(word.forms & asked) or bool(meaning(fold(word.written)).evokes & topics)
            for word in words
        )

    def new(words: list[_Word]) -> list[_Word]:
        return [w for w in words if not w.forms & asked and fold(w.written) not in _FILLERS]

    def best(parts: list[str]) -> int:
        content = [[word for word in _read(part) if not word.minor] for part in parts]
        ranks = [(bool(new(c)), fit(c), any(w.exact for w in new(c))) for c in content]
        return ranks.index(max(ranks))

    told = sentences(message) or [message]
    told = [sentence for sentence in told if not sentence.endswith("?")] or told
    # One sentence often gives two facts, and a summary may keep only the one that was asked for.
    clauses = _CLAUSE_END.split(told[best(told)])
    clause = clauses[best(clauses)]
    words = new([word for word in _read(clause) if not word.minor])
    exact = [word for word in words if word.exact]
    numbers = [w for w in exact if any(form[0].isdigit() for form in w.forms if form)]
    members = [w for w in words if meaning(fold(w.written)).member_of & named]
    if numbers and _ASKS_FIGURE.search(fold(question)):
        words = numbers
    elif members and not any(word.exact for word in members):
        words = members
    elif len(exact) * 5 >= len(words) or len(words) > 8:
        words = exact or words
    # The letters of a reference go with its digits.
    whole = {digits: code for code, digits in re.findall(r"\b([A-Z]{1,5}-?(\d\d+))\b", clause)}
    kept = [whole.get(word.written, word.written) for word in words]
    letters = {code.rstrip("-0123456789") for code in whole.values() if code in kept}
    return ", ".join(dict.fromkeys(w for w in kept if w not in letters)) or message.strip()


def _read(text: str) -> list[_Word]:
    text = _CODE.sub(lambda code: code[0].upper().rstrip("-") + "-", unaccented(text))
    read: list[_Word] = []
    done = 0
    for start, end, kind, readings in numbers_in(text):
        read += _read_words(text, done, start)
        read.append(_Word(frozenset(readings), text[start:end], exact=True))
        if kind != "number":  # "in May" and "at 7" are given by "7 May" and "7 pm"
            left, right = re.split("[/:]", readings[0])
            parts = {f"{left}/", right} if kind == "date" else {left, str(int(left) % 12)}
            read.append(_Word(frozenset(parts), "", minor=True))
        done = end
    return read + _read_words(text, done, len(text))


def _read_words(text: str, start: int, end: int) -> list[_Word]:
    read: list[_Word] = []
    opening, count, counted_to = start == 0, 0, -9
    for found in _WORD.finditer(text, start, end):
        written, word = found[0], found[0].lower()
        if word in ".!?\n":
            opening = text[max(0, found.start() - 4) : found.start()].strip() not in ("Dr", "Mr")
            continue
        joined = text[counted_to : found.start()] in (" ", "-") if counted_to > 0 else False
        if word in _SPELLED or (joined and word in ("un", "une")):
            value = _SPELLED.get(word, 1)
            total = _compound(count, value) if joined and len(read[-1].written) < 80 else None
            if total is not None:
                written = f"{read.pop().written} {written}"
            count, counted_to = total or value, found.end()
            vague = written.lower() in ("one", "neuf", "cents")
            read.append(_Word(frozenset({str(count)}), written, exact=not vague))
        elif joined and word in ("and", "et") and count >= (100 if word == "and" else 20):
            counted_to = found.end()
        elif word in MONTHS:
            forms = frozenset({f"{MONTHS[word]}/"} if written != "may" else ())
            read.append(_Word(forms, written, exact=True, minor=not forms))
        else:
            code = written.isupper() and (len(word) > 1 or text.startswith("-", found.end()))
            minor = word in _MINOR and not code
            name = code or not word.isalpha() or (written[0].isupper() and not opening)
            forms = frozenset({term(CURRENCIES.get(word, word))})
            read.append(_Word(forms, written, name and word not in CURRENCIES, minor))
        opening = False
    return read


def _compound(so_far: int, value: int) -> int | None:
    """The number that one more word makes, if it goes with those before: "quatre vingt douze"."""
    if value >= 100 or (value == 20 and so_far % 100 == 4):
        low = so_far % (1000 if value >= 1000 else 100)
        return so_far - low + low * value if low else so_far + value
    room = 1000 if so_far % 1000 == 0 else 100 if so_far % 100 == 0 else 20
    fits = so_far >= 10 and so_far % 10 == 0 and value < room and value != 10 * (so_far == 10)
    return so_far + value if fits else None


def _wanted(answer: str) -> tuple[_Word, ...]:
    read = [word for word in _read(_APPOSITION.sub(r"\1", answer)) if word.written]
    content = [word for word in read if not word.minor] or read
    # The first word's capital proves nothing, unless only names and numbers follow it.
    if content and content[0].written.istitle() and all(word.exact for word in content[1:]):
        content[0] = content[0]._replace(exact=True)
    return tuple({word.forms: word for word in content}.values())


@lru_cache(maxsize=64)
def _places(text: str) -> dict[str, list[int]]:
    """Where each form occurs, counted in content words."""
    places = defaultdict(list)
    place = 0
    for word in _read(text):
        place += not word.minor
        for form in word.forms:
            places[form].append(place)
    return dict(places)
