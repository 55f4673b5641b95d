"""Recognise greetings and thanks, in French and English."""

import re

from memoire.search import words

_COURTESIES = frozenset(
    """hello hi hey hiya morning afternoon evening night thanks thank thx ty cheers bye goodbye ok
    okay great perfect good fine nice cool super awesome excellent wonderful brilliant understood
    noted alright right sure yes yeah yep no nope sorry please welcome interesting wow oh ah hmm
    helpful clear appreciate appreciated see got sense
    bonjour bonsoir salut coucou merci remercie revoir bientot parfait genial bien bon bonne accord
    dac entendu compris note oui ouais non pardon desole desolee voila top nickel interessant clair
    utile marche va allez vas cordialement impeccable""".split()
)
_AROUND_COURTESIES = frozenset(
    """a all and again are am answer answers day do for have help how i information info is it
    later lot m makes many me much really s so soon that thats the there this to too very was you
    your everyone doing au aide ai beaucoup c ca cest ces comment d de demain encore est et
    informations infos j je journee l la le les mille moi plus pour prochaine reponse reponses
    soiree ta te toi ton tous tout tres tu votre vous infiniment nuit monde""".split()
)
_OPENING = re.compile(r"([^,.!;]{1,40})[,.!;]+ (?=\w)")
_SMALL_TALK = (
    "how are you",
    "how are you doing",
    "and you",
    "et toi",
    "et vous",
    "a demain",
    "a plus",
)
_NO_GREETING = frozenset("is are how comment est et and pour for le la les the a".split())
_ASKED_POLITELY = frozenset(
    "hello hi hey bonjour salut va vas allez voila bientot revoir ok".split()
)
_LONGEST_COURTESY = 200


def is_courtesy(text: str) -> bool:
    """True for a message that has nothing to rewrite or to search for."""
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
    others = said - _COURTESIES
    return not said or (others != said and others <= _AROUND_COURTESIES)


def without_courtesy(text: str) -> str:
    """What follows an opening "Merci !" or "OK, thanks."."""
    while (opening := _OPENING.match(text)) and is_courtesy(opening[1]):
        text = text[opening.end() :]
    return text
