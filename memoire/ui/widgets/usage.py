"""The line under a reply: tokens in and out, time, and any other call that it took."""

from memoire.assistant import Reply
from memoire.lab.bill import tokens_of
from memoire.prompt.record import Record
from memoire.ui.state.providers import READER
from memoire.ui.widgets.text import figure, t


def usage_line(source: Record | Reply) -> str:
    record = source if isinstance(source, Record) else source.record
    usage = record.usage()
    simulated = record.model == READER
    sign = "≈\u00a0" if usage.estimated and not simulated else ""
    words = [
        sign + t("usage_in", count=usage.input_tokens),
        sign + t("usage_out", count=usage.output_tokens),
        f"{figure(record.calls[-1]['seconds'], '.1f')}\u00a0s",
    ]
    if usage.cached_tokens:
        words[0] += f" ({t('usage_cached', count=usage.cached_tokens)})"
    return " · ".join(words + other_calls(record) + [t("simulated")] * simulated)


def other_calls(record: Record) -> list[str]:
    return [
        t(f"usage_{purpose}", count=len(calls), tokens=tokens_of(calls))
        for purpose in ("summary", "rewrite")
        if (calls := record.usages(purpose))
    ]
