"""Find where the user gives their name, when no sentence says so in plain words.

A name is a word that is usually written with a capital, and that is all a clause has to say.
"""

import re
from collections.abc import Sequence

from memoire.reader.intent import POLITE
from memoire.reader.parsing import USER, being, may_be_name, parse
from memoire.reader.question import Question
from memoire.reader.sources import Said
from memoire.reader.spelling import respelled
from memoire.search import sentences
from memoire.text.tokens import vocabulary

_READ = 300
_NEARLY = 3
"""A short name, such as "sam", also begins other words, which makes it seem so much commoner."""
_CLAUSES = re.compile(r"(?i)[,;:!?.()]|\s[-–—]\s?|\b(?:and|et|but|mais|that|que)\b")
_WHENCE = re.compile(r"(?i)\b(?:from|de|du)\b[^,;:!?.]*")
_POLITE = re.compile(rf"(?i)\b{POLITE}")
_NOT_ONESELF = frozenset(
    """in at to with for about of on the a an he she have
    ai en au dans chez avec pour sur le la un une""".split()
)
_ASKS_NAME = re.compile(r"(?i)\b(?:your name|call you|t'appelle|appelez|(?:ton|votre) (?:pre)?nom)")


def asks_own_name(question: Question) -> bool:
    needs = [need for need in question.needs if not need.light]
    return question.about == USER and bool(needs) and all("name" in n.word.names for n in needs)


def introduction(said: Sequence[Said], language: str) -> Said | None:
    """The first sentence of the user's that looks as if it gave their name."""
    invited = False
    for each in said:
        for text in sentences(each.text[:_READ]) if each.role == "user" and not each.echo else ():
            if (invited and not text.endswith("?")) or _gives_a_name(text, language):
                return each._replace(text=text)
        invited = each.role == "assistant" and bool(_ASKS_NAME.search(respelled(each.text[-200:])))
    return None


def _gives_a_name(sentence: str, language: str) -> bool:
    text = respelled(sentence)
    someone_else = any(being(word) for word in parse(text, language).words)
    for number, clause in enumerate(_CLAUSES.split(_WHENCE.sub("", text))):
        parsed = parse(_POLITE.sub("", clause).strip(), language)
        naming = [word for word in parsed.words if "name" in word.names]
        others = [word for word in parsed.words if word not in naming]
        of_oneself = USER in parsed.people or not someone_else
        doubts = number == 0 and text.endswith("?")  # "Is my name Ana?"
        if naming and (doubts or not all(word.direct or word.owner is None for word in naming)):
            continue
        # "Ana?" asks about someone, and "I have Covid" or "in Lyon" names no one.
        plain = naming or (_NOT_ONESELF.isdisjoint(parsed.tokens) and f"{clause}?" not in text)
        free = (w for w in others if "name" in w.evokes or not w.evokes - {"possible_name"})
        names = [word for word in free if _is_a_name(word.text, word.proper)]
        if of_oneself and plain and names and len(names) == len(others) <= 2:
            return True
    return False


def _is_a_name(word: str, capital: bool) -> bool:
    """By the tokenizer's vocabulary: a frequent spelling takes fewer tokens, or an earlier one."""
    if not word.isalpha() or len(word) < 2:
        return False
    if capital or (encoding := vocabulary("o200k_base")) is None:
        return capital
    upper, lower = (encoding.encode_ordinary(f" {each}") for each in (word.title(), word))
    if len(upper) == len(lower):
        return upper < lower or (
            may_be_name(word) and (bool(upper[1:]) or upper[0] < _NEARLY * lower[0])
        )
    return len(upper) < len(lower)
