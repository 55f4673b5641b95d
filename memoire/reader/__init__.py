"""The reader: a stand-in for a language model, which needs no key and quotes what it is sent.

It keeps nothing between requests, so it forgets exactly when the strategy does.

    sources    what a request holds: who said what
    spelling   the apostrophes that quick typing leaves out
    intent     what a sentence is: a question, a statement, a greeting, an order
    parsing    what its words mean, and whose they are
    question   what a question asks for
    speakers   which speaker a name stands for
    matching   how well one sentence answers one question
    finding    the best answer among all that was sent
    names      a sentence that gives the user's name, however it is worded
    passages   the line of a document that answers
    replying   the reply
    summary    the sentences worth keeping
    misses     for the page: why a reply found nothing
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from memoire.errors import require_count, require_text
from memoire.models.base import Request, Usage, overflow
from memoire.reader.replying import reply
from memoire.reader.sources import read_request
from memoire.reader.summary import summarize
from memoire.text.tokens import DEFAULT_MODEL, tokenizer_for

__all__ = ["Reader"]

_CHUNK = re.compile(r"\s*(?:\S+\s*){1,6}")


@dataclass(kw_only=True)
class Reader:
    """Counts tokens as `priced_as` does, and refuses a request larger than `context_window`."""

    priced_as: str = DEFAULT_MODEL
    context_window: int | None = None
    simulated = True

    def __post_init__(self) -> None:
        require_text("priced_as", self.priced_as)
        require_count("context_window", self.context_window, least=1, optional=True)

    @property
    def name(self) -> str:
        return "reader"

    def stream(self, request: Request) -> Iterator[str | Usage]:
        tokenizer = tokenizer_for(self.priced_as)
        tokens = tokenizer.chat(request.messages)
        if self.context_window is not None and tokens > self.context_window:
            raise overflow(tokens, self.context_window)

        sent = read_request(request.messages)
        if request.purpose == "summary":
            text = summarize(sent, tokenizer, request.max_tokens)
        elif request.purpose == "rewrite":
            text = sent.question
        else:
            text = reply(sent)
            if request.max_tokens is not None:
                text = tokenizer.cut(text, request.max_tokens)
        yield from _CHUNK.findall(text.strip())
        yield Usage(tokens, tokenizer.count(text.strip()), estimated=True)
