"""Explain a reply that found nothing: did the strategy forget, or did the reader fail?

A stored conversation and a reply's record go in. The reader then searches the whole conversation,
which it never does to reply. No model is called.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from memoire.messages import Message
from memoire.prompt.record import Record
from memoire.reader import Reader
from memoire.reader.finding import find
from memoire.reader.parsing import parse
from memoire.reader.replying import language_of, questions_in
from memoire.reader.sources import Said, read_request
from memoire.search import sentences, terms
from memoire.words import LANGUAGES, say


@dataclass(frozen=True)
class Miss:
    cause: Literal["forgotten", "likely_forgotten", "all_sent", "was_sent", "nowhere"]
    position: int | None = None
    """The message that holds the answer."""
    sentence: str = ""
    unsent: int = 0
    """How many messages were not sent whole."""


def explain(messages: Sequence[Message], position: int, record: Record, reply: str) -> Miss | None:
    """For the reply at `position`. `None` if there is nothing to explain.

    A real model may say "I don't know" in any words, so its reply is explained only when the answer
    is in a message that was not sent, and neither in the request nor in the reply.
    """
    by_reader = record.model == Reader().name
    if position < 1 or (by_reader and not _found_nothing(reply)):
        return None
    past, asked = messages[: position - 1], messages[position - 1].text
    whole = {n for start, end in record.kept for n in range(start, min(end, position))}
    whole = (whole | set(record.recalled)) - dict(record.shortened).keys()
    unsent = [n for n, each in enumerate(past) if n not in whole and each.role != "system"]
    if not unsent:
        return Miss("all_sent") if by_reader else None
    if (request := record.request(messages, position)) is None:
        return None
    sent = read_request(request).said
    everything = read_request([each.for_request() for each in messages[:position]]).said
    # What the reader quoted before is in the conversation already, or else in the documents.
    said = [each for each in everything if not each.echo]
    language = language_of(asked, said)
    miss = Miss("nowhere", unsent=len(unsent))
    for question in questions_in(asked):
        found = find(question, said, language)
        if not found or find(question, sent, language):
            continue
        last = sentences(found.text)[-1]
        holders = [n for n, m in enumerate(past) if m.role == found.role and last in m.text]
        if not holders or (not by_reader and _gives(reply, found, question, language)):
            continue
        if any(last in each.text for each in sent if each.role == found.role):
            miss = Miss("was_sent", holders[-1], found.text)
        else:
            cause: Literal["forgotten", "likely_forgotten"]
            cause = "forgotten" if by_reader else "likely_forgotten"
            return Miss(cause, holders[-1], found.text)
    return miss if by_reader else None


def _found_nothing(reply: str) -> bool:
    keys = ("reader_not_found", "reader_not_in_documents")
    return any(say(key, language) in reply.splitlines() for key in keys for language in LANGUAGES)


def _gives(reply: str, found: Said, question: str, language: str) -> bool:
    """Whether a reply has the sentence's names and figures, as it may from a summary."""
    words = parse(found.text, language).words
    values = " ".join(word.text for word in words if word.proper or word.member_of)
    new = set(terms(values)) - set(terms(question))
    return bool(new) and new <= set(terms(reply))
