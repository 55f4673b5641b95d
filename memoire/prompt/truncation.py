"""Tell from a call's usage that the server dropped the start of the request, as Ollama does."""

from memoire.models.base import Usage
from memoire.models.calls import Call
from memoire.prompt.context import Context
from memoire.prompt.record import Record

# Tokenizers differ, but none needs this much less than OpenAI's for the same text.
_SUSPICIOUS_SHARE = 0.7
_SUSPICIOUS_GAP = 100
_NOISE = 10
_LATEST = 24


def read_far_less(usage: Usage, sent: int) -> bool:
    read = usage.input_tokens
    return not usage.estimated and read <= min(sent * _SUSPICIOUS_SHARE, sent - _SUSPICIOUS_GAP)


def was_truncated(call: Call, context: Context) -> bool:
    """The server read far less than was sent; or requests grow, and what it reads doesn't."""
    if call.usage.estimated:
        return False
    end = len(context.past)
    records = (Record.read(context.past[i]) for i in range(max(end - _LATEST, 0), end))
    return read_far_less(call.usage, context.tokens - context.parts["tools"]) or any(
        _fell_behind(record, call.usage, context)
        for record in records
        if record and record.model == call.model and not record.usage.estimated
    )


def _fell_behind(earlier: Record, usage: Usage, context: Context) -> bool:
    growth = context.tokens - earlier.tokens
    # Where one request only adds to the other, their common part cancels out in any tokenizer.
    only_adds = (
        (earlier.system, earlier.summary) == (context.system, context.summary)
        and not (earlier.passages or earlier.recalled or earlier.shortened)
        and all(start in context.kept for start, _ in earlier.kept)
    )
    noise = _NOISE if only_adds else context.tokens * 0.15
    return growth > 2 * noise and (
        usage.input_tokens - earlier.usage.input_tokens < growth / 2 - noise
    )
