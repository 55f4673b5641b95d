"""One keyword engine, for French and English, with no model and nothing to download.

index = Index()
index.add("J'habite à Lyon.")
index.best("Où habitez-vous ?")     # [(0, 0.29)]
"""

from memoire.search.index import Index
from memoire.search.sentences import sentences
from memoire.search.terms import fold, term, terms, words

__all__ = ["Index", "fold", "sentences", "term", "terms", "words"]
