"""One colour for each strategy, fate and part of a request. Each reads on light and on dark."""

from memoire.ui.hosting.host import offered_strategies

ORANGE, BLUE, VIOLET, GREEN = "#E0762B", "#3B82D6", "#9466D8", "#2F9E5B"
GREY, SLATE, AMBER, PINK, RED = "#9A9DA3", "#64748B", "#C99A1C", "#D6568F", "#DC4A4A"
TEAL, BROWN, OLIVE = "#14A3A8", "#A9714B", "#86A81E"

PARTS = {
    "system": SLATE,
    "tools": TEAL,
    "summary": VIOLET,
    "recent": BLUE,
    "recalled": GREEN,
    "passages": AMBER,
    "question": PINK,
    "framing": GREY,
}
FATES = {"kept": BLUE, "shortened": AMBER, "recalled": GREEN, "summarized": VIOLET, "dropped": GREY}
_BADGES = {
    "kept": "blue-badge[:material/check:",
    "shortened": "yellow-badge[:material/content_cut:",
    "recalled": "green-badge[:material/manage_search:",
    "summarized": "violet-badge[:material/compress:",
    "dropped": "gray-badge[:material/visibility_off:",
}
# ECharts has no more symbols that are centred on their point.
_POINTING_DOWN, _CROSS = "path://M0 0H2L1 2Z", "path://M1 0H2V1H3V2H2V3H1V2H0V1H1Z"
_SYMBOLS = ("diamond", "circle", "rect", "triangle", _POINTING_DOWN, _CROSS)
_IN_TURN = (ORANGE, BLUE, VIOLET, GREEN, PINK, TEAL, SLATE, AMBER, BROWN, OLIVE)


def strategy_symbol(name: str) -> str:
    return _SYMBOLS[list(offered_strategies()).index(name) % len(_SYMBOLS)]


def strategy_colour(name: str) -> str:
    return _IN_TURN[list(offered_strategies()).index(name) % len(_IN_TURN)]


def fate_badge(fate: str, word: str) -> str:
    return f":{_BADGES[fate]} {word}]"
