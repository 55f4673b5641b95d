"""Read what a log's record says of its model call: the model, the usage and the cost."""

import re
from collections.abc import Mapping
from typing import Any

from memoire.messages import LoggedCall, printable, well_formed
from memoire.shapes.fields import Fields, fields, first

_AROUND = ("extra", "response", "rawdata", "responsemetadata")
"""Where a message may hold the provider's whole response."""
_USAGE = ("usagedetails", "usage", "usagemetadata", "tokenusage")
_MODEL = ("model", "modelname", "modelversion", "modelid", "providedmodelname")
_COST = (
    "cost",
    "costusd",
    "totalcost",
    "responsecost",
    "calculatedtotalcost",
    "spend",
    "costdetails",
)
_COUNT = re.compile(r"tokens$|count$|^(input|output|cache_?read|cache_?write)$", re.IGNORECASE)
_READERS = {
    "prompt_tokens": ("openai", "chat"),
    "input_tokens_details": ("openai", "responses"),
    "input_tokens": ("anthropic", "default"),
    "promptTokenCount": ("google", "default"),
    "inputTokens": ("aws", "default"),
}
"""By a key of the usage: the provider and the API that genai-prices knows it under."""


def call_in(record: Fields, model: str = "") -> tuple[LoggedCall | None, bool]:
    """The call, and whether its usage was impossible and is left out. `model` is the run's."""
    for key in _AROUND:
        if isinstance(inner := record.get(key), dict):
            record = fields(inner) | {k: v for k, v in record.items() if v is not None and k != key}
    usage = next((record[key] for key in _USAGE if record.get(key) not in (None, {})), None)
    own = printable(well_formed(first(record, _MODEL, str) or ""))[:200]
    if usage is None and not own:
        return LoggedCall(model=model) if model else None, False
    name = well_formed(str(first(record, ("id", "responseid", "timestamp"), str | int) or ""))
    named: dict[str, Any] = {"model": model if own in ("", "<synthetic>") else own, "id": name}
    if usage is None:
        return LoggedCall(**named), False
    try:
        counts = _counts(usage)
        if record.get("cachehit") is True:  # the gateway answered from its own cache
            return LoggedCall(**named, input_tokens=0), False
        cost = first(fields(usage) | record, _COST)
        cost = cost.get("total") if isinstance(cost, dict) else cost
        # Programs write 0 where they don't know the price.
        return LoggedCall(**named, **counts, cost=float(cost or 0) or None), False
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError):
        return LoggedCall(**named), True


def _counts(given: Any) -> dict[str, Any]:
    from genai_prices import extract_usage  # slow to import

    usage = _as_an_api_writes_it(_checked(given))
    provider, api = next((_READERS[key] for key in _READERS if key in usage), ("openai", "chat"))
    response = {"usage": usage, "usageMetadata": usage}
    found = extract_usage(response, provider_id=provider, api_flavor=api).usage
    # LiteLLM puts Anthropic's count of what was stored beside OpenAI's counts.
    stored = found.cache_write_tokens or usage.get("cache_creation_input_tokens") or 0
    return {
        "input_tokens": int(found.input_tokens or 0),
        "cached_tokens": int(found.cache_read_tokens or usage.get("prompt_cache_hit_tokens", 0)),
        "stored_tokens": int(stored),
        "hour_tokens": int(min(getattr(found, "cache_write_1h_tokens", 0) or 0, stored)),
        "output_tokens": int(found.output_tokens or 0),
    }


def _checked(usage: Any) -> dict[str, Any]:
    """Without its nulls. A sum would hide a count that is negative, or no whole number."""
    if not isinstance(usage, dict):
        raise TypeError(usage)
    found = {}
    for key, value in usage.items():
        if isinstance(value, dict) and not _COUNT.search(key):
            found[key] = value if "cost" in key else _checked(value)
        elif value is not None:
            if _COUNT.search(key) and (isinstance(value, bool) or value < 0 or value % 1):
                raise ValueError(value)
            found[key] = value
    return found


def _as_an_api_writes_it(usage: dict[str, Any]) -> Mapping[str, Any]:
    if "prompt_token_count" in usage:  # Google's Python client
        return {re.sub(r"_(.)", lambda at: at[1].upper(), key): n for key, n in usage.items()}
    if details := usage.get("input_token_details"):  # LangChain
        cache = details.get("cache_read", 0), details.get("cache_creation", 0)
        return _anthropic(usage["input_tokens"] - sum(cache), *cache, usage["output_tokens"])
    if "input" not in usage:
        return usage

    # pi and Langfuse have a count for each kind of token, under names of the sender's choice.
    def total(pattern: str) -> int:
        kinds = (key for key in usage if not re.search("priority|flex", key))  # these repeat others
        return sum(usage[key] for key in kinds if re.search(pattern, key, re.IGNORECASE))

    plain, written = usage["input"], usage.get("output", 0)
    cache = total("cache.?read|cached"), total("^(?!.*(5m|1h)$).*cache.?(write|creation)")
    if usage.get("total") == plain + written and sum(cache) <= plain:  # the others are parts
        return _anthropic(plain - sum(cache), *cache, written)
    return _anthropic(plain + total("^input.?(audio|image)"), *cache, total("^output"))


def _anthropic(plain: int, read: int, stored: int, written: int) -> dict[str, int]:
    cache = {"cache_read_input_tokens": read, "cache_creation_input_tokens": stored}
    return {"input_tokens": plain, "output_tokens": written, **cache}
