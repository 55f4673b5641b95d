"""Each provider's rule for its prompt cache, found from the provider and the model's name.

docs/bill.md says what they assume. Where a provider states a range, the rule takes the dearer end.
"""

import re
from dataclasses import dataclass, replace
from typing import Literal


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
    opt_in: str | None = None
    """The parameter without which nothing is cached."""


OPENAI = CacheRule(name="OpenAI", block=128, minutes=5)
UNKNOWN = replace(OPENAI, name="")
"""For a provider whose rule is not below."""
_CLAUDE = CacheRule(
    name="Anthropic", matches="system_and_last", minutes=5, writing=1.25, opt_in="cache_control"
)

# The first pattern that is found in "provider/model" applies.
_RULES = {
    r"^groq/": CacheRule(name="Groq", minutes=120),
    r"^mistral/": CacheRule(name="Mistral", minimum=64, block=64, opt_in="prompt_cache_key"),
    r"claude-(opus-4[-.][56]|haiku-4[-.]5)": replace(_CLAUDE, minimum=4096),
    r"claude-3.*haiku": replace(_CLAUDE, minimum=2048),
    r"claude": _CLAUDE,
    r"gemini-[12]": CacheRule(name="Gemini", minimum=2048),
    r"gemini": CacheRule(name="Gemini", minimum=4096),
    r"/gpt-(5\.[6-9]|[6-9])": CacheRule(
        name="OpenAI GPT-5.6+", matches="last_message", minutes=30, writing=1.25
    ),
    r"/((chat)?gpt-\d|o\d)": OPENAI,
}


def rule_for(provider: str, model: str) -> CacheRule:
    named = f"{provider}/{model}".lower()
    return next((rule for pattern, rule in _RULES.items() if re.search(pattern, named)), UNKNOWN)
