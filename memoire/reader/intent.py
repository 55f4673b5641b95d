"""Classify each sentence: question, statement, greeting, thanks or order."""

import re
from itertools import groupby, pairwise
from typing import Literal

from memoire.reader.spelling import respelled
from memoire.search import sentences, words
from memoire.search.shapes import SHAPES
from memoire.text.caching import cached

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
POLITE = rf"(?:{_HELLO}|{_THANKS}|{_BYE}|{_FILLER})"
_SMALL_TALK = re.compile(rf"(?:{POLITE} ?)(?:(?:{POLITE}|{_PADDING}) ?){{0,8}}+")
_PREAMBLE = re.compile(rf"(?:{POLITE} ){{0,6}}")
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
_QUESTION_MARK = re.compile(r"\?[\s!?\"”»)*_]*$")
# A clause begins after punctuation, or where a direct question does, which needs none.
_CLAUSE = re.compile(
    r"(?i)(?<=[,;:] )|(?<= [-–—] )|(?<= )(?=(?:and|but|so|et|mais|alors) (?:you|toi|vous)\W*$"
    r"|(?:(?:and|but|so|et|mais|alors) )?(?:"
    r"(?:what|where|when|how)(?: \w+)??(?:['’]?s| is| are| do| does| can| should) "
    r"(?:i|you|we|s?he|it|they|there|my|your|the|this|that|an?)\b"
    r"|(?:can|could|do|should) (?:you|i)\b|(?:tu|vous) (?:peux|pouvez|sais|savez|connais)"
    r"|(?:(?:que|où|comment|quand) (?:me )?)?(?:\w+-(?:tu|je)|\w+ez-vous|(?:peux|sais) tu)\b"
    r"|(?:qu.|où )?est.ce qu|c.?est quoi|quel(?:le)?s? (?:est|sont)|(?:comment )?[cç]a va))"
    r"|(?<= )(?=(?:and|et) (?:wh|how|qu|où|com))"
)
_AND_ASKS = re.compile(
    r",? (?:and|et) (?=(?:wh(?:at|ich|o|ere|en)|how|quel\w*|qui|où|quand|com(?:ment|bien))\b)"
)
_GAPS = " \u00a0\u202f,;:-–—"
_TELLS = re.compile(
    r"(?!(?:if|si|when|quand|for|pour)\b)(?=\w+ \w+ \w)(?!.*\bwh(?:at|ere|o|en)$)"
    r".*\b(?:i|my|we|our|je|j|mon|ma|mes|nous|notre|is|are|est|sont)\b"
)


def intent_of(sentence: str) -> Intent:
    text = " ".join(words(respelled(sentence[:1000])))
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


@cached(longest=2000, held=2048)
def utterances(text: str, *, from_user: bool = True) -> list[tuple[str, Intent]]:
    """Each sentence and its intent. "I'm Alice, what's my name?" counts as two."""
    if from_user:
        return [part for sentence in sentences(text) for part in _clauses(sentence)]
    # An assistant's "Write to HR" and "What matters is…" inform: they ask nothing.
    return [
        (sentence, "question" if _QUESTION_MARK.search(sentence[-20:]) else "statement")
        for sentence in sentences(text)
    ]


def _clauses(sentence: str) -> list[tuple[str, Intent]]:
    """What a sentence tells, apart from what it asks. One that does only one thing stays whole."""
    whole = intent_of(sentence)
    starts = sorted({0, *(found.start() for found in _CLAUSE.finditer(sentence, 0, 1000))})
    clauses = [sentence[start:end] for start, end in pairwise([*starts, len(sentence)])]
    if len(clauses) == 1:
        return [(sentence, whole)]
    asking = {c for c in clauses if intent_of(c.rstrip("?" + _GAPS)) in ("question", "order")}
    if whole == "question" and not (asking and _tells(clauses[-1])):
        asking.add(clauses[-1])  # the question mark is its own
    runs = [(asks, "".join(run)) for asks, run in groupby(clauses, asking.__contains__)]
    told = [text.rstrip("?" + _GAPS) for asks, text in runs if not asks and _tells(text)]
    asked = "".join(text for asks, text in runs if asks or not _tells(text)).strip(_GAPS)
    # "I have a dog, who is old" asks nothing, though a question could open as its end does.
    direct = whole != "statement" or any(_CLAUSE.match(f" {c}", 1) for c in asking)
    if not (told and direct) or len(words(asked)) < 2:  # "It is at 9, right?" only asks
        told, asked = [], sentence
    intent = intent_of(asked)
    parts = _AND_ASKS.split(asked) if intent == "question" else [asked]
    if any(len(words(part)) < 3 for part in parts):  # "Where and when is it?"
        parts = [asked]
    statements: list[tuple[str, Intent]] = [(text, "statement") for text in told]
    return statements + [(part, intent) for part in parts]


def _tells(clause: str) -> bool:
    text = respelled(clause[:1000])
    tells = _TELLS.match(" ".join(words(text))) or SHAPES["name"].search(text)
    return bool(tells) and intent_of(clause.rstrip("?" + _GAPS)) == "statement"
