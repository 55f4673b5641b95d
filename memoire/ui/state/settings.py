"""A visitor's settings, and their form in the page's address."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from memoire.strategies import STRATEGIES, create
from memoire.strategies.base import Strategy
from memoire.words import LANGUAGES

LARGEST = 2_000_000


@dataclass
class Settings:
    lang: str = "en"
    strategy: str = "window"
    max_tokens: int = 1200
    k: int | None = None
    whole_turns: bool = False
    evict_to: float = 1.0
    window: int | None = None
    """A simulated context window. `None` is the model's own."""
    documents: str = "none"
    """`none`, the example `policy`, or the visitor's `own`."""
    rewrite: bool = True
    system: str = ""
    """Never in the address: a link must not be able to give orders to a visitor's model."""

    def built(self) -> Strategy:
        return create(self.strategy, **vars(self))

    def address(self) -> dict[str, str]:
        """The main settings always, and the others when they are not at their default."""
        default = Settings()
        return {
            name: str(getattr(self, name)).lower()
            for name in _READERS
            if name in _ALWAYS or getattr(self, name) != getattr(default, name)
        }

    def take(self, address: Mapping[str, str], language: str) -> None:
        """Adopt the settings that an address names. A wrong value gives the default."""
        default = Settings(lang=language)
        for name in _READERS.keys() & address.keys():
            try:
                value = _READERS[name](address[name].strip().lower())
            except (KeyError, ValueError):
                value = getattr(default, name)
            setattr(self, name, value)


def _whole(least: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not least <= int(text) <= LARGEST:
            raise ValueError(text)
        return int(text)

    return read


def _share(text: str) -> float:
    if not 0 < float(text) <= 1:
        raise ValueError(text)
    return float(text)


_YES_OR_NO = {"true": True, "1": True, "false": False, "0": False}
_ALWAYS = ("strategy", "max_tokens", "k", "lang")
_READERS: dict[str, Callable[[str], Any]] = {
    "strategy": lambda text: {name: name for name in STRATEGIES}[text],
    "max_tokens": _whole(1),
    "k": _whole(0),
    "whole_turns": _YES_OR_NO.__getitem__,
    "documents": {name: name for name in ("none", "policy", "own")}.__getitem__,
    "rewrite": _YES_OR_NO.__getitem__,
    "evict_to": _share,
    "window": _whole(256),
    "lang": {language: language for language in LANGUAGES}.__getitem__,
}
SETTING_NAMES = frozenset(_READERS)
