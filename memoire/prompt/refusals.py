"""Tell a summary from a refusal to write one, and record refusals so as not to pay for them again.

A refusal may be in any words and any language. What gives it away is how little it keeps of what
the model was shown.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from memoire.messages import RollingSummary
from memoire.search.terms import terms
from memoire.transcript import Summaries

_NAME_OR_NUMBER = re.compile(r"\w*\d\w*|(?<=[\w,] )[A-ZÀ-ÞА-Я]\w+")
_PLAIN = re.compile(r"\b[a-zà-ÿа-я]+\b")
_JAPANESE_ENDING = re.compile("[\u3041-\u309f]+")
_STEM = 5
_LABEL = " [refused]"
_FIRST_WAIT, _LONGEST_WAIT = 6, 48
"""In messages: how far the conversation must move on before the model is asked again."""


def is_summary(answer: str, earlier: str, messages: str, words: int) -> bool:
    """Whether it keeps enough of the earlier summary, or else of all that it was to summarize.

    `words` is the length that it was allowed.
    """
    said, before = _stems(answer), _stems(earlier)
    if before and len(said & before) >= 0.4 * len(before):
        return True
    shown = f"{earlier}\n{messages}"
    source = _stems(shown)
    facts = _stems(" ".join(_NAME_OR_NUMBER.findall(shown))) - _stems(
        " ".join(_PLAIN.findall(shown))
    )
    kept, facts_kept = len(said & source), len(said & facts)
    if kept < 0.5 * len(before):  # it may name the subject, but it would lose the rest
        return False
    # A long text holds a refusal's few words by chance, so it takes more of them.
    by_length = min(len(source) / 8, 5 + len(source) / 70, words / 3)
    enough = max(by_length, min(len(source) // 4, 2))
    # A long refusal may name the subject, but most of its words are its own.
    close = kept >= 0.42 * len(said) or kept >= 0.35 * len(source)
    return kept + 2 * facts_kept >= enough and (close or facts_kept >= max(2, 0.6 * len(facts)))


def _stems(text: str) -> set[str]:
    """The start of a word stands for it, in languages that the search has no stemmer for."""
    found = (term for term in terms(text) if len(term) > 1 or term.isdigit())
    return {term[:_STEM] for term in found if not _JAPANESE_ENDING.fullmatch(term)}


def is_refusal(model: str) -> bool:
    """Whether a stored summary under this model's name is only the record of a refusal."""
    return model.endswith(_LABEL)


def refusal(author: str, cap: int, wanted: int, stop: int) -> RollingSummary:
    """What is stored once a summary of `wanted` messages is refused, in the batch up to `stop`."""
    return RollingSummary(str(stop), wanted, author + _LABEL, cap)


@dataclass(frozen=True)
class Refusals:
    """Those that came after the latest summary."""

    stored: Sequence[RollingSummary]

    @classmethod
    def since(
        cls, covered: int, summaries: Summaries, length: int, author: str, cap: int
    ) -> "Refusals":
        found = summaries.within(length, author + _LABEL, cap)
        return cls([each for each in found if int(each.text) > covered])

    def hold_back(self, wanted: int) -> bool:
        """Whether it is too soon to ask again. Each refusal doubles the wait."""
        if not self.stored:
            return False
        wait = min(_FIRST_WAIT << len(self.stored) - 1, _LONGEST_WAIT)
        return wanted < self.stored[-1].covers + wait

    @property
    def given_up(self) -> int:
        """The messages before this were refused twice, and would block every later summary."""
        return int(self.stored[-2].text) if len(self.stored) > 1 else 0
