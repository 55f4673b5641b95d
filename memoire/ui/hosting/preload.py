"""Load the tokenizer, the search and the prices in the background, before the first question."""

import gc
import threading
from functools import cache

from memoire.models.prices import price_of
from memoire.search import Index
from memoire.text.tokens import DEFAULT_MODEL, count_tokens


@cache
def start() -> None:
    """Once per process, and half a second late, so that the first page is drawn first."""
    # A page makes thousands of short-lived objects. At Python 3.11's threshold of 700, a full
    # collection would hold up every visitor of a room each few seconds.
    gc.set_threshold(5000)
    thread = threading.Timer(0.5, _load)
    thread.daemon = True
    thread.start()


def _load() -> None:
    count_tokens("")
    Index(["dogs"])
    price_of(DEFAULT_MODEL)
