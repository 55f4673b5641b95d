"""Rewrite a follow-up as a standalone question, with rules and no model.

A follow-up is either a fragment, whose words take the place of others in the last question
("Et pour Berlin ?"), or a question with a pronoun, which stands for that question's topic
("Is it refundable?"). Anything else is left as typed.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from memoire.documents.follow_up import fragments, grammar, pronouns
from memoire.documents.follow_up.landmarks import Landmarks, landmarks_of
from memoire.documents.follow_up.phrases import Sentence, read, terms_of
from memoire.documents.follow_up.swaps import swap
from memoire.documents.follow_up.topics import place_in, topic_of
from memoire.documents.follow_up.wording import asking_for, edited, is_plural
from memoire.messages import Message, Passage
from memoire.text.language import detect

LONGEST = 400
"""A message with more characters than this says enough to be searched as it is."""
_LONGEST_CHAIN = 40
_REQUESTS = grammar.listed("know savoir connaitre wonder wondering demande tell about cherche")


@dataclass(frozen=True)
class _Thread:
    """What the conversation is about so far."""

    question: Sentence | None = None
    topic: str = ""
    """What the last pronoun stood for: the next one does too."""
    place: str = ""
    french: bool = False


def rewrite(question: str, history: Sequence[Message], passages: Sequence[Passage] = ()) -> str:
    """The question as it would be asked with no history; the same text if it needs none."""
    typed = (message.text for message in reversed(history) if message.role == "user")
    earlier = list(islice(typed, _LONGEST_CHAIN))
    if not earlier or len(question) > LONGEST:
        return question
    landmarks = landmarks_of(tuple(passages))
    thread = _Thread()
    for text in reversed(earlier):
        _, thread = _follow(text, thread, landmarks)
    return _follow(question, thread, landmarks)[0] or question


def _follow(typed: str, thread: _Thread, landmarks: Landmarks) -> tuple[str | None, _Thread]:
    """The message's rewrite if it has one, and the thread after it."""
    if len(typed) > LONGEST:
        return None, _Thread()
    if fragments.is_courtesy(typed):
        return None, thread
    text = fragments.without_courtesy(" ".join(unicodedata.normalize("NFC", typed).split()))
    language = detect(text) if len(text.split()) > 2 or not thread.question else None
    french = language == "fr" if language else thread.french or detect(text[:3]) == "fr"
    sentence = read(text, french, landmarks)
    if not sentence.words:
        return None, thread

    fragment = fragments.fragment_of(sentence, landmarks)
    if fragment := fragment or fragments.name_alone(sentence, thread.question):
        written = thread.question and swap(fragment, thread.question, landmarks)
        if written and thread.question:
            sentence = read(written, thread.question.french, landmarks)
        elif fragments.has_lead(sentence) and not thread.question:
            # The start of the chain is out of sight: there is nothing to build on.
            return None, thread
        return written or None, _about(sentence)

    if _is_statement(sentence):
        topic = thread.topic if thread.question else topic_of(sentence, landmarks)
        return None, replace(thread, topic=topic, place=place_in(sentence) or thread.place)

    asked = read(fragments.without_conjunction(sentence), french, landmarks)
    topic = thread.topic
    if thread.question and not topic:
        topic = topic_of(thread.question, landmarks, {word.key for word in asked.words})
    if written := pronouns.resolve(asked, topic, thread.place):
        if asked.key(0) in grammar.POSSESSIVES and len(owned := asked.phrases()) == 1:
            thing = written[0].lower() + written[1:].rstrip(" ?")
            if owned[0].last == len(asked.words) - 1 and (french or thing.startswith("the ")):
                written = asking_for(thing, french, is_plural(owned[0]))
        after = _about(read(written, french, landmarks))
        topic = topic if topic.lower() in written.lower() else ""
        return written, replace(after, topic=topic, place=after.place or thread.place)
    if written := _with_condition(sentence, thread.question, landmarks):
        return written, thread
    return None, _about(asked)


def _about(question: Sentence) -> _Thread:
    return _Thread(question, "", place_in(question), question.french)


def _is_statement(sentence: Sentence) -> bool:
    keys = [word.key for word in sentence.words]
    if "?" in sentence.text or (_REQUESTS | grammar.ASKING - {"que", "qu", "qui"}) & set(keys):
        return False
    opening = keys[keys[0] in ("et", "and", "mais", "but") :][:3]
    if opening[:1] and opening[0] in grammar.AUXILIARIES | {"y", "if", "si"}:
        return False
    if re.search(r"-(?:ils?|elles?|je|on|vous)\b", sentence.text):
        return False
    subjects = grammar.SUBJECTS | {"that", "this", "thats", "its", "on"}
    return bool(subjects & set(opening[:1]) or grammar.AUXILIARIES & set(keys))


def _with_condition(
    sentence: Sentence, earlier: Sentence | None, landmarks: Landmarks
) -> str | None:
    """Add "Et si je dépasse ?" to the last question, unless it brings a topic of its own."""
    if not earlier or not fragments.is_conditional(sentence):
        return None
    old = terms_of(word for word in earlier.words if word.counts)
    spot = landmarks.spot(terms_of(sentence.words), old)
    if sentence.phrases() and not old & spot.passage:
        return None
    end = earlier.words[-1].end
    clause = sentence.between(1, len(sentence.words) - 1)
    return edited(earlier.text, [(end, end, f" {clause}")])
