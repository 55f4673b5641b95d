"""From the rows of a comparison to the one sentence that says what they show."""

from collections.abc import Sequence

from memoire.errors import Note
from memoire.lab.figures import Figures
from memoire.lab.goal import saving
from memoire.lab.wording import setting_of

_MOSTLY = 0.5


def headline(rows: Sequence[Figures], full: Figures) -> Note:
    """`full` is the row for sending everything, which the others are measured against."""
    cutting = [row for row in rows if row.input_tokens != full.input_tokens]
    if not cutting:
        return Note("headline_overflows" if full.overflowing else "headline_same")
    rivals = [
        r for r in cutting if not r.overflowing and (full.overflowing or r.spent < full.spent)
    ]
    if not rivals:
        if full.overflowing:
            return Note("headline_overflows")
        if full.cost is not None and (full.cached_share or 0) >= _MOSTLY:
            return Note("headline_full_cached", share=full.cached_share)
        return Note("headline_full")
    best = max(rivals, key=lambda row: (row.probes_kept, -row.spent))
    worst = min(cutting, key=lambda row: row.probes_kept)
    gain = Note("gain_fits") if full.overflowing else Note("gain_saves", saving=saving(best, full))
    if not best.probes:
        return Note("headline_untested", setting=setting_of(best), gain=gain)
    said = {
        "setting": setting_of(best),
        "gain": gain,
        "kept": best.probes_kept,
        "count": best.probes,
    }
    if worst.probes_kept == best.probes_kept:
        return Note("headline_keeps", **said)
    return Note("headline_contrast", other=setting_of(worst), fewer=worst.probes_kept, **said)
