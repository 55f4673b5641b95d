"""Whether a message needs rewriting at all, and whether a model's rewrite can be trusted."""

from collections.abc import Sequence

from memoire.messages import Message
from memoire.search import words


def stands_alone(question: str) -> bool:
    return set(words(question)) <= {"bonjour", "merci", "hello", "thanks"}


def accepted(written: str, question: str, history: Sequence[Message]) -> str | None:
    return written.strip() if written.strip().endswith("?") else None
