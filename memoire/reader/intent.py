"""Classify each sentence: question, statement, greeting, thanks or order."""

import re
from collections.abc import Iterator
from typing import Literal

from memoire.search import sentences, words

Intent = Literal["question", "statement", "greeting", "welcome", "goodbye", "order", "filler"]


def _any_of(choices: str) -> str:
    """A pattern for any of these words. An underscore stands for a space."""
    return "(?:" + "|".join(choices.split()).replace("_", " ") + r")\b"


# These patterns apply to a sentence's folded words, joined by single spaces.
_HELLO = _any_of(
    """hello hi hey hiya good_(?:morning|afternoon|evening) bonjour bonsoir salut coucou
    how_are_you(?:_doing|_today)? how_s_it_going (?:comment_)?ca_va(?:_bien)? comment_vas_tu
    comment_allez_vous tu_vas_bien nice_to_meet_you enchantee? what_s_up"""
)
_THANKS = _any_of("thanks thank_you thx cheers merci je_(?:te|vous)_remercie") + (
    r"(?:(?: a lot| so much| beaucoup)? (?:for|pour)(?: \w+){1,3}$)?"
)
_BYE = _any_of("bye goodbye see_you good_night au_revoir a_bientot a_demain bonne_(?:nuit|journee)")
_FILLER = _any_of(
    """ok okay so well and but oh ah hmm now then also please by_the_way btw sorry great perfect
    cool yes yeah no right good nice quick_question anyway alors bon et mais donc au_fait dis_donc
    d_accord super parfait oui non tres_bien pardon maintenant sinon s_il_(?:te|vous)_plait stp svp
    many"""
)
_PADDING = _any_of(
    """there again everyone all a_lot very_much so_much you later soon beaucoup bien encore
    infiniment mille_fois a_tous a_toi a_vous toi vous"""
)
_POLITE = rf"(?:{_HELLO}|{_THANKS}|{_BYE}|{_FILLER})"
_SMALL_TALK = re.compile(rf"(?:{_POLITE} ?)(?:(?:{_POLITE}|{_PADDING}) ?){{0,8}}+")
_PREAMBLE = re.compile(rf"(?:{_POLITE} ){{0,6}}")
_COULD_YOU = r"(?:(?:can|could|would|will) you (?:please )?|(?:peux|pourrais) tu |tu peux " + (
    r"|(?:pouvez|pourriez) vous |vous pouvez |est ce que (?:tu peux|vous pouvez) "
    r"|i (?:want|need|d like) you to |help me |aide[sz]? moi a )?(?:me |m )?"
)
_ORDER = re.compile(
    _COULD_YOU
    + _any_of(
        """write(?!_(?:this_|that_)?down) compose draft create generate make(?!_(?:that|it|a_note))
        draw translate calculate
        compute solve code implement fix debug explain summari[sz]e invent imagine sing suggest
        recommend rewrite brainstorm help ecri(?:s|vez|re) redige[rz]? compose[rz]? cree[rz]?
        genere[rz]? dessine[rz]? tradui(?:s|sez|re) calcule[rz]? resous corrige[rz]? explique[rz]?
        resume[rz]? invente[rz]? imagine[rz]? chante[rz]? raconte[rz]? propose[rz]? suggere[rz]?
        fais(?!_(?:je|tu)) faites(?!_vous) aide[rz]?
        (?:tell|give)_me_(?:a|an|some) donne[rz]?_(?:moi_)?(?:un|une|des)"""
    )
    + r"(?! (?:is|est|postal|\d+$|\w+ (?:is|est) \d))"
    + r"|(?:who|what) are you$|what can you do$|qui (?:es tu|etes vous)$|tu es qui$"
    + r"|que (?:sais|peux) tu faire$|que (?:savez|pouvez) vous faire$"
    + r"|(?:a |un )?(?:poem|poeme|haiku|joke)\b|une blague\b"
)
_ASKING = re.compile(
    _COULD_YOU
    + _any_of(
        """(?:tell|remind|give|show)_me(?!_(?:to|that)\\b) repeat list recall
        i_(?:forgot|forget|ve_forgotten|wonder|can_t_remember|don_t_remember)_(?:wh\\w+|how|my_name)
        i_(?:d_like|would_like|want|need)_to_know any_idea say_my name_my
        (?:rappelle|rappelez|dis|dites|redis|redites|donne|donnez|redonne|indique|cite)_moi(?!_de\\b)
        rappeler dire repete[rz]? je_me_demande j_ai_oublie_(?:ou|quel\\w*|comment|mon_(?:pre)?nom)
        (?:j_aimerais|je_voudrais|je_veux)_savoir tu_te_(?:souviens|rappelles)
        (?:tu_sais|vous_savez)_(?:ou|quel\\w*|qui|quand|comment|combien)
        vous_(?:vous_)?(?:souvenez|rappelez) te_(?:souviens|rappelles)_tu"""
    )
    + r"|(?:(?:in|at|on|for|to|from|with) )?(?:whats|wheres|what(?! an? )|which|who|whose|why"
    + r"|(?:when|where)(?! (?:i|we|my|you|he|she|they|it|the) )|how(?! (?:nice|lovely|cool)))\b"
    + r"|(?:do|does|did|am|is|are|was|were|have|has|can|should) (?:i|you|we|my|he|she|there)\b"
    + r"|(?:(?:a|de|d|dans|en|pour|avec|chez|depuis|sur|par) )?"
    + r"(?:quel(?:le)?s?|qui|quoi|combien|comment|pourquoi|ou(?! (?:alors|bien|plutot))"
    + r"|quand(?! (?:j|je|on|il|elle|nous|mon|ma|meme) )|qu est|que \w+ (?:je|tu|t|il|elle|vous))\b"
    + r"|est ce qu|(?:ai|suis|dois|puis|sais|connais|as|savez) (?:je|tu|vous)\b"
    + r"|.*\b(?:c est (?:quoi|qui|quand|combien)|j ai quel|(?<!importe )(?:ou|comment|quoi)$)"
    + r"(?<!sais pas quoi)"
)
_EXCLAIMING = re.compile(r"(?:how|quel(?:le)?s?)\b")
_AND_ASKS = re.compile(
    r",? (?:and|et) "
    r"(?=(?:wh(?:at|ich|o|ere|en)|how|quel(?:le)?s?|qui|où|quand|com(?:ment|bien))\b)"
)
_QUESTION_MARK = re.compile(r"\?[\s!?\"”»)*_]*$")
_CLAUSE_BREAK = re.compile(r"[,;:] +| [-–—] | (?=(?:and|but|so|et|mais|alors) )")
_FIRST_PERSON = re.compile(r"\b(?:i|my|we|our|je|j|mon|ma|mes|nous|notre|moi c)\b")


