"""Replace "it", "sa" or "là-bas" with what the earlier question was about."""

import re

from memoire.documents.follow_up import grammar
from memoire.documents.follow_up.grammar import listed
from memoire.documents.follow_up.phrases import Sentence
from memoire.documents.follow_up.wording import Edit, edited, spell
from memoire.search import fold

_IMPERSONAL = re.compile(
    r"\b(?:it (?:is |s |be )?(?:possible|ok|okay|true|necessary|allowed|mandatory|required|safe"
    r"|better|legal|take|takes|cost|costs)(?: for \w+)? (?:to|that)\b(?!.* (?:it|them)\b)"
    r"|you there|ca (?:coute|prend) (?:de|d) \w+(?:er|ir|re)"
    r"|time is it|it rain|il (?:\w+ )?(?:faut|faudra|y a|existe|arrive|pleut|plait|reste|s agit)"
    r"|(?:faut|faudra|faudrait|y a t|y aura t|existe t|passe t|reste t|heure est|agit|en est) il"
    r"|(?:est il|il est|c est|est ce) (?:possible|permis|obligatoire|necessaire|interdit|vrai)"
    r" (?:de|d|que|qu)\b(?! (?:le|la|l|les) \w+(?:er|ir|re)\b))"
)
_CLAUSES = listed("and or but if when because et ou mais si quand")
_PLACES = listed("city country town place ville pays endroit")


def resolve(question: Sentence, topic: str, place: str) -> str | None:
    """The question with its first pronoun spelled out, or `None` if it has none to resolve."""
    keys = question.folded
    empty = {
        at
        for match in _IMPERSONAL.finditer(keys)
        for at in range(keys.count(" ", 0, match.start()), keys.count(" ", 0, match.end()) + 1)
    }
    if any(word.kind == "place" for word in question.words) and place:
        topic, place = topic.removesuffix(f" {place}"), ""
    for at in range(len(question.words)):
        if _has_own_topic(question, at):
            break
        if at in empty or question.words[at].kind == "name":
            continue
        if edit := _there(question, at, place or (topic and _at(question, topic))):
            return edited(question.text, [edit])
        if topic and (edits := (_french if question.french else _english)(question, at, topic)):
            named = set(fold(topic).split()) - grammar.SMALL
            return None if named <= set(keys.split()) else edited(question.text, edits)
    return None


def _at(question: Sentence, topic: str) -> str:
    return spell(question.french, "à" if question.french else "at", topic)


def _has_own_topic(question: Sentence, at: int) -> bool:
    """In "What is a visa and who needs it?", "it" is the visa."""
    if not any(word.counts for word in question.words[:at]):
        return False
    gap = question.text[question.words[at - 1].end : question.words[at].start]
    return question.key(at) in _CLAUSES or any(mark in gap for mark in ",.?;:")


def _there(question: Sentence, at: int, place: str) -> Edit | None:
    key, before, after = question.key(at), question.key(at - 1), question.key(at + 1)
    start = question.words[at].start
    if not place:
        return None
    if (key, after) in (("la", "bas"), ("sur", "place"), ("over", "there")) or key == "labas":
        return start, question.words[at + (key != "labas")].end, place
    if key == "there" and before not in grammar.AUXILIARIES and after not in grammar.AUXILIARIES:
        if before in ("get", "go", "fly", "travel", "drive", "going"):
            place = "to " + place.partition(" ")[2]
        return start, question.words[at].end, place
    if key in ("this", "that", "ce", "cet", "cette") and after in _PLACES:
        return start, question.words[at + 1].end, place.partition(" ")[2]
    return None


def _demonstrative(question: Sentence, at: int, topic: str) -> list[Edit]:
    """Resolves "this plan" after a question on a plan, but not "this year"."""
    after = question.key(at + 1)
    if after in grammar.GENERIC or (
        after not in grammar.SMALL and after in re.split(r"\W", fold(topic))
    ):
        return [_put(question, at, at + 1, topic)]
    return []


def _put(question: Sentence, first: int, last: int, topic: str) -> Edit:
    if question.french and question.key(first - 1) in ("de", "a", "qu"):
        first -= 1
        link = "que" if question.key(first) == "qu" else question.words[first].text
        topic = spell(True, link, topic)
    return question.words[first].start, question.words[last].end, topic


