"""From a text to its terms: words without case, accents, elisions or endings.

Nothing here asks which language a text is in. A question of two words can't tell, and a word must
give the same term there as in a long text.
"""

import re
import threading
import unicodedata
from functools import cache, lru_cache
from typing import Any

WORD = re.compile(r"\d+(?:[.,]\d+)+|[^\W_]+")
_SIGNED = re.compile(r"\b[a-z]+(?:\+\+?|#)(?![\w+#])")
"""A name such as C++, C# or Disney+. It counts beside its letters alone."""
UNSPACED = re.compile(
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\u3400-\u9fff]+)"
)
"""A run of Thai, Lao, Burmese, Khmer, Japanese or Chinese."""
_IDEOGRAM = re.compile("[\u3400-\u9fff]")
LONGEST_WORD = 40
"""Anything longer is no word of either language: it is neither stemmed nor cached."""

# "car", "son" and "ton" are missing on purpose: each means something in the other language.
STOP_WORDS = frozenset(
    """a about after again all also am an and any are aren as at be because been before being both
    but by can could couldn d did didn do does doesn doing don each for from had has hasn have haven
    having he her here hers herself him himself his how i if in into is isn it its itself just ll m
    me might mine more most much must my myself no nor not of off on once only onto or other our
    ours out over re s shall she should so some such t than that the their theirs them then there
    these they this those through to too until up us ve very was wasn we were weren what when where
    which while who whom whose why will with would wouldn you your yours yourself

    ai aie ait alors au aura aurai aurais aurait aussi aux avaient avais avait avec avez avoir avons
    c ca ce ceci cela celle celles celui ces cet cette ceux chez combien comme comment dans de des
    donc dont du elle elles en es est et etaient etais etait etes etre eu eux il ils j je jusqu l
    la laquelle le lequel les lesquelles lesquels leur leurs lorsqu lorsque lui ma mais mes moi mon
    n ne ni nos notre nous ont ou par parce pas peu peut peux plus pour pourquoi puis puisqu qu
    quand que quel quelle quelles quels qui quoi sa sans se sera serai serait ses si soit sommes
    sont suis sur ta te tes toi tous tout toute toutes tres tu un une vos votre vous y""".split()
)

# Forms that no stemmer links to their word, as form:word.
_IRREGULAR = dict(
    pair.split(":")
    for pair in """ate:eat eaten:eat began:begin begun:begin bought:buy broke:break broken:break
    brought:bring built:build came:come caught:catch children:child chose:choose chosen:choose
    drank:drink drew:draw drawn:draw drove:drive driven:drive feet:foot felt:feel flew:fly flown:fly
    forgot:forget found:find gave:give given:give goes:go gone:go went:go got:get grew:grow
    grown:grow heard:hear held:hold kept:keep knew:know known:know learnt:learn lost:lose made:make
    men:man met:meet paid:pay ran:run rode:ride said:say sang:sing saw:see seen:see sent:send
    slept:sleep sold:sell spent:spend spoke:speak spoken:speak swam:swim taught:teach
    thought:think told:tell took:take taken:take wives:wife woke:wake women:woman won:win wore:wear
    wrote:write written:write favorite:favourite color:colour colors:colour
    appris:apprendre apprend:apprendre apprends:apprendre bois:boire boit:boire bu:boire
    conduis:conduire conduit:conduire doit:devoir dois:devoir doivent:devoir ecris:ecrire
    ecrit:ecrire fais:faire fait:faire font:faire prend:prendre prends:prendre pris:prendre
    recu:recevoir recoit:recevoir vais:aller va:aller vont:aller vecu:vivre vis:vivre vit:vivre
    viens:venir vient:venir venu:venir yeux:oeil jeux:jeu animaux:animal chevaux:cheval""".split()
)
# Words whose stem would be that of a common, unrelated word.
_WHOLE = frozenset(
    """care mari marie mars mere news paris parent plane pere porte repas sale site ville
    visa""".split()
)
_ACCENT = re.compile("[\u0300-\u036f]")
_ENDING = re.compile(r"(?<=\w{3})(?:iqu|[eisx])+$")
_DOUBLED = re.compile(r"(?<=\w\w)([a-z])\1$")
_STEMMING = threading.Lock()  # a Snowball stemmer keeps the word that it is working on


def unaccented(text: str) -> str:
    """The text without accents or ligatures and with straight apostrophes, its case kept."""
    if text.isascii():
        return text
    text = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return text.replace("’", "'").replace("œ", "oe").replace("Œ", "Oe").replace("æ", "ae")


def fold(text: str) -> str:
    return unaccented(text).lower()


def words(text: str) -> list[str]:
    """Every word, folded. An elision is a word of its own: "l'hôtel" gives "l" and "hotel".

    Where a script has no spaces, each pair of characters stands for a word, as does an ideogram.
    """
    text = fold(text)
    signed = _SIGNED.findall(text) if "+" in text or "#" in text else []
    if text.isascii():
        return WORD.findall(text) + signed
    found = []
    for number, run in enumerate(UNSPACED.split(text)):
        if number % 2:
            found += [run[i : i + 2] for i in range(len(run) - 1)] + _IDEOGRAM.findall(run)
        else:
            found += WORD.findall(run)
    return found + signed


def terms(text: str) -> list[str]:
    """The terms to index or to search for, in order, without the stop words."""
    return [term(word) for word in words(text) if word not in STOP_WORDS]


def term(word: str) -> str:
    """The stem of a folded word."""
    stemmed = len(word) <= LONGEST_WORD and word.isalpha() and word < "\u0e00"
    return _stem(word) if stemmed else word


def base_form(word: str) -> str:
    """The dictionary form of an irregular word, and any other word as it is."""
    return _IRREGULAR.get(word, word)


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    word = base_form(word)
    for whole in (word, word.removesuffix("s")):
        if whole in _WHOLE:
            return whole + "_"
    # Both stemmers run on every word. English has already taken some French endings and not
    # others, so French runs until all the forms meet, and what still differs is trimmed.
    with _STEMMING:
        english, french = _stemmers()
        stem: str = english.stemWord(word)
        while (shorter := french.stemWord(stem)) != stem and len(shorter) >= 3:
            stem = shorter
    return _DOUBLED.sub(r"\1", _ENDING.sub("", stem))


@cache
def _stemmers() -> tuple[Any, Any]:
    import snowballstemmer  # without PyStemmer, slow to import: it loads thirty languages

    return snowballstemmer.stemmer("english"), snowballstemmer.stemmer("french")
