"""Tell a courtesy, a fragment ("Et à Lyon ?") and a whole sentence apart."""

import re
from dataclasses import replace

from memoire.documents.follow_up import grammar
from memoire.documents.follow_up.landmarks import Landmarks
from memoire.documents.follow_up.phrases import Sentence, terms_of
from memoire.search import words

_LEAD = re.compile(
    r"""(?:(?:and|but|so|now|then|also|et|mais|alors|sinon|maintenant|puis|donc|ok|okay|merci
    |thanks|no|non|sorry|pardon|actually|plutot|i[ ]meant?|je[ ]voulais[ ]dire
    |(?:what|how|wat)[ ]?(?:about|abt|bout)|as[ ]for|regarding|concernant|quid|quant
    |qu[ ]?en[ ]est[ -]il|(?:en|pour)[ ]ce[ ]qui[ ]concerne|pour[ ]ce[ ]qui[ ]est|cote
    |(?:is[ ](?:it|that)[ ])?(?:the[ ])?same(?:[ ](?:question|thing))?|likewise|ditto|idem
    |(?:c[ ]est[ ]|est[ ]ce[ ])?(?:pareil|(?:la[ ])?meme[ ](?:chose|question))|de[ ]meme
    |(?:c[ ]est[ ])?combien(?=[ ](?:pour|a|en|au)[ ])|how[ ](?:much|many|long)(?=[ ](?:for|in)[ ])
    |(?:celui|celle|ceux|celles)(?![ ](?:ci|la)\b)|dans[ ]le[ ]cas|in[ ]the[ ]case
    |(?:if|si)[ ](?:it[ ]s|it[ ]is|c[ ]est)
    )[ ])+""",
    re.VERBOSE,
)
_TAIL = re.compile(
    r"""(?:[ ](?:then|too|instead|please|now|as[ ]well|ones?|thanks|alors|aussi|donc|du[ ]coup|svp
    |stp|merci|maintenant|plutot|s[ ]il[ ](?:te|vous)[ ]plait|(?:c[ ]est[ ])?(?:combien|pareil)
    |how[ ]much(?:[ ]is[ ]it)?|ca[ ]donne[ ]quoi|(?:is[ ]it[ ]the[ ])?same))+$""",
    re.VERBOSE,
)
_OPENING = re.compile(r"([^,.!;]{1,40})[,.!;]+ (?=\w)")
_CONDITION = re.compile(r"(?:(?:et|mais) (?=si |s['’]ils? )|(?:and|but|what) (?=if ))", re.I)
_VERBAL = grammar.ASKING | grammar.SUBJECTS | grammar.AUXILIARIES | {"if", "si"}
_POINTING = grammar.listed("its their this that there them son sa ses leur leurs ce cette ces bas")
_ORDERS = grammar.listed("tell give explain describe show parle parlez dis dites donne explique")
_SMALL_TALK = (
    "how are you",
    "how are you doing",
    "and you",
    "et toi",
    "et vous",
    "a demain",
    "a plus",
)
_NO_GREETING = grammar.listed("is are how comment est et and pour for le la les the a")
_ASKED_POLITELY = grammar.listed("hello hi hey bonjour salut va vas allez voila bientot revoir ok")
_LONGEST_FRAGMENT = 10
_LONGEST_COURTESY = 200


def is_courtesy(text: str) -> bool:
    if len(text) > _LONGEST_COURTESY:
        return False
    keys = words(text)
    said = set(keys)
    if " ".join(keys) in _SMALL_TALK:
        return True
    # "Is it good?", "et la note" and "à Nice" are made of the same words as a courtesy.
    asks = "?" in text or not _NO_GREETING.isdisjoint(keys[:1])
    if asks and (not said & _ASKED_POLITELY or keys[-1] == "nice"):
        return not said
    others = said - grammar.COURTESIES
    return not said or (others != said and others <= grammar.AROUND_COURTESIES)


def without_courtesy(text: str) -> str:
    """What follows an opening "Merci !" or "OK, thanks."."""
    while (opening := _OPENING.match(text)) and is_courtesy(opening[1]):
        text = text[opening.end() :]
    return text


def without_conjunction(sentence: Sentence) -> str:
    if sentence.key(0) not in ("et", "and", "mais", "but") or len(sentence.words) < 2:
        return sentence.text
    rest = sentence.text[sentence.words[1].start :]
    return rest[0].upper() + rest[1:] if sentence.text[0].isupper() else rest


def has_lead(sentence: Sentence) -> bool:
    """Whether it opens as only a follow-up does."""
    return bool(_LEAD.match(sentence.folded))


def is_conditional(sentence: Sentence) -> bool:
    """True for "Et si je dépasse ?", a condition with no question of its own."""
    return bool(_CONDITION.match(sentence.text)) and "," not in sentence.text


def fragment_of(sentence: Sentence, landmarks: Landmarks) -> Sentence | None:
    """The new words of a follow-up that has no verb of its own, or else `None`."""
    keys = sentence.folded
    lead, tail = _LEAD.match(keys), _TAIL.search(keys)
    first = lead[0].count(" ") if lead else 0
    last = len(sentence.words) - (tail[0].count(" ") if tail else 0)
    if sentence.words[-1].kind == "name":
        last = len(sentence.words)
    rest = sentence.words[first:last]
    if not 0 < len(rest) <= _LONGEST_FRAGMENT:
        return None
    for at, word in enumerate(rest, first):
        conjunction = word.key == "ou" and first < at and sentence.words[at - 1].counts
        pointing = word.key in _POINTING and (sentence.french or word.key != "son")
        if word.kind != "name" and ((word.key in _VERBAL and not conjunction) or pointing):
            return None
    # With no subject in sight, "cost" or "offre" is a noun.
    nouns = [replace(word, kind="noun") if word.kind == "verb" else word for word in rest]
    fragment = Sentence(sentence.text, nouns, sentence.french)
    phrases = fragment.phrases()
    if not phrases:
        return None
    if lead:
        verbs = any(word.kind == "verb" for word in rest[1:-1]) or rest[0].key in _ORDERS
        stated = sentence.text.endswith((".", "!")) and keys.startswith(("and ", "et "))
        return None if verbs or (stated and len(rest) > 3) else fragment
    if any(word.kind == "verb" for word in rest) or len(phrases) > 1 + fragment.is_preposition(0):
        return None
    phrase = phrases[0]
    known = all(term in landmarks for term in phrase.terms)
    alone = len(phrase.words) == 1 or all(word.kind != "noun" for word in phrase.words)
    if "?" in sentence.text:
        return fragment if alone or len(phrase.words) == 2 or phrase.preposition else None
    return fragment if known and (alone or phrase.preposition) else None


def name_alone(sentence: Sentence, earlier: Sentence | None) -> Sentence | None:
    """The new place or name, if that is all there is to "Et si je vais à Berlin ?"."""
    lead = _LEAD.match(sentence.folded)
    if not earlier or not (lead or is_conditional(sentence)):
        return None
    old = terms_of(earlier.words)
    new = [phrase for phrase in sentence.phrases() if not phrase.terms <= old]
    if len(new) != 1 or new[0].kind not in ("place", "name"):
        return None
    first = lead[0].count(" ") if lead else 1
    verbs = [word for word in sentence.words if word.kind == "verb" and not word.terms <= old]
    if sentence.key(first) not in ("si", "if") and (new[0].opening != first or verbs):
        return None
    return replace(sentence, words=sentence.words[new[0].first : new[0].last + 1])
