"""How much a file may hold before it is refused."""

from dataclasses import dataclass

MB = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Limits:
    file_size: int = 1000 * MB
    unzipped_size: int = 1000 * MB
    members: int = 100_000
    nesting: int = 100
    messages: int = 2_000_000


DEFAULT_LIMITS = Limits()
