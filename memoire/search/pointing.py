"""Tell whether a question points at the last reply, and at which of its points."""

import re

from memoire.search.index import keys_in
from memoire.search.terms import words
from memoire.text.caching import cached_if_short

_ORDINALS = {
    word: number
    for number, names in zip(
        [-1, *range(1, 11)],
        """last final dernier derniere, first premier premiere, second seconde deuxieme,
        third troisieme, fourth quatrieme, fifth cinquieme, sixth sixieme, seventh septieme,
        eighth huitieme, ninth neuvieme, tenth dixieme""".split(","),
        strict=True,
    )
    for word in names.split()
}
_NUMBER = re.compile(r"(\d\d?)(?:st|nd|rd|th|er|re|e|eme)?")
_CHINESE = re.compile("第([一二三四五六七八九十]|\\d\\d?)")
_OWNERS = frozenset("my our his her their mon ma mes notre".split())
_POINTS = frozenset("point option step item tip suggestion idea one etape conseil idee".split())
_BACK = frozenset("it that this these those them above ca cela ceci celui celle ceux".split())
_FEW_TERMS = 5
_READ = 400
"""In characters: what follows is pasted text."""


def point_named(question: str) -> int | None:
    """2 for "the second point" or "step 2", and -1 for "the last one"."""
    return _pointer(question[:_READ])[0]


@cached_if_short
def points_back(question: str) -> bool:
    """Whether it names a point, or has too few words to stand alone: "why?", "translate that"."""
    question = question[:_READ]
    own, (number, sure) = len(keys_in(question)), _pointer(question)
    pointing = number is not None or not _BACK.isdisjoint(words(question))
    return sure or not own or (pointing and own <= _FEW_TERMS)


def _pointer(question: str) -> tuple[int | None, bool]:
    """The number that it may point at, and whether a word such as "step" makes that sure."""
    if chinese := _CHINESE.search(question):
        return "一二三四五六七八九十".find(chinese[1]) + 1 or int(chinese[1]), True
    found, likely = ["", *words(question), ""], None
    for before, word, after in zip(found, found[1:], found[2:], strict=False):
        figure = _NUMBER.fullmatch(word)
        number = int(figure[1]) if figure else _ORDINALS.get(word)
        if number and before not in _OWNERS:  # "my first job" is no point of a reply
            if before in _POINTS or after in _POINTS:
                return number, True
            likely = likely or number
    return likely, False
