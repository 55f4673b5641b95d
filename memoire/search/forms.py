"""Find the other forms that a conversation has of a question's words, in other languages.

The index stems as French and English do. For any other language that Snowball knows, two words are
forms of one if some stemmer of theirs says so. No one has to say which language it is.
"""

import re
import threading
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

from memoire.messages import Message
from memoire.search.terms import LONGEST_WORD, STOP_WORDS, UNSPACED, fold
from memoire.text.language import is_foreign

_WORD = re.compile(r"(?:[^\W\d_]|[\u0900-\u0dff])+")
_HANGUL = re.compile("[가-힣]+")
_SHORTEST_STEM, _MOST_FORMS, _READ = 3, 12, 4000
_STEMMING = threading.Lock()


class Forms:
    """Grows with its conversation, like its index."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._read = 0
        self._words: dict[str, dict[str, int]] = defaultdict(dict)
        """By stem: each word, with the position at which it is first said."""

    def widened(self, question: str, messages: Sequence[Message]) -> str:
        """The question, then the other forms of its words that these messages hold."""
        if not is_foreign(question):
            return question
        asked = _words_of(question)
        with self._lock:
            for position in range(self._read, len(messages)):
                text = messages[position].content or ""
                for word in _words_of(text) if is_foreign(text) else ():
                    for stem in _stems(word):
                        self._words[stem].setdefault(word, position)
            self._read = max(self._read, len(messages))
            found = []
            for word in asked:
                said = (self._words.get(stem, {}) for stem in _stems(word))
                forms = {
                    form for each in said for form, first in each.items() if first < len(messages)
                }
                found += sorted(forms - set(asked), key=lambda form: (len(form), form))[
                    :_MOST_FORMS
                ]
        return " ".join([question, *dict.fromkeys(found)])


def _words_of(text: str) -> list[str]:
    found = dict.fromkeys(_WORD.findall(text[:_READ].lower()))
    usual = (word for word in found if len(word) <= LONGEST_WORD and not UNSPACED.search(word))
    return [word for word in usual if fold(word) not in STOP_WORDS]


@lru_cache(maxsize=20_000)
def _stems(word: str) -> frozenset[str]:
    if _HANGUL.fullmatch(word):  # a Korean noun takes a particle of up to three syllables
        shortest = max(len(word) - 3, 1 if len(word) <= 3 else 2)
        return frozenset(word[:length] for length in range(shortest, len(word) + 1))
    with _STEMMING:
        stems = {word, *(stemmer.stemWord(word) for stemmer in _stemmers())}
    return frozenset(fold(stem) for stem in stems if len(stem) >= _SHORTEST_STEM)


@cache
def _stemmers() -> list[Any]:
    import snowballstemmer  # slow to import without PyStemmer

    return [snowballstemmer.stemmer(name) for name in snowballstemmer.algorithms()]
