"""Tell French from English, by their small words."""

import re

from memoire.text.caching import cached_if_short

_FRENCH = frozenset(
    """le la les un une des du de au aux et est sont suis es ai avez avons ont je tu il elle nous
    vous ils elles mon ma mes ta tes sa ses notre votre nos vos leur ce cet cette ces ça que qui
    quoi quel quelle quels quelles où quand comment combien pourquoi dans avec sans pour sur chez
    pas ne mais ou donc très moi toi se en à oui bonjour bonsoir salut merci voici aussi
    bien non moins tout tous toute par comme alors fait faire peux veux dois vais puis sais
    habite appelle ans prenom nom ecris donne dis rappelle raconte revoir coucou ca deja
    j' l' d' m' c' n' s' t' qu'""".split()
)
_ENGLISH = frozenset(
    """the an and is are am was were be been have has had i you he she it we they my your his her
    our their this that these those what which who where when how why in with without for at of to
    from not but or so very do does did can will would about yes hello hi hey thanks thank please
    no by as if its any some could should there many much like love live name write tell give
    remind make good bye goodbye actually sorry im whats
    's 'm 're 've 'll 't""".split()
)
# Spanish, Italian, Portuguese, Catalan, Romanian and Dutch share many of the others.
_ONLY_FRENCH = frozenset(
    """une aux et sont suis avez avons nous vous ils elle elles cette ça quoi où combien pourquoi
    dans avec pour chez très moi oui bonjour merci aussi j' qu'""".split()
)
_WORD = re.compile(r"\b(?:qu|[jldmcnst])'(?=\w)|(?<=\w)'(?:s|m|re|ve|ll|t)\b|[^\W\d_]+")
_ACCENT = re.compile("[àâçéèêëîïôùûœ]")


def language_of_instructions(text: str) -> str:
    """`"fr"` for what is surely French, and `"en"` for any other language."""
    words = _words(text)
    sure = sum(word in _ONLY_FRENCH for word in words) >= len(words) / 20
    return "fr" if sure and detect(text) == "fr" else "en"


def _words(text: str) -> list[str]:
    return _WORD.findall(text[:2000].lower().replace("’", "'"))


@cached_if_short
def detect(text: str) -> str | None:
    """`"fr"`, `"en"`, or `None` when the text gives no sign of either."""
    words = _words(text)
    french = sum(1.0 if word in _FRENCH else 0.5 * bool(_ACCENT.search(word)) for word in words)
    english = sum(word in _ENGLISH for word in words)
    if french == english:
        return None
    return "fr" if french > english else "en"


@cached_if_short
def is_foreign(text: str) -> bool:
    """Whether it may be in a third language, which shares a few small words with these two."""
    words = _words(text)
    english = sum(word in _ENGLISH for word in words)
    french = sum(word in _FRENCH for word in words)
    surely_french = french >= len(words) / 4 and not _ONLY_FRENCH.isdisjoint(words)
    return not (surely_french or (english > 1 and english >= len(words) / 3))
