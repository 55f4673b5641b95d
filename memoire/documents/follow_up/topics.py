"""What a question is about, and where: what the next question's pronouns stand for."""

from collections.abc import Collection

from memoire.documents.follow_up import grammar
from memoire.documents.follow_up.landmarks import Landmarks
from memoire.documents.follow_up.phrases import Phrase, Sentence, terms_of
from memoire.documents.follow_up.wording import is_feminine, is_plural, spell
from memoire.search import fold

_ONE = grammar.listed("it its il elle sa son ses")
_MANY = grammar.listed("they them their ils elles leur leurs")


def topic_of(question: Sentence, landmarks: Landmarks, pronouns: Collection[str] = ()) -> str:
    """The phrase that a pronoun in the next question most likely stands for."""
    phrases = question.phrases()
    label = landmarks.spot(terms_of(question.words)).label

    def salience(phrase: Phrase) -> float:
        things = [word for word in phrase.words if word.key not in grammar.ATTRIBUTES]
        score = {"name": 2, "noun": 1, "place": 0.4}.get(phrase.kind, -1) if things else -2
        score += 2 * (phrase.kind != "place" and bool(terms_of(things) & label))
        score += 1.1 * (phrase.preposition in grammar.OF) + 0.3 * bool(phrase.article)
        score += 1.5 * _agreement(phrase, pronouns) * bool(things and phrase.kind == "noun")
        return score + 0.3 * min(len(things), 3)

    if not phrases:
        return ""
    best = max(phrases, key=salience)
    last = best.last
    if question.key(0) in grammar.AUXILIARIES and best.terms & label:
        # In "Is aspirin risky?", the documents show where the subject ends.
        while question.words[last].kind == "noun" and not question.words[last].terms & label:
            last -= 1
    for phrase in phrases:
        headed = bool(phrase.terms & label) and not label <= best.terms
        if phrase.opening == last + 1 and (phrase.kind == "place" or headed):
            last = phrase.last
    text = question.between(best.first, last)
    if best.first == 0 and best.kind == "noun":
        text = text[0].lower() + text[1:]
    article = best.article
    if question.french and not article and best.kind == "noun":
        head = best.words[0].key
        article = "les" if head.endswith("s") else "la" if is_feminine(head) else "le"
    text = spell(question.french, article, text)
    for phrase in phrases:
        if phrase.kind == "place" and not best.first <= phrase.first <= last:
            return f"{text} {place_in(question)}"
    for phrase in phrases:
        # "Une prime", in "Les cadres ont-ils une prime ?", is that of the "cadres".
        headed = phrase.terms <= label and bool(best.terms & label)
        headed = headed and not (phrase.preposition or best.preposition)
        if headed and phrase.last < best.first and phrase.words[0].key not in grammar.ATTRIBUTES:
            link = "pour" if question.french else "for"
            return spell(question.french, text, link, phrase.article, phrase.text)
    return text


def _agreement(phrase: Phrase, pronouns: Collection[str]) -> int:
    """1 if the next question's pronoun can stand for the phrase, -1 if it can't, else 0."""
    if not _MANY.isdisjoint(pronouns):
        return 1 if is_plural(phrase) else -1
    if not _ONE.isdisjoint(pronouns) and is_plural(phrase):
        return -1
    if phrase.article in ("le", "un", "la", "une") and ("il" in pronouns) != ("elle" in pronouns):
        return 0 if ("elle" in pronouns) == (phrase.article in ("la", "une")) else -1
    return 0


def place_in(sentence: Sentence) -> str:
    """The last place that it names, with its preposition: "à Paris"."""
    for phrase in reversed(sentence.phrases()):
        located = fold(phrase.preposition) in ("a", "en", "in", "at", "dans")
        if located and phrase.kind in ("place", "name"):
            return sentence.between(phrase.opening, phrase.last)
        if names := [word.text for word in phrase.words if word.kind == "place"]:
            return " ".join(["à" if sentence.french else "in", *names])
    return ""
