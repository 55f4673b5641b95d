"""Check a model's rewrite of a follow-up: the cleaned question comes out, or `None`."""

import re
from collections.abc import Sequence

from memoire.documents.follow_up import rules
from memoire.documents.follow_up.fragments import VERBAL
from memoire.messages import Message
from memoire.search import terms, words
from memoire.search.concepts import concepts
from memoire.text.language import detect

# Models put a label, quotes or Markdown around the question.
_WRAPPING = re.compile(r"\A(?:[^:?\n]{0,60}:\W*\s)?[\s\"'«“*`]*|[\s\"'»”*`]+\Z")
_RECENT = 40


def accepted(written: str, question: str, history: Sequence[Message]) -> str | None:
    """The rewrite without its wrapping, or `None` if the rules should do the job."""
    if len(question) > rules.LONGEST or len(written) > 2 * rules.LONGEST:
        return None
    text, by_rules = _WRAPPING.sub("", written), rules.rewrite(question, history)
    follows = by_rules != rules.Query(question)
    if words(text) == words(question):
        return None if follows else question
    one_sentence = words(text) and not re.search(r"\n|[?!.]\s+[A-ZÀ-Ý]", text)
    if not one_sentence or not (text.endswith("?") or words(text)[0] in VERBAL):
        return None
    if detect(question) and detect(text) not in (None, detect(question)):
        return None

    said = {term for message in history[-_RECENT:] for term in terms(message.text[:4000])}
    typed, rewritten = set(terms(question)), set(terms(text))
    # No synonym will do for a name or a number: none may be dropped, and none made up.
    if _names(question) - rewritten or _names(text) - typed - said:
        return None
    if by_rules.text != question and _names(text) != _names(by_rules.text):
        return None  # it keeps the name that the user has just replaced
    # It must ask something new and, for a follow-up, take its subject from the conversation.
    if (typed and rewritten <= said and typed.isdisjoint(rewritten)) or (
        follows and said.isdisjoint(rewritten - typed)
    ):
        return None
    return text


def _names(text: str) -> set[str]:
    return {each.term for each in concepts(text) if each.name or each.term[0].isdigit()}
