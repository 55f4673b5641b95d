"""Check a model's rewrite of a follow-up: the cleaned question comes out, or `None`."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from memoire.documents.follow_up import rules
from memoire.documents.follow_up.courtesy import is_courtesy, without_courtesy
from memoire.documents.follow_up.fragments import VERBAL, fragment_of
from memoire.messages import Message
from memoire.search import terms, words
from memoire.search.concepts import Concept, concepts
from memoire.text.language import detect

_LABEL = re.compile(
    r"[^:?\n]{0,60}\b(?:question|query|requ[êe]te|rewrit\w+|reformul\w+|r[ée][ée]criture|output"
    r"|standalone)\b[^:?\n]{0,40}:",
    re.IGNORECASE,
)
_MARKDOWN = re.compile(r"```[a-z]*\n|\*+|`+|__|^[ \t]{0,8}(?:#+|>|-|\d\.) ", re.MULTILINE)
_QUOTES = ('""', "''", "«»", "“”", "‘’", "__")
_ABOUT_THE_TASK = re.compile(
    r"\b(?:sorry|as an ai|i cannot|i can t|unable to|desolee?|je ne peux pas|en tant qu|rephrase"
    r"|clarify|reformuler|preciser|standalone|follow up|question autonome|(?:can|may) i (?:help"
    r"|assist)|vous aider|do you mean|would you like|voulez vous|souhaitez vous|the user"
    r"|l utilisateur|assistant)\b"
)
_SENTENCE_BREAK = re.compile(r"[?!]\s*\w|\w{3}[.:] +[A-ZÀ-Ý]")
_ADDS_TO_THE_LAST = re.compile(r"(?i)\b(?:inclu\w+|compris|covered|other|autres?|also|aussi)\b")
_RECENT, _MOST_NEW_WORDS = 40, 5


def accepted(written: str, question: str, history: Sequence[Message]) -> str | None:
    """The rewrite without its quotes and labels, or `None` if the rules should do the job."""
    if len(written) > 2 * len(question) + 2 * rules.LONGEST:
        return None
    text, by_rules = _cleaned(written), rules.rewrite(question, history)
    follows = by_rules != rules.Query(question)
    if words(text) == words(question):
        return None if follows else question
    if is_courtesy(question) or len(question) > rules.LONGEST:
        return None

    said = [message.text[:4000] for message in history[-_RECENT:] if message.role != "system"]
    asked = [message.text[:4000] for message in history[-_RECENT:] if message.role == "user"]
    language = detect(question) or next(filter(None, map(detect, reversed(asked))), None)
    if language and detect(text) not in (None, language):
        return None
    task = _ABOUT_THE_TASK.search(" ".join(words(text)))
    if task and task[0] not in " ".join(words(" ".join([question, *asked]))):
        return None
    if not _is_one_question(text, " ".join([by_rules.text, *by_rules.earlier[:1]])):
        return None

    fragment = fragment_of(without_courtesy(question))
    typed, rewritten = concepts(fragment or without_courtesy(question)), concepts(text)
    old = {term for source in said for term in terms(source)}
    added = [c for c in rewritten if not _has(typed, c) and not _respells(c, question, text)]
    new = [c for c in added if c.term not in old and not c.light]
    if len(new) > _MOST_NEW_WORDS or any(map(_is_exact, new)):
        return None  # it invents
    lost = [c for c in typed if not _has(rewritten, c) and not _respells(c, question, text)]
    if any(map(_is_exact, lost)) or (lost and len(lost) == len(typed) and (fragment or not new)):
        return None  # it drops what the user has just asked

    recalled = [c for c in added if c.term in old]
    if not follows:
        complete = sum(not c.light for c in typed) > 1 and not _ADDS_TO_THE_LAST.search(question)
        return None if complete and any(not c.light for c in recalled) else text
    if fragment and not _keeps_to(by_rules, rewritten, added, text):
        return None
    before = concepts(" ".join(asked[-1:]))
    return text if recalled or any(_has(before, c) for c in added) else None


def _cleaned(written: str) -> str:
    text = _MARKDOWN.sub("", written).strip()
    for _ in range(2):
        if label := _LABEL.match(text):
            text = text[label.end() :].strip()
        if text[:1] + text.rstrip(".")[-1:] in _QUOTES:
            text = text.rstrip(".")[1:-1].strip()
    return text


def _is_one_question(text: str, expected: str) -> bool:
    """One question or request, not much longer than the one expected."""
    found = words(text)
    if not found or "\n" in text or len(found) > 2 * len(words(expected)) + 14:
        return False
    if len(_SENTENCE_BREAK.findall(text)) > len(_SENTENCE_BREAK.findall(expected.split("?")[0])):
        return False
    return text.endswith("?") or found[0] in VERBAL


def _is_exact(concept: Concept) -> bool:
    """A name, a place or a number, for which no synonym will do."""
    return concept.name or concept.term[0].isdigit()


def _has(found: Sequence[Concept], concept: Concept) -> bool:
    return any(
        other.term == concept.term
        or (
            not _is_exact(concept)
            and (other.synonyms & concept.synonyms or other.topics & concept.topics)
        )
        for other in found
    )


def _respells(concept: Concept, question: str, text: str) -> bool:
    """Whether the concept is a name that the rewrite spells out: "berln", "NYC"."""
    typed = words(question)
    for name in map(words, re.findall(r"(?<= )[A-ZÀ-Ý]\w+(?: [A-ZÀ-Ý]\w+)*", text)):
        spellings = [" ".join(name), "".join(word[0] for word in name)]
        for word in typed:
            if len(word) > 1 and word not in name and get_close_matches(word, spellings, 1, 0.8):
                return concept.term in terms(" ".join([word, *name]))
    return False


def _keeps_to(
    by_rules: rules.Query, rewritten: Sequence[Concept], added: Sequence[Concept], text: str
) -> bool:
    """Whether a fragment's rewrite asks the earlier question, about the latest place."""
    expected = [concepts(each) for each in (by_rules.text, *by_rules.earlier)]
    places = next(filter(None, ([c for c in each if c.place] for each in expected)), [])
    journey = not {"from", "depuis", "entre", "between"}.isdisjoint(words(text))
    if places and not journey and any(c.place and not _has(places, c) for c in added):
        return False
    needed = [c for c in expected[0] if not c.name]
    strays = [c for c in added if not any(_has(each, c) for each in expected)]
    return (
        len(strays) < 2 or not needed or 2 * sum(_has(rewritten, c) for c in needed) > len(needed)
    )
