"""What a question is about, and where: what the next question's pronouns stand for."""

from memoire.rewriting import grammar
from memoire.rewriting.landmarks import Landmarks
from memoire.rewriting.phrases import Phrase, Sentence, terms_of
from memoire.rewriting.wording import is_feminine, spell
from memoire.search import fold


def topic_of(question: Sentence, landmarks: Landmarks) -> str:
    """The phrase that a pronoun in the next question most likely stands for."""
    phrases = question.phrases()
    label = landmarks.spot(terms_of(question.words)).label

    def salience(phrase: Phrase) -> float:
        things = [word for word in phrase.words if word.key not in grammar.ATTRIBUTES]
        score = {"name": 2, "noun": 1, "place": 0.4}.get(phrase.kind, -1) if things else -2
        score += 2 * (phrase.kind != "place" and bool(terms_of(things) & label))
        score += 1.1 * (phrase.preposition in grammar.OF) + 0.3 * bool(phrase.article)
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
    return text


def place_in(sentence: Sentence) -> str:
    """The last place that it names, with its preposition: "à Paris"."""
    for phrase in reversed(sentence.phrases()):
        located = fold(phrase.preposition) in ("a", "en", "in", "at", "dans")
        if located and phrase.kind in ("place", "name"):
            return sentence.between(phrase.opening, phrase.last)
        if names := [word.text for word in phrase.words if word.kind == "place"]:
            return " ".join(["à" if sentence.french else "in", *names])
    return ""
