"""Values go in; the ticks of an axis, and positions along it in percent, come out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

_TICKS, _POINTS = 5, 200


@dataclass(frozen=True)
class Axis:
    """From zero to a round number."""

    step: float
    steps: int

    @classmethod
    def up_to(cls, largest: float, least_step: float = 0) -> "Axis":
        rough = max(largest / _TICKS, least_step) or 1
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(n * power for n in (1, 2, 5, 10) if n * power >= rough)
        return cls(step, max(1, math.ceil(largest / step)))

    @property
    def ticks(self) -> list[float]:
        return [n * self.step for n in range(self.steps + 1)]

    @property
    def format(self) -> str:
        """With as many decimals as tell two ticks apart."""
        return f",.{max(0, -math.floor(math.log10(self.step)))}f"

    def at(self, value: float) -> float:
        return round(100 * value / (self.step * self.steps), 2)


def polyline(values: Sequence[float], x: Axis, y: Axis) -> str:
    """SVG points for values numbered from 1. A long line is sampled, and keeps its peak."""
    if not values:
        return ""
    chosen = {*range(0, len(values), 1 + len(values) // _POINTS), values.index(max(values))}
    # The last point comes twice, so that a line of one point still shows as a dot.
    places = [*sorted(chosen), len(values) - 1]
    return " ".join(f"{x.at(n + 1)},{100 - y.at(values[n]):.2f}" for n in places)
