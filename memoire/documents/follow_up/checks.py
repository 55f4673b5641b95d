"""Whether a message needs rewriting at all, and whether a model's rewrite can be trusted."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from memoire.documents.follow_up import fragments, grammar, rules
from memoire.documents.follow_up.landmarks import landmarks_of
from memoire.documents.follow_up.phrases import Sentence, Word, read, terms_of
from memoire.messages import Message
from memoire.search import fold, terms, words
from memoire.search.lexicon import meaning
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
_REQUESTS = grammar.listed(
    "tell describe explain give list show compare parle parlez donne donnez explique expliquez dis"
)
_RECENT = 40


def stands_alone(question: str) -> bool:
    """True for a greeting, thanks or mere courtesy: nothing to rewrite or to search for."""
    return fragments.is_courtesy(question)


def accepted(written: str, question: str, history: Sequence[Message]) -> str | None:
    """The model's rewrite without its wrapping, or `None` if the rules should do the job."""
    if len(written) > 2 * len(question) + 2 * rules.LONGEST:
        return None
    text = _cleaned(written)
    by_rules = rules.rewrite(question, history)
    follows = by_rules != question
    if words(text) == words(question):
        return None if follows else question
    if stands_alone(question) or len(question) > rules.LONGEST or not _is_question(text, by_rules):
        return None

    said = [message.text[:4000] for message in history[-_RECENT:] if message.role != "system"]
    asked = [message.text[:4000] for message in history[-_RECENT:] if message.role == "user"]
    language = detect(question) or next(filter(None, map(detect, reversed(asked))), None)
    if language and detect(text) not in (None, language):
        return None
    if (task := _ABOUT_THE_TASK.search(" ".join(words(text)))) and not any(
        task[0] in " ".join(words(source)) for source in (question, *asked)
    ):
        return None

    def parsed(sentence: str) -> Sentence:
        return read(sentence, language == "fr", landmarks_of(()))

    if (respelled := _respelled(question, text)) != question:
        question, by_rules = respelled, rules.rewrite(respelled, history)
    rewritten, typed = parsed(text), parsed(fragments.without_courtesy(question))
    old = frozenset(term for source in said for term in terms(source))
    if _invents(rewritten, old.union(terms(question), words(question), *map(words, said))):
        return None
    if _loses(typed, rewritten, asked):
        return None
    brought = terms_of(word for word in rewritten.words if word.counts) - terms_of(typed.words)
    if follows:
        return text if _resolves(rewritten, parsed(by_rules), typed, brought & old) else None
    return None if brought & old and _is_complete(typed, rewritten, asked) else text


def _cleaned(written: str) -> str:
    text = _MARKDOWN.sub("", written).strip()
    for _ in range(2):
        if label := _LABEL.match(text):
            text = text[label.end() :].strip()
        if text[:1] + text.rstrip(".")[-1:] in _QUOTES:
            text = text.rstrip(".")[1:-1].strip()
    return text


def _respelled(question: str, rewrite: str) -> str:
    """The question with its names as the rewrite spells them: "berln", "NYC"."""
    names: list[str] = re.findall(r"(?<= )[A-ZÀ-Ý]\w+(?: [A-ZÀ-Ý]\w+)*", rewrite)
    spellings = {fold(name): name for name in names}
    initials = {"".join(part[0] for part in words(name)): name for name in names if " " in name}
    written = set(words(rewrite))

    def mended(match: re.Match[str]) -> str:
        key = fold(match[0])
        if key in written or key in grammar.SMALL or meaning(key).evokes:
            return initials.get(key, match[0])
        close = get_close_matches(key, spellings, 1, 0.8)
        return spellings[close[0]] if close else initials.get(key, match[0])

    return re.sub(r"\b[^\W\d]+\b", mended, question)


def _is_question(text: str, by_rules: str) -> bool:
    """One question, or one request, and not much longer than it needs to be."""
    keys = words(text)
    if not keys or "\n" in text or len(keys) > 2 * len(words(by_rules)) + 14:
        return False
    breaks = re.compile(r"[?!]\s*\w|\w{3}[.:] +[A-ZÀ-Ý]")
    if len(breaks.findall(text)) > len(breaks.findall(by_rules)):
        return False
    opens = keys[0] in grammar.ASKING | grammar.AUXILIARIES | _REQUESTS
    return text.endswith("?") or opens or ("?" not in by_rules and keys[:2] == words(by_rules)[:2])


