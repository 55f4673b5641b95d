"""A visitor's settings as the parameters of the page's address, and back.

`tail=3` sets the chosen strategy. `mine.tail=3` names the strategy, and is the only form for a
setting that is called like one of the app's. A free text, such as the system prompt, is never in
the address: a link must not be able to give orders to a visitor's model.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from memoire.errors import MemoireError
from memoire.strategies.settings import LIMITS, Setting, Value
from memoire.ui.hosting.host import offered_strategies
from memoire.ui.state.settings import LARGEST, Settings, is_shared, settings_in
from memoire.words import LANGUAGES

LINK = "c"
"""The parameter that holds the token of a saved conversation."""
_OF_THE_APP = {
    "lang": Setting(kind=str, choices=LANGUAGES),
    "documents": Setting(kind=str, choices=("none", "policy", "own")),
    "rewrite": Setting(kind=bool),
    "window": Setting(least=256),
    "side_by_side": Setting(kind=bool),
}
_SIDES = "sides"
_RESERVED = {
    *_OF_THE_APP,
    _SIDES,
    "strategy",
    LINK,
    "lesson",
    "play",
    "room",
    "embed",
    "embed_options",
}
_ALWAYS = ("lang", *LIMITS)


def names() -> set[str]:
    """Every parameter that is read here."""
    of_strategies = _parameters(next(iter(offered_strategies())))
    return {"strategy", LINK, _SIDES, *_OF_THE_APP, *of_strategies}


def written(settings: Settings) -> dict[str, str]:
    """The main settings always, and the others when they are not at their default."""
    found: dict[str, Value] = {"strategy": settings.strategy}
    parameters = _parameters(settings.strategy)
    for name, (strategy, setting) in parameters.items():
        value = settings.value(strategy, setting)
        short = strategy == settings.strategy and parameters.get(setting.name) == (
            strategy,
            setting,
        )
        if name in LIMITS:
            found[name] = value
        elif "." in name and value != setting.default:
            found[setting.name if short else name] = value
    for name in _OF_THE_APP:
        if name in _ALWAYS or getattr(settings, name) != getattr(Settings, name):
            found[name] = getattr(settings, name)
    if settings.side_by_side:
        found["side_by_side"] = 1
    if settings.sides != Settings.sides:
        found[_SIDES] = ",".join(settings.sides) or settings.strategy
    return {name: v if isinstance(v, str) else str(v).lower() for name, v in found.items()}


def read(address: Mapping[str, str], settings: Settings, language: str) -> None:
    """Adopt the settings that an address names. A wrong value gives the default."""
    default = Settings(lang=language)
    of_the_app = _OF_THE_APP | {"strategy": Setting(kind=str, choices=list(offered_strategies()))}
    for name in of_the_app.keys() & address.keys():
        setting = replace(of_the_app[name], default=getattr(default, name))
        setattr(settings, name, _parsed(setting, address[name].lower()))
    if _SIDES in address:
        asked = address[_SIDES].lower().split(",")
        settings.sides = tuple(n for n in offered_strategies() if n in asked) or default.sides
    for name, (strategy, setting) in _parameters(settings.strategy).items():
        if name in address:
            settings.set(strategy, setting, _parsed(setting, address[name]))


def is_free_text(setting: Setting) -> bool:
    return setting.kind is str and not setting.choices


def _parameters(chosen: str) -> dict[str, tuple[str, Setting]]:
    """For each parameter, the strategy and the setting that it stands for."""
    found = {name: (chosen, limit) for name, limit in LIMITS.items()}
    for strategy in offered_strategies():
        for name, setting in settings_in(strategy).items():
            if is_shared(setting) or is_free_text(setting):
                continue
            found[f"{strategy}.{name}"] = strategy, setting
            if name not in _RESERVED and (strategy == chosen or name not in found):
                found[name] = strategy, setting
    return found


def _parsed(setting: Setting, text: str) -> Value:
    with suppress(MemoireError):
        value = setting.parse(text)
        if value is None and is_shared(setting):  # the shared budget is never lifted
            return setting.default
        if not isinstance(value, int | float) or abs(value) <= max(setting.most or 0, LARGEST):
            return value
    return setting.default
