"""A request in outline: which stored messages it holds, and what is written around them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from memoire.messages import ChatMessage, Message, Passage
from memoire.strategies import quoting
from memoire.text import blocks
from memoire.text.language import detect
from memoire.text.tokens import PER_REPLY, Tokenizer
from memoire.transcript import Transcript
from memoire.words import LANGUAGES


@dataclass(frozen=True, kw_only=True)
class Prompt:
    past: Transcript
    system: str
    question: Sequence[Message]
    """The user's message and, in a tool loop, what follows it. Empty for a bare preview."""
    kept: Sequence[int] = ()
    summary: str | None = None
    recalled: Sequence[int] = ()
    passages: Sequence[Passage] = ()

    def messages(self) -> list[ChatMessage]:
        system = self.system_text()
        request: list[ChatMessage] = [{"role": "system", "content": system}] if system else []
        request += [self.past[i].for_request() for i in self.past.sendable(self.kept)]
        asked = [message.for_request() for message in self.question]
        if self.recalled or self.passages:
            asked[:1] = [{"role": "user", "content": self._question_text(self.passages)}]
        return request + asked

    def system_text(self) -> str:
        # Some chat templates reject a second system message, so the summary joins the first.
        summary = blocks.block("summary", self.summary) if self.summary else ""
        return blocks.joined(self.system, summary)

    def system_tokens(self) -> int:
        return self.past.tokenizer.message(self.past.derived.system_message(self.system_text()))

    def parts(self, system_tokens: int) -> dict[str, int]:
        """Tokens by part. A part that shares a message is counted as what it adds to it."""
        tokenizer = self.past.tokenizer
        with_summary = self.system_tokens() if self.summary else system_tokens
        alone = tokenizer.message(self.question[0]) if self.question else 0
        with_recalled = alone
        if self.recalled:
            by_line = quoting.question_with(self.past, self.recalled, self._asked())
            with_recalled = by_line or tokenizer.framed("user", self._question_text(()))
        with_passages = with_recalled
        if self.passages:
            with_passages = tokenizer.framed("user", self._question_text(self.passages))
        return {
            "system": system_tokens,
            "summary": with_summary - system_tokens,
            "recent": self.past.tokens(self.kept),
            "recalled": with_recalled - alone,
            "passages": with_passages - with_recalled,
            "question": question_tokens(self.question, tokenizer),
        }

    def _asked(self) -> str:
        return self.question[0].text if self.question else ""

    def _question_text(self, passages: Sequence[Passage]) -> str:
        # What changes each turn comes last, so that the start of the prompt can be cached.
        question = self._asked()
        language = detect(question)
        earlier = blocks.quoted(self.past[i] for i in sorted(self.recalled))
        return blocks.joined(
            earlier and blocks.block("earlier", earlier, language),
            blocks.block("documents", blocks.cited(passages), language) if passages else "",
            question,
        )


def question_tokens(question: Sequence[Message], tokenizer: Tokenizer) -> int:
    """The tokens that open the reply count with the question."""
    return PER_REPLY + sum(map(tokenizer.message, question))


def summary_overhead(tokenizer: Tokenizer, has_system: bool) -> int:
    """What a summary takes besides its own words."""
    return block_overhead(tokenizer, "summary") + (
        0 if has_system else tokenizer.framed("system", "")
    )


@lru_cache(maxsize=64)
def block_overhead(tokenizer: Tokenizer, tag: str) -> int:
    return 1 + max(tokenizer.count(blocks.block(tag, "x", language)) for language in LANGUAGES)
