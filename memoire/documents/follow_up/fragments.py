"""Recognise a follow-up: a fragment ("Et à Lyon ?") or a pronoun ("Is it free?")."""

import re

from memoire.search import words
from memoire.search.subjects import PRONOUN

_LEAD = re.compile(
    r"(?i)(?:(?:and|but|so|now|then|et|mais|alors|sinon|maintenant|(?:what|how) about|quid|quant"
    r"|qu['’]en est[ -]il|(?:is it )?(?:the )?same(?: question| thing)?|pareil|idem"
    r"|(?:la )?m[êe]me (?:chose|question)|celui|celle)\b[ ,]*)+"
)
_TAIL = re.compile(
    r"(?i)(?:,? (?:then|too|instead|please|alors|aussi|du coup|s[tv]p|(?:c['’]est )?combien))*"
    r"[ ?!.]*$"
)
VERBAL = frozenset(
    """what whats which who when where why how quel quelle quels quelles qui que qu quoi quand
    comment combien pourquoi i we you he she they it je j tu il elle nous vous ils elles c ca if si
    is are was were do does did has have can could may must should will would est sont ai ont puis
    peut dois faut tell give explain describe list show compare parle parlez donne donnez explique
    expliquez""".split()
)
"""Words that show a clause: question words, subjects, auxiliaries and requests."""
_POINTS_BACK = re.compile(
    r"\b(?:its|their|this|these|those|that$|(?<!is )(?<!are )there|la bas|sa|ses|son|leurs?"
    r"|ce(?:t|tte|s)|y(?! a)|(?:comment|je|on|peut|faut il|pour) (?:le|la|les|l) \w+(?:er|ir))\b"
)
_STANDS_FOR_NOTHING = re.compile(
    r"\b(?:faut il|il faut|y a t il|il y a|it \w+ to|il \w+ de|ca coute de|heure est il"
    r"|time is it)\b"
)
_ARTICLE = re.compile(r"\b(?:the|an|my|le|la|les|l|une?|mon|ma|mes)\b|\ba (?!t |quel)")
_MOST_WORDS = 6


def fragment_of(question: str) -> str:
    """The new words of a follow-up with no verb: "Et pour Berlin ?" gives "pour Berlin"."""
    lead = _LEAD.match(question)
    text = _TAIL.sub("", question[lead.end() if lead else 0 :], count=1)
    found = words(text)
    # With no "And" before it, only "Berlin ?" or "On Linux?" is surely a fragment.
    most = _MOST_WORDS if lead else 2 if "?" in question else 0
    return text if len(found) <= most and VERBAL.isdisjoint(found) else ""


def refers_back(question: str) -> bool:
    """Whether the question may need the one before it."""
    found = words(question)
    text = _STANDS_FOR_NOTHING.sub("", " ".join(found))
    # In "Le train est-il remboursé ?", the pronoun has its noun before it.
    pronoun = PRONOUN.search(text)
    unexplained = pronoun and not _ARTICLE.search(text, 0, pronoun.start())
    short = len(found) <= 2 and "?" in question
    return bool(unexplained or short or _LEAD.match(question) or _POINTS_BACK.search(text))
