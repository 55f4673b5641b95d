"""Prices and context sizes, from the offline data of genai-prices."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from functools import lru_cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from memoire.errors import Note

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

_KINDS = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok")


@dataclass(frozen=True)
class Rate:
    """US dollars for a million tokens. Where a cache rate is `None`, the input rate applies."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None


@dataclass(frozen=True)
class Price:
    rate: Rate
    source: Note
    tiers: tuple[tuple[int, Rate], ...] = ()
    """Dearer rates, each for a whole request of more than so many tokens, in rising order."""

    def of(self, sent: int, written: int, cached: int = 0, stored: int = 0) -> float:
        """One call. Of the tokens sent, `cached` were read from the cache and `stored` put in."""
        rate = next((rate for start, rate in reversed(self.tiers) if sent > start), self.rate)
        read = rate.input if rate.cache_read is None else rate.cache_read
        write = rate.input if rate.cache_write is None else rate.cache_write
        plain = (sent - cached - stored) * rate.input
        return (plain + cached * read + stored * write + written * rate.output) / 1e6


def price_of(model: str) -> Price | None:
    return _price_on(model, date.today())


def window_of(model: str) -> int | None:
    listed = _listed(model)
    return listed.context_window if listed else None


@lru_cache(maxsize=64)
def _price_on(model: str, day: date) -> Price | None:
    listed = _listed(model)
    # At noon, since a few providers are cheaper by night.
    prices = listed and listed.get_prices(datetime.combine(day, time(12), UTC))
    rates = [getattr(prices, kind, None) for kind in _KINDS]
    if rates[0] is None or rates[1] is None:
        return None
    starts = sorted({tier.start for rate in rates for tier in getattr(rate, "tiers", ())})
    return Price(
        _rate_past(rates, 0),
        Note("price_listed", model=model, version=version("genai-prices"), day=day.isoformat()),
        tuple((start, _rate_past(rates, start)) for start in starts),
    )


def _rate_past(rates: list[Any], tokens: int) -> Rate:
    figures: list[Any] = []
    for rate in rates:
        reached = [tier.price for tier in getattr(rate, "tiers", ()) if tier.start <= tokens]
        figure = reached[-1] if reached else getattr(rate, "base", rate)
        figures.append(None if figure is None else float(figure))
    return Rate(*figures)


@lru_cache(maxsize=64)
def _listed(model: str) -> "ModelInfo | None":
    from genai_prices.data_snapshot import get_snapshot  # slow to import

    provider, _, name = model.rpartition("/")
    try:
        return get_snapshot().find_provider_model(name, None, provider or None, None)[1]
    except LookupError:
        return None
