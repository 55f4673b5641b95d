"""A model's prices, context size and prompt-cache rule, at the server that is called.

Prices come from genai-prices, offline. docs/bill.md says what the cache rules assume. Where a
provider states a range, the rule takes the dearer end.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from functools import lru_cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from memoire.errors import Note
from memoire.models.base import Model, Usage
from memoire.text.tokens import priced_as

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

_KINDS = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok")
_KEPT_FOR_REPLY = 128_000
_ON_BEDROCK = re.compile(r"([a-z-]+\.)?(anthropic|amazon|meta|mistral|deepseek|openai|qwen)\.\w")
_RATIOS = {
    r"claude-(opus-4[-.][7-9]|[a-z]+-[5-9])": (1.42, 500),
    r"claude": (1.15, 500),
    r"gemini": (1.05, 0),
}
"""Measured against o200k_base. The first pattern that is found in the model's name applies."""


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
    provider: str = ""
    """Its id in genai-prices."""
    seller: Note | None = None
    """Where a server is called: whether these rates are its own."""

    def of(
        self,
        sent: int,
        written: int,
        cached: int = 0,
        stored: int = 0,
        writing: float = 1,
        for_an_hour: int = 0,
    ) -> float:
        """One call. Of the tokens sent, `cached` were read from the cache and `stored` put in.

        Where it has no rate of its own, a stored token costs `writing` times the input rate.
        Those stored `for_an_hour` cost twice that rate.
        """
        rate = next((rate for start, rate in reversed(self.tiers) if sent > start), self.rate)
        read = rate.input if rate.cache_read is None else rate.cache_read
        write = rate.input * writing if rate.cache_write is None else rate.cache_write
        plain = (sent - cached - stored) * rate.input
        storing = (stored - for_an_hour) * write + for_an_hour * 2 * rate.input
        return (plain + cached * read + storing + written * rate.output) / 1e6

    def of_usage(self, usage: Usage) -> float:
        return self.of(usage.input_tokens, usage.output_tokens, usage.cached_tokens)


class _Listing(NamedTuple):
    info: "ModelInfo"
    provider: str
    seller: Note | None


def server_of(model: Model) -> str | None:
    """The address whose prices apply. A model that is priced as another one has none."""
    return getattr(model, "base_url", None) if priced_as(model) == model.name else None


def listed_price(model: Model) -> Price | None:
    return price_of(priced_as(model), server_of(model))


def price_of(model: str, base_url: str | None = None, day: date | None = None) -> Price | None:
    return _price_on(model, base_url, day or date.today())


def window_of(model: str, base_url: str | None = None) -> int | None:
    listings = _listed(model, base_url), _listed(model, None)
    return next(filter(None, (each.info.context_window for each in listings if each)), None)


def input_limit(model: str, window: int | None) -> int | None:
    """The largest request. OpenAI's large windows keep a part for the reply."""
    reserves = window in (400_000, 1_050_000) and "gpt-" in model
    return window - _KEPT_FOR_REPLY if window and reserves else window


def token_ratio(model: str) -> tuple[float, int]:
    """A provider's tokens for one of ours, and those that it adds when there are tools."""
    return next((v for pattern, v in _RATIOS.items() if re.search(pattern, model.lower())), (1, 0))


@lru_cache(maxsize=256)
def _price_on(model: str, base_url: str | None, day: date) -> Price | None:
    listed = _listed(model, base_url)
    if listed is None:
        return None
    # At noon, since a few providers are cheaper by night.
    prices = listed.info.get_prices(datetime.combine(day, time(12), UTC))
    rates = [getattr(prices, kind, None) for kind in _KINDS]
    if rates[0] is None or rates[1] is None:
        return None
    starts = sorted({tier.start for rate in rates for tier in getattr(rate, "tiers", ())})
    return Price(
        _rate_past(rates, 0),
        Note("price_listed", model=model, version=version("genai-prices"), day=day.isoformat()),
        tuple((start, _rate_past(rates, start)) for start in starts),
        listed.provider,
        listed.seller,
    )


