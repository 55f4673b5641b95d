"""Turn a follow-up into a query for the search, with no model.

A fragment ("Et pour Berlin ?") is put into the earlier question when it is clear where it goes.
Any other follow-up stays as typed, and the earlier questions are searched for with it.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from memoire.documents import Documents
from memoire.documents.follow_up.courtesy import is_courtesy, without_courtesy
from memoire.documents.follow_up.fragments import fragment_of, refers_back
from memoire.documents.follow_up.swaps import Headings, headings_of, swap
from memoire.messages import Message

LONGEST = 400
"""A message with more characters than this says enough to be searched as it is."""
_LONGEST_CHAIN, _MOST_EARLIER = 40, 3


@dataclass(frozen=True)
class Query:
    text: str
    earlier: tuple[str, ...] = ()
    """The questions that `text` still depends on, latest first."""


def rewrite(question: str, history: Sequence[Message], documents: Documents | None = None) -> Query:
    headings = headings_of(documents.passages if documents else ())
    asked = [message.text for message in history if message.role == "user"][-_LONGEST_CHAIN:]
    last = None
    for text in asked:
        if len(text) <= LONGEST and not is_courtesy(text):
            last = _after(last, text, headings)
    if len(question) > LONGEST or is_courtesy(question):
        return Query(question)
    query = _after(last, question, headings)
    unplaced = query.text == question and fragment_of(question)
    if unplaced and documents and not documents.search(question):
        return Query(question)  # "Et la météo ?" is a new subject, which the documents don't have
    return query


def _after(last: Query | None, question: str, headings: Headings) -> Query:
    text = without_courtesy(unicodedata.normalize("NFC", " ".join(question.split())))
    if last is None or not refers_back(text):
        return Query(question)
    fragment = fragment_of(text)
    if fragment and not fragment_of(last.text):
        whole = swap(fragment, last.text, headings, alone=text.startswith(fragment))
        if whole:
            return Query(whole, last.earlier)
    return Query(question, (last.text, *last.earlier)[:_MOST_EARLIER])