def _english(question: Sentence, at: int, topic: str) -> list[Edit]:
    key, before, after = question.key(at), question.key(at - 1), question.key(at + 1)
    if key in ("it", "they", "them", "he", "she", "him"):
        contracted = after in ("s", "re")
        verb = {"s": " is", "re": " are"}.get(after, "")
        return [_put(question, at, at + contracted, topic + verb)]
    earlier_noun = any(
        word.counts and word.key not in grammar.ATTRIBUTES for word in question.words[:at]
    )
    if key in ("its", "their", "his", "her") and after:
        if earlier_noun and not question.is_preposition(at - 1):
            return []
        owned = next((p for p in question.phrases() if p.first == at + 1), None)
        if owned and grammar.PREPOSITIONS & set(topic.split()):
            return [_put(question, at, owned.last, f"the {owned.text} of {topic}")]
        return [_put(question, at, at, topic + ("'" if topic.endswith("s") else "'s"))]
    if key in ("this", "that", "these", "those"):
        if edits := _demonstrative(question, at, topic):
            return edits
        following = question.words[at + 1] if after else None
        said_of = not following or not following.counts or after.endswith(("able", "ed"))
        said_of = said_of or (at + 2 == len(question.words) and before in grammar.BE)
        governed = before in grammar.AUXILIARIES or (before and not after)
        if said_of and governed and (following is None or following.kind != "time"):
            return [_put(question, at, at, topic)]
    if key == "one" and not after and before and not question.words[at - 1].counts:
        return [] if before == "which" else [_put(question, at, at, topic)]
    return []


def _french(question: Sentence, at: int, topic: str) -> list[Edit]:
    key, before, after = question.key(at), question.key(at - 1), question.key(at + 1)
    words = question.words
    subject_before = any(
        phrase.last < at
        and (phrase.article or phrase.kind != "noun" or phrase.first == 0)
        and not (phrase.last >= at - 2 and phrase.last == phrase.first == 0)
        and not phrase.preposition
        for phrase in question.phrases()
    )
    if key in ("il", "elle", "ils", "elles"):
        verb = at - 1 - (before == "t")
        inverted = at and (question.text[words[at].start - 1] == "-" or before == "t")
        if not (inverted or before in grammar.AUXILIARIES) or verb < 0:
            return [_put(question, at, at, topic)]
        if subject_before:
            return []
        if not after and verb:
            return [(words[verb].end, words[at].end, f" {topic}")]
        while question.key(verb - 1) in ("y", "en", "se", "s", "ne", "n", "me", "m"):
            verb -= 1
        text = words[verb].text
        return [(words[verb].start, words[verb].end, f"{topic} {text.lower()}")]
    if key in ("ca", "cela", "ceci"):
        if question.key(at - 1) == "combien" and after == "coute":
            return [(words[at].start, words[at + 1].end, f"{words[at + 1].text} {topic}")]
        return [] if subject_before else [_put(question, at, at, topic)]
    if key in ("celui", "celle", "ceux", "celles") and after in ("ci", "la"):
        return [_put(question, at, at + 1, topic)]
    if (key, after) == ("c", "est") and not any(p.article for p in question.phrases()):
        own = any(phrase.kind in ("name", "place") for phrase in question.phrases())
        if question.key(at + 2) != "quoi" and not own and not subject_before:
            return [_put(question, at, at + 1, f"{topic} est")]
    if (before, key) == ("est", "ce") and after not in ("que", "qu", "qui", "") and at == 1:
        return [(words[0].start, words[at].end, f"est-ce {spell(True, 'que', topic)} est")]
    if key in ("ce", "cet", "cette", "ces"):
        return _demonstrative(question, at, topic)
    if key in ("son", "sa", "ses", "leur", "leurs") and after and not subject_before:
        last = next((p.last for p in question.phrases() if p.first == at + 1), at + 1)
        article = {"sa": "la", "ses": "les", "leurs": "les"}.get(key, "le")
        owned = spell(True, article, question.between(at + 1, last), "de", topic)
        return [_put(question, at, last, owned)]
    if key in ("le", "la", "l", "les", "en", "y") and after and _is_object(question, at):
        if key == "y":
            topic = spell(True, "à", topic)
        return [(words[at].start, words[at + 1].end, f"{words[at + 1].text} {topic}")]
    return []


def _is_object(question: Sentence, at: int) -> bool:
    """True in "Puis-je le reporter ?", and not in "Où est le dossier ?"."""
    before, verb = question.key(at - 1), question.key(at + 1)
    inverted = question.text[question.words[at - 1].start - 1 : question.words[at - 1].start] == "-"
    inverted = inverted or question.key(at - 2) in grammar.MODALS
    if before == "qui" and at == 1 and len(question.words) == 3:
        return True
    if before in ("je", "on") and not inverted:
        return verb not in grammar.SMALL
    governor = question.key(at - 2) if inverted and before in grammar.SUBJECTS | {"on"} else before
    if governor not in grammar.MODALS | {"comment", "ou", "quand", "pourquoi", "de", "pour"}:
        return False
    opens = not any(word.counts for word in question.words[:at])
    if governor not in grammar.MODALS and not opens and question.key(at) not in ("y", "en"):
        return False
    noun = question.key(at + 2) in grammar.AUXILIARIES or verb.endswith(("aire", "ure", "oire"))
    noun = noun or verb in listed("dossier courrier loyer titre nombre centre diner dejeuner offre")
    return verb == "faire" or (verb.endswith(("er", "ir", "re")) and not noun)