def _rate_past(rates: list[Any], tokens: int) -> Rate:
    figures: list[Any] = []
    for rate in rates:
        reached = [tier.price for tier in getattr(rate, "tiers", ()) if tier.start <= tokens]
        figure = reached[-1] if reached else getattr(rate, "base", rate)
        figures.append(None if figure is None else float(figure))
    return Rate(*figures)


@lru_cache(maxsize=64)
def _listed(model: str, base_url: str | None) -> _Listing | None:
    """At the server, if the list has it. Otherwise, at the provider that the name points to."""
    from genai_prices.data_snapshot import get_snapshot  # slow to import

    find, name = get_snapshot().find_provider_model, model.rpartition("/")[2]
    server = None
    with suppress(LookupError):
        server = get_snapshot().find_provider(None, None, base_url)
    if server:
        tries = [(model, server.id), (name, server.id)]
    elif base_url and name.startswith("gpt-oss"):  # open weights: each host has its own price
        tries = []
    elif _ON_BEDROCK.match(name):
        tries = [(name, "aws"), (name[name.find("claude") :], "anthropic")]
    else:
        prefix, _, rest = model.partition("/")
        tries = [(rest, prefix), (name, prefix)] if rest else [(name, "")]
        tries += [(name, "")] if prefix == "models" else []  # as Google's client writes it
    for wanted, provider_id in tries:
        with suppress(LookupError):
            provider, info = find(wanted, None, provider_id or None, None)
            code = "rates_of_server" if server else "rates_of_maker"
            return _Listing(
                info, provider.id, Note(code, provider=provider.name) if base_url else None
            )
    return None


@dataclass(frozen=True, kw_only=True)
class CacheRule:
    name: str
    minimum: int = 1024
    """A shorter start is not cached."""
    matches: Literal["start", "last_message", "system_and_last"] = "start"
    """Any start that two requests share, or only one that ends at one of these breakpoints."""
    block: int = 1
    """Tokens are read in multiples of this."""
    minutes: int | None = None
    """How long an entry lasts unread. `None` where the provider doesn't say."""
    writing: float = 1
    """The price of a token put in the cache, in ordinary input tokens."""
    looks_back: int | None = None
    """How many blocks a breakpoint searches for an earlier one."""
    opt_in: bool = False
    """Whether a request must ask for it, with `cache_control`."""


OPENAI = CacheRule(name="OpenAI", block=128, minutes=5)
UNKNOWN = replace(OPENAI, name="")
"""For a provider whose rule is not below."""
_CLAUDE = CacheRule(
    name="Anthropic", matches="system_and_last", minutes=5, writing=1.25, looks_back=20, opt_in=True
)

# The first pattern that is found in "provider/model" applies.
_RULES = {
    r"^groq/": CacheRule(name="Groq", minutes=120),
    r"^mistral/": CacheRule(name="Mistral", minimum=64, block=64),
    r"^deepseek/": CacheRule(name="DeepSeek", minimum=128, block=128, minutes=120),
    r"claude-(opus-5|fable|(sonnet|haiku)-5[-.]5)": replace(_CLAUDE, minimum=512),
    r"claude-(opus-4[-.][56]|haiku-4[-.]5)": replace(_CLAUDE, minimum=4096),
    r"claude-(opus-4[-.]7|3.*haiku)": replace(_CLAUDE, minimum=2048),
    r"claude": _CLAUDE,
    r"gemini-[12]": CacheRule(name="Gemini", minimum=2048),
    r"gemini": CacheRule(name="Gemini", minimum=4096),
    r"/gpt-(5\.[6-9]|[6-9])": CacheRule(
        name="OpenAI GPT-5.6+", matches="last_message", minutes=30, writing=1.25
    ),
    r"/gpt-5\.5": replace(OPENAI, block=2048, minutes=30),
    r"/gpt-(5\.[124]|4\.1)": replace(OPENAI, minutes=30),
    r"/((chat)?gpt-\d|o\d)": OPENAI,
}


def rule_for(provider: str, model: str) -> CacheRule:
    named = f"{provider}/{model}".lower()
    return next((rule for pattern, rule in _RULES.items() if re.search(pattern, named)), UNKNOWN)
