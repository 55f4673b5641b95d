"""Write the new question as a person would: articles, prepositions and agreement."""

import re
from collections.abc import Iterable

from memoire.documents.follow_up.grammar import OF
from memoire.documents.follow_up.phrases import Phrase
from memoire.search import fold

Edit = tuple[int, int, str]
"""Where a stretch of text starts and ends, and what takes its place."""

_ELIDED = re.compile(
    r"\b(?:(l)[ea] (?![A-ZÉ])|(d|qu)e )(?=[aeiouéèêâîôAEIOUÉ]|h[ôoéeuia])"
    r"(?!ha(?:[mnu]|ll|rd|ri)|ho(?:ck|rs|t|u)(?!el)|huit)"  # an aspirated h: "le hammam"
)
_CONTRACTIONS = {"de le": "du", "de les": "des", "de des": "des", "à le": "au", "à les": "aux"}
_CONTRACTED = re.compile(rf"\b(?:{'|'.join(_CONTRACTIONS)})(?= )")
_WHICH = re.compile(r"quel(?:le)?s? (?:est|sont) (le |la |les |l['’])(\w+)", re.IGNORECASE)
_INVERTED = re.compile(
    r"([Ll]e |[Ll]a |[Ll]es |[Ll]['’])(\w+)[\w '’]* ((?:est|sont)-(?:il|elle)s?)(?: (\w+é)e?s?\b)?"
)
_COSTS = re.compile(r"(?<=ombien co[uû]te)(?:nt)?(?= (les?|la)\b)")
_ADVERBS = ("abroad", "overseas")
_FEMININE = ("ion", "ie", "te", "ee", "ure", "nce", "ale", "ite", "ise", "ette", "elle")


def is_feminine(noun: str) -> bool:
    """A guess from its ending."""
    return fold(noun).removesuffix("s").endswith(_FEMININE)


def is_plural(phrase: Phrase) -> bool:
    if phrase.sentence.french:
        return phrase.article in ("les", "des", "mes", "nos", "vos")
    head = phrase.words[-1]
    return head.kind == "noun" and head.key.endswith("s") and not head.key.endswith(("ss", "us"))


def agreed(question: str) -> str:
    """Mend "Quel est la caution" and "Combien coûte les retours"."""
    question = _COSTS.sub(lambda match: "nt" * (match[1] == "les"), question)
    if match := _INVERTED.match(question):
        article = match[1].strip().lower()
        plural, feminine = "s" * (article == "les"), _takes_e(article, match[2])
        verb = f"{'sont' if plural else 'est'}-{'elle' if feminine else 'il'}{plural}"
        said = f"{verb} {match[4]}{'e' * feminine}{plural}" if match[4] else verb
        return edited(question, [(match.start(3), match.end(), said)])
    if not (match := _WHICH.match(question)):
        return question
    article = match[1].strip().lower()
    feminine = _takes_e(article, match[2])
    opening = "quel" + "le" * feminine + ("s sont " if article == "les" else " est ")
    return edited(question, [(0, match.start(1), opening)])


def _takes_e(article: str, noun: str) -> bool:
    return article == "la" or (article != "le" and is_feminine(noun))


def asking_for(thing: str, french: bool, plural: bool) -> str:
    if french:
        return agreed(f"Quel est {thing} ?")
    return f"What {'are' if plural else 'is'} {thing}?"


def asking_about(aspect: Phrase, topic: str) -> str:
    french = aspect.sentence.french
    article = aspect.article or ("le" if french else "the")
    thing = spell(french, article, aspect.text, "de" if french else "of", topic)
    return asking_for(thing, french, is_plural(aspect))


def spell(french: bool, *pieces: str) -> str:
    """Join a preposition, an article and a noun: "de", "le", "hôtel" gives "de l'hôtel"."""
    text = " ".join(filter(None, pieces))
    if not french:
        return re.sub(r"\ban? (?=(\w))", lambda m: "an " if m[1] in "aeioAEIO" else "a ", text)
    text = re.sub(r"\b([ld]) (?=(\w))", _unelided, text)
    text = _ELIDED.sub(lambda m: f"{m[1] or m[2]}'", text)
    return _CONTRACTED.sub(lambda m: _CONTRACTIONS[m[0]], text)


def _unelided(match: re.Match[str]) -> str:
    return match[1] + ("'" if fold(match[2]) in "aeiouh" else "e ")


def edited(text: str, edits: Iterable[Edit]) -> str:
    """The text with each (start, end) replaced, still opening with a capital if it did."""
    capital = text[:1].isupper()
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return text[:1].upper() + text[1:] if capital else text


def replacement(piece: Phrase, old: Phrase) -> Edit:
    earlier = old.sentence
    end = earlier.words[old.last].end
    verb = old.opening - 1
    if not earlier.french and not old.preposition and earlier.key(verb) in ("is", "are"):
        followed = earlier.joined(old.last + 1) and old.sentence.words[old.last + 1].counts
        if not followed and piece.kind == "noun":
            article = "" if _goes_bare(piece, old) else piece.article or old.article
            written = spell(False, "are" if is_plural(piece) else "is", article, piece.text)
            return earlier.words[verb].start, end, written
    inside = earlier.joined(old.first) and earlier.words[old.first - 1].counts
    modifies = earlier.joined(old.last + 1) and earlier.words[old.last + 1].counts
    if inside or (modifies and not earlier.french and not old.article):
        return earlier.words[old.first].start, end, piece.text
    if piece.kind == "time" and old.kind != "time" and old.preposition:
        return earlier.words[old.opening].start, end, condition(piece)
    preposition, article = old.preposition, piece.article or old.article
    given = fold(piece.preposition)
    if piece.kind == "place":
        article = old.article if modifies else piece.article
    if piece.words[0].key in _ADVERBS:
        preposition = ""
    elif preposition and given and given not in OF | {"for", "pour", "about"}:
        preposition = piece.preposition
    elif earlier.french and piece.kind == "place" and fold(preposition) in ("a", "en"):
        preposition, article = _french_locative(piece, preposition)
    elif _goes_bare(piece, old):
        article = ""
    elif article == "des" and piece.article and old.article != "des":
        article = "les"
    written = spell(earlier.french, preposition, article, piece.text)
    return earlier.words[old.opening].start, end, written


def _goes_bare(piece: Phrase, old: Phrase) -> bool:
    """No article in "frais de repas" or "for trains"."""
    if old.sentence.french:
        return old.preposition in ("de", "en") and not old.article
    return old.article in ("a", "an") and not piece.article and is_plural(piece)


def _french_locative(place: Phrase, typed: str = "à") -> tuple[str, str]:
    if place.article in ("le", "les") or place.words[0].key == "etranger":
        return "à", place.article
    if place.article or "country" in place.words[0].topics:
        return "en", ""
    return typed if fold(typed) == "a" else "à", ""


def condition(piece: Phrase) -> str:
    french = piece.sentence.french
    preposition, article = piece.preposition, piece.article
    if piece.kind == "place" and fold(preposition) in ("", "for", "pour"):
        adverb = piece.words[0].key in _ADVERBS
        preposition, article = _french_locative(piece) if french else ("in" * (not adverb), article)
    elif not preposition and piece.kind == "time":
        preposition = "" if french else "on" if "day" in piece.words[0].topics else "for"
    elif not preposition or preposition in OF:
        preposition = "pour" if french else "for"
    return spell(french, preposition, article, piece.text)
