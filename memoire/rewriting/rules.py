"""Rewrite a follow-up as a standalone question, with rules and no model."""

import re
from collections.abc import Sequence

from memoire.messages import Message, Passage

_SWAP = re.compile(r"(?:[Ee]t|[Aa]nd|[Ww]hat about) (?:(?:pour|à|for|in) )?([A-Z]\w+) ?\??")
_NAME = re.compile(r"(?<= )[A-Z]\w+")


def rewrite(question: str, history: Sequence[Message], passages: Sequence[Passage] = ()) -> str:
    asked = ""
    for text in [*(m.text for m in history if m.role == "user"), question]:
        swap = _SWAP.fullmatch(text)
        asked = _NAME.sub(swap[1], asked, count=1) if swap and _NAME.search(asked) else text
    return asked