def intent_of(sentence: str) -> Intent:
    text = " ".join(words(sentence[:1000]))
    if not text or _SMALL_TALK.fullmatch(text):
        courtesies: dict[Intent, str] = {"welcome": _THANKS, "goodbye": _BYE, "greeting": _HELLO}
        return next(
            (k for k, form in courtesies.items() if re.search(rf"\b{form}", text)), "filler"
        )
    preamble = _PREAMBLE.match(text)
    start = preamble.end() if preamble else 0
    if _ORDER.match(text, start):
        return "order"
    if _QUESTION_MARK.search(sentence[-20:]):
        return "question"
    exclaims = sentence.endswith("!") and _EXCLAIMING.match(text, start)
    return "question" if _ASKING.match(text, start) and not exclaims else "statement"


def utterances(text: str, *, from_user: bool = True) -> Iterator[tuple[str, Intent]]:
    """Each sentence and its intent. "I'm Alice, what's my name?" counts as two."""
    for sentence in sentences(text):
        if not from_user:
            # An assistant's "Write to HR" and "What matters is…" inform: they ask nothing.
            asks = _QUESTION_MARK.search(sentence[-20:])
            yield sentence, "question" if asks else "statement"
        elif (intent := intent_of(sentence)) != "question":
            yield sentence, intent
        elif parts := _told_then_asked(sentence):
            yield parts[0], "statement"
            yield parts[1], intent_of(parts[1])
        else:
            asked = _AND_ASKS.split(sentence)
            whole = any(len(words(part)) < 3 for part in asked)  # "Where and when is it?"
            yield from ((part, intent) for part in ([sentence] if whole else asked))


def _told_then_asked(sentence: str) -> tuple[str, str] | None:
    for gap in _CLAUSE_BREAK.finditer(sentence, 0, 1000):
        told, asked = sentence[: gap.start()], sentence[gap.end() :]
        opening = words(told)
        if len(opening) < 3 or not _FIRST_PERSON.search(" ".join(opening)):
            continue
        if intent_of(told) != "statement":
            return None
        if len(words(asked[:200])) > 2 and intent_of(asked.rstrip("? \u00a0")) in (
            "question",
            "order",
        ):
            return told, asked
    return None
