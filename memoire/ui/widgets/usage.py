"""The line under a reply: tokens in and out, time, and any other call that it took."""

from memoire.models.base import Purpose
from memoire.prompt.record import Record
from memoire.ui.state.providers import READER
from memoire.ui.widgets.text import figure, t


def usage_line(record: Record) -> str:
    answering = record.ledger[-1]
    usage = answering.usage
    simulated = record.model == READER
    sign = "≈\u00a0" if usage.estimated and not simulated else ""
    words = [
        sign + t("usage_in", count=usage.input_tokens),
        sign + t("usage_out", count=usage.output_tokens),
        f"{figure(answering.seconds, '.1f')}\u00a0s",
    ]
    if usage.cached_tokens:
        words[0] += f" ({t('usage_cached', count=usage.cached_tokens)})"
    words += other_calls(record)
    if simulated:
        words.append(t("simulated"))
    return " · ".join(words)


def other_calls(record: Record) -> list[str]:
    purposes: tuple[Purpose, ...] = ("summary", "rewrite")
    return [
        t(f"usage_{purpose}", count=len(calls), tokens=calls.tokens)
        for purpose in purposes
        if (calls := record.ledger.of(purpose))
    ]
