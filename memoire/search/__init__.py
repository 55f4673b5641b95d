"""One keyword engine, for French and English, with no model and nothing to download.

`terms` and `sentences` cut a text, and `index` scores texts by BM25. On top of it, `messages` ranks
a conversation for Recall, and `passages` finds a question's `concepts` in documents.
"""

from memoire.search.index import Index
from memoire.search.sentences import sentences
from memoire.search.terms import fold, term, terms, words

__all__ = ["Index", "fold", "sentences", "term", "terms", "words"]
