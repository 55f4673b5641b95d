"""Say how well our count of tokens fits the logs' usage, and so how far the figures hold."""

from collections.abc import Sequence
from dataclasses import dataclass

from memoire.errors import Note
from memoire.lab.calibration import Calibration

_POOR = 0.1
_FEWEST_CALLS = 3
_LEAST_SHARE = 0.25
_POINTS = 400


@dataclass(frozen=True)
class Trust:
    fits: Sequence[Calibration]
    """Of the conversations that have usage."""

    @property
    def points(self) -> list[tuple[int, int]]:
        """For each call with usage, its recorded and its predicted input."""
        return [point for fit in self.fits for point in fit.points]

    @property
    def drawn(self) -> list[tuple[int, int, int]]:
        """Some of them, each after its number."""
        points = self.points
        return [(n + 1, *points[n]) for n in range(0, len(points), 1 + len(points) // _POINTS)]

    @property
    def error(self) -> float:
        return error_of(self.fits)

    @property
    def _outliers(self) -> int:
        return sum(len(fit.points) - len(fit.fitted) for fit in self.fits)

    @property
    def said(self) -> list[Note]:
        """The fit in one line, then what it could not use."""
        starts = sorted(round(fit.start, -2 if fit.start > 1000 else 0) for fit in self.fits)
        ratios = sorted(fit.ratio for fit in self.fits)
        figures = {"start": int(starts[0]), "ratio": ratios[0], "error": self.error}
        most = {"most_start": int(starts[-1]), "most_ratio": ratios[-1]}
        notes = [Note("fit_of_many" if starts[0] < starts[-1] else "fit_of_one", **figures, **most)]
        if self._outliers:
            notes.append(Note("fit_outliers", count=self._outliers))
        return notes

    @property
    def doubt(self) -> Note | None:
        calls = sum(len(fit.fitted) for fit in self.fits)
        made = sum(sent.call.input_tokens != 0 for fit in self.fits for sent in fit.sent)
        if self.error > _POOR or self._outliers > _POOR * calls:
            return Note("fit_poor")
        if calls < max(_FEWEST_CALLS * len(self.fits), _LEAST_SHARE * made):
            return Note("fit_few")
        return None


def error_of(fits: Sequence[Calibration]) -> float:
    """The tokens by which the fit misses each call, as a share of all that were recorded."""
    calls = [(fit, fit.sent[n]) for fit in fits for n in fit.fitted]
    pairs = [(sent.call.input_tokens or 0, fit.tokens(sent.tokens)) for fit, sent in calls]
    return sum(abs(paid - predicted) for paid, predicted in pairs) / sum(p for p, _ in pairs)
