"""Turn a follow-up into a query for the search, with no model.

A lone name ("Et pour Berlin ?") takes the place of the one name in the earlier question.
Any other follow-up stays as typed, and the earlier questions are searched for with it.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from memoire.documents import Documents
from memoire.documents.follow_up.courtesy import is_courtesy, without_courtesy
from memoire.documents.follow_up.fragments import fragment_of, refers_back
from memoire.messages import Message

LONGEST = 400
"""A message with more characters than this says enough to be searched as it is."""
_LONGEST_CHAIN, _MOST_EARLIER = 40, 3
_NAME = r"[A-ZÀ-Ý][\w-]+(?: [A-ZÀ-Ý][\w-]+)*(?: \d+)?"
_LONE_NAME = re.compile(rf"(?:(?:for|in|at|to|pour|à|de) )?({_NAME})")
_NAME_INSIDE = re.compile(rf"(?<=\w ){_NAME}")


@dataclass(frozen=True)
class Query:
    text: str
    earlier: tuple[str, ...] = ()
    """The questions that `text` still depends on, latest first."""


def rewrite(question: str, history: Sequence[Message], documents: Documents | None = None) -> Query:
    asked = [message.text for message in history if message.role == "user"][-_LONGEST_CHAIN:]
    last = None
    for text in asked:
        if len(text) <= LONGEST and not is_courtesy(text):
            last = _after(last, text)
    if len(question) > LONGEST or is_courtesy(question):
        return Query(question)
    query = _after(last, question)
    unplaced = query.text == question and fragment_of(question)
    if unplaced and documents and not documents.search(question):
        return Query(question)  # "Et la météo ?" is a new subject, which the documents don't have
    return query


def _after(last: Query | None, question: str) -> Query:
    text = without_courtesy(unicodedata.normalize("NFC", " ".join(question.split())))
    if last is None or not refers_back(text):
        return Query(question)
    # With no "And" before it, a capital marks no name: "Really?".
    fragment = fragment_of(text)
    name = None if text.startswith(fragment) else _LONE_NAME.fullmatch(fragment)
    if name and not fragment_of(last.text) and len(_NAME_INSIDE.findall(last.text)) == 1:
        return Query(_NAME_INSIDE.sub(name[1], last.text), last.earlier)
    return Query(question, (last.text, *last.earlier)[:_MOST_EARLIER])
