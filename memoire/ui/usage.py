"""The line under a reply: tokens in and out, time, and any other call that it took."""

from memoire.assistant import Reply
from memoire.record import Record
from memoire.ui.providers import READER
from memoire.ui.text import figure, t


def usage_line(source: Record | Reply) -> str:
    record = source if isinstance(source, Record) else Record.of(source.context, source.calls, "")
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
    for purpose in ("summary", "rewrite"):
        if calls := [call for call in record.calls if call["purpose"] == purpose]:
            tokens = sum(call["input_tokens"] + call["output_tokens"] for call in calls)
            words.append(t(f"usage_{purpose}", count=len(calls), tokens=tokens))
    return " · ".join(words + [t("simulated")] * simulated)
