"""Recognise the column that says which ticket a row is from, by its header and its values."""

import re
from collections.abc import Sequence
from itertools import groupby

_STEM = """(?:ticket|conversation|convo?|thread|session|chat|dialog(?:ue)?|discussion|case|cas
    |dossier|issue|interaction|demande|request|requete|incident|echange|appel|call|affaire|reclamation
    |complaint|[ei]nquiry|transcript|fil)s?"""
_MARK = "(?:id|identifiant|identifier|[ug]uid|ref|reference|key|cle|code|number|numero|num|n[or]?)"
_NUMBERED = re.compile(
    rf".*{_STEM}{_MARK}{{1,2}} | {_MARK}{{1,2}}(?:de|du|d|del|dela|of)?{_STEM}.*", re.VERBOSE
)
_BARE = re.compile(rf"{_STEM} | {_MARK}{{1,2}} | \#", re.VERBOSE)


def numbers_tickets(key: str) -> bool:
    """For a folded header, such as that of "Issue key" or "N° de demande"."""
    return bool(_NUMBERED.fullmatch(key))


def may_number_tickets(key: str) -> bool:
    """For "Référence" or "Issue", which may also be a product's or a kind of problem."""
    return bool(_BARE.fullmatch(key))


def repeats(values: Sequence[str]) -> bool:
    """An empty cell continues the one above, so the first can't be empty."""
    return bool(values and values[0]) and len(set(values) - {""}) <= len(values) * 0.75


def grouping(values: Sequence[str]) -> float:
    """From 0 to 1, how much the values come in runs, with a new value for each run."""
    runs = [value for value, _ in groupby(filter(None, values))]
    if len(runs) < 2 or not repeats(values) or len(runs) > len(values) * 0.75:
        return 0
    return len(set(runs)) / len(runs)
