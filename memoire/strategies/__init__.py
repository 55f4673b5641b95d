"""The strategies, one file each. A line in `STRATEGIES` adds one to the app and the command."""

from dataclasses import fields
from typing import Any

from memoire.strategies.base import Strategy
from memoire.strategies.full import Full
from memoire.strategies.recall import Recall
from memoire.strategies.summary import Summary
from memoire.strategies.window import Window

STRATEGIES: dict[str, Any] = {
    "full": Full,
    "window": Window,
    "summary": Summary,
    "recall": Recall,
}


def name_of(strategy: Strategy) -> str:
    return type(strategy).__name__.lower()


def settings_of(strategy: Strategy) -> dict[str, Any]:
    """The strategy's settings, as far as JSON can hold them."""
    every = {
        name: getattr(strategy, name) for name in getattr(strategy, "__dataclass_fields__", ())
    }
    return {key: v for key, v in every.items() if v is None or isinstance(v, int | float | str)}


def summarizes(strategy: Strategy) -> bool:
    """Whether its turns can call the model, and so cost more than their requests."""
    return hasattr(strategy, "summary_tokens")


def takes(name: str, setting: str) -> bool:
    return any(field.name == setting for field in fields(STRATEGIES[name]))


def create(name: str, **settings: Any) -> Strategy:
    """The named strategy, with those of the settings that it has."""
    strategy: Strategy = STRATEGIES[name](**{k: v for k, v in settings.items() if takes(name, k)})
    return strategy