def _invents(rewritten: Sentence, known: frozenset[str]) -> bool:
    new = [word for word in rewritten.words if word.counts and not word.terms <= known]
    return len(new) > 5 or any(word.kind in ("name", "place", "number") for word in new)


def _says(sentence: Sentence, word: Word) -> bool:
    """Whether the sentence has this word, or for a common word one of like meaning."""
    if word.terms & terms_of(sentence.words):
        return True
    if word.kind in ("name", "place", "number"):
        return False
    sense = meaning(word.key).names
    return any(
        sense & meaning(other.key).names or (len(word.key) > 4 and word.key[:5] == other.key[:5])
        for other in sentence.words
    )


def _loses(typed: Sentence, rewritten: Sentence, asked: Sequence[str]) -> bool:
    """Whether what the follow-up brought is missing."""
    typed = fragments.fragment_of(typed, landmarks_of(())) or typed
    last = frozenset(terms(asked[-1])) if asked else frozenset()
    fresh = [word for word in typed.words if word.terms and not word.terms <= last]
    lost = [word for word in fresh if not _says(rewritten, word)]
    if any(word.kind in ("name", "place", "number") for word in lost):
        return True
    # A lost word may have been reworded, but only if the rewrite has words of its own.
    earlier = frozenset(term for text in asked for term in terms(text))
    reworded = terms_of(rewritten.words) - earlier - terms_of(typed.words)
    if not reworded:
        return bool(lost) and (len(lost) == len(fresh) or any(word.counts for word in lost))
    return (
        len(lost) == len(fresh)
        and sum(word.counts for word in lost) > 0
        and (len(lost) > 1 or len(typed.words) <= 3)
    )


def _resolves(
    rewritten: Sentence, by_rules: Sentence, typed: Sentence, recalled: frozenset[str]
) -> bool:
    if fragments.has_lead(rewritten) and fragments.fragment_of(rewritten, landmarks_of(())):
        return len(recalled) > 1
    places = [terms_of(w for w in s.words if w.kind == "place") for s in (rewritten, by_rules)]
    fragment = fragments.fragment_of(typed, landmarks_of(()))
    stale = places[0] - places[1]
    if fragment and places[1] and stale and _sits_beside(rewritten, stale):
        return False
    needed = [w for w in by_rules.words if w.counts and not w.terms <= terms_of(typed.words)]
    measures = any(word.key in grammar.ATTRIBUTES | {"much", "combien"} for word in rewritten.words)
    met = [w for w in needed if _says(rewritten, w) or (measures and w.key in grammar.ATTRIBUTES)]
    strays = [word for word in rewritten.words if word.counts and not _says(by_rules, word)]
    if fragment and len(strays) > 1 and needed and 2 * len(met) <= len(needed):
        return False
    return not needed or bool(recalled) or any(_says(rewritten, word) for word in needed)


def _sits_beside(rewritten: Sentence, stale: frozenset[str]) -> bool:
    """True for "à Paris pour Berlin", and not for the journey "from Paris to Berlin"."""
    return any(
        phrase.terms & stale and fold(phrase.preposition) not in ("from", "de", "depuis")
        for phrase in rewritten.phrases()
    )


def _is_complete(typed: Sentence, rewritten: Sentence, asked: Sequence[str]) -> bool:
    """Whether the question has a topic of its own, to which the rewrite adds the old one."""
    if fragments.fragment_of(typed, landmarks_of(())) or fragments.is_conditional(typed):
        return False
    earlier = frozenset(term for text in asked for term in terms(text))
    own = [w for w in typed.words if w.counts and w.key not in grammar.ATTRIBUTES]
    dragged = [
        word
        for word in rewritten.words
        if word.counts and word.key not in grammar.ATTRIBUTES and word.terms <= earlier
        if not _says(typed, word)
    ]
    if not dragged or not own:
        return False
    # "Is breakfast included?" names a thing and still leans on the last question.
    leaning = grammar.listed(
        "included inclus incluse compris covered other autre autres also aussi"
    )
    if leaning & {word.key for word in typed.words}:
        return False
    personal = any(word.key in ("i", "je", "j", "my", "mon", "ma", "mes") for word in typed.words)
    return (
        len(own) > 1
        or personal
        or len(typed.phrases()) > 1
        or own[0].kind != "noun"
        or (len(dragged) > 1)
    )
