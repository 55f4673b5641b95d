"""One colour for each strategy, fate and part of a request. Each reads on light and on dark."""

from memoire.ui.hosting.host import offered_strategies

ORANGE, BLUE, VIOLET, GREEN = "#E0762B", "#3B82D6", "#9466D8", "#2F9E5B"
GREY, SLATE, AMBER, PINK, RED = "#9A9DA3", "#64748B", "#C99A1C", "#D6568F", "#DC4A4A"

PARTS = {
    "system": SLATE,
    "summary": VIOLET,
    "recent": BLUE,
    "recalled": GREEN,
    "passages": AMBER,
    "question": PINK,
}
FATES = {"kept": BLUE, "shortened": AMBER, "recalled": GREEN, "summarized": VIOLET, "dropped": GREY}
_BADGES = {
    "kept": "blue-badge[:material/check:",
    "shortened": "yellow-badge[:material/content_cut:",
    "recalled": "green-badge[:material/manage_search:",
    "summarized": "violet-badge[:material/compress:",
    "dropped": "gray-badge[:material/visibility_off:",
}
_SYMBOLS = ("diamond", "circle", "rect", "triangle", "arrow", "pin", "roundRect")
_IN_TURN = (ORANGE, BLUE, VIOLET, GREEN, PINK, AMBER, "#14A3A8", SLATE, "#A9714B", "#86A81E")


def strategy_symbol(name: str) -> str:
    return _SYMBOLS[list(offered_strategies()).index(name) % len(_SYMBOLS)]


def strategy_colour(name: str) -> str:
    return _IN_TURN[list(offered_strategies()).index(name) % len(_IN_TURN)]


def fate_badge(fate: str, word: str) -> str:
    return f":{_BADGES[fate]} {word}]"
