"""Where a visitor's playback stands."""

import time
from dataclasses import dataclass, field

from memoire.lab.playback import Track

SECONDS = 1.0
"""Between two turns."""


@dataclass
class Playback:
    call: int = 1
    playing: bool = True
    of: object = None
    """The conversation. Another one plays from its start."""
    tracks: dict[object, Track] = field(default_factory=dict)
    _moved: float = field(default_factory=time.monotonic)

    def go_to(self, call: int, *, playing: bool = False) -> None:
        self.call, self.playing, self._moved = call, playing, time.monotonic()

    def tick(self, last: int) -> None:
        """A run that comes before the timer's, as for a setting, shows the same moment."""
        if self.playing and time.monotonic() - self._moved > 0.7 * SECONDS:
            self.go_to(self.call + 1, playing=True)
        self.call = max(1, min(self.call, last))
        self.playing = self.playing and self.call < last

    def hold(self) -> None:
        self._moved = time.monotonic()
