"""Write the reader's reply: a quotation, "I can't find that", or a word of courtesy."""

from collections.abc import Sequence

from memoire.messages import Passage
from memoire.reader.finding import find
from memoire.reader.intent import Intent, utterances
from memoire.reader.parsing import USER, parse
from memoire.reader.passages import answering
from memoire.reader.sources import Said, Sent
from memoire.search import terms, words
from memoire.text.language import detect
from memoire.words import say

_MOST_QUESTIONS = 5
_LONGEST_QUOTE = 600
_VERBS = frozenset("is are was were has have will s est sont etait ont sera il elle he she".split())
# In order of precedence. A statement is never repeated: the reply would outlive it in a window.
_STOCK: dict[Intent, str] = {
    "order": "reader_abilities",
    "statement": "reader_noted",
    "welcome": "reader_welcome",
    "goodbye": "reader_goodbye",
    "greeting": "reader_greeting",
    "filler": "reader_noted",
}


def reply(sent: Sent) -> str:
    language = language_of(sent.question, sent.said)
    parts = utterances(sent.question)
    intents = {intent for _, intent in parts}
    questions = questions_in(sent.question)
    told = [text for text, intent in parts if intent == "statement"]

    if sent.passages is not None and not questions and intents & {"statement", "order"}:
        # "Plafond hôtel à Paris" is a search, but "J'habite à Paris" is not.
        personal = any(USER in parse(text, language).people for text in told)
        if not personal and sent.passages and (told or _cites(sent.question, sent.passages[0])):
            return _from_passages(sent.question, sent.passages, sent.said, language)
        if not personal and told and all(map(_is_fragment, told)):
            return say("reader_not_in_documents", language)
    if not questions:
        key = next((key for intent, key in _STOCK.items() if intent in intents), "reader_abilities")
        return say(key, language)

    said = [*sent.said, Said("\n".join(told), "user")]
    answers = [_answer(question, said, sent.passages, language) for question in questions]
    return "\n\n".join(dict.fromkeys(answers))


def questions_in(message: str) -> list[str]:
    return [text for text, intent in utterances(message) if intent == "question"][-_MOST_QUESTIONS:]


def language_of(text: str, said: Sequence[Said]) -> str:
    """The language of a text or, if it gives no sign, of the conversation."""
    latest = sorted(said[:-50:-1], key=lambda each: each.role != "user")
    return detect(text) or next(filter(None, (detect(each.text) for each in latest)), "en")


def _answer(
    question: str, said: Sequence[Said], passages: Sequence[Passage] | None, language: str
) -> str:
    if passages is not None:
        # An earlier answer was about something else: Paris's ceiling is not Tokyo's.
        said = [each for each in said if not each.echo]
    if passages:
        # A passage may share a word with "What is my name?", which only the user has answered.
        personal = USER in parse(question, language).people
        mine = [each for each in said if each.role == "user"]
        if personal and (own := find(question, mine, language)):
            return _quoted(own, language)
        return _from_passages(question, passages, said, language)
    if found := find(question, said, language):
        return _quoted(found, language)
    return say("reader_not_found" if passages is None else "reader_not_in_documents", language)


def _quoted(found: Said, language: str) -> str:
    # The label lets a later request tell whose "I" this was.
    speaker = found.speaker or (found.role if found.role != "user" else None)
    source = ", ".join(filter(None, (speaker, found.day)))
    key = "reader_quote_of" if source else "reader_quote"
    return say(key, language, source=source, quote=_shortened(found.text))


def _is_fragment(text: str) -> bool:
    """A few words to search for, with no verb to make a statement of them."""
    found = words(text)
    return len(found) <= 6 and not text.endswith((".", "!")) and _VERBS.isdisjoint(found)


def _cites(question: str, passage: Passage) -> bool:
    return not set(terms(question)).isdisjoint(terms(f"{passage.title} {passage.text}"))


def _from_passages(
    question: str, passages: Sequence[Passage], said: Sequence[Said], language: str
) -> str:
    earlier = [each.text for each in reversed(said) if each.role == "user" and each.text]
    quote = answering(question, passages, earlier[:_MOST_QUESTIONS])
    if quote is None:
        return say("reader_not_in_documents", language)
    return say("reader_passage", language, source=passages[0].title, quote=_shortened(quote))


def _shortened(text: str) -> str:
    if len(text) <= _LONGEST_QUOTE:
        return text
    return text[:_LONGEST_QUOTE].rsplit(" ", 1)[0] + "…"
