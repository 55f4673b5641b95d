"""Work out which speaker a name refers to, when the messages carry no names.

"Where does Alice live?" is about the user if the user said "I'm Alice", or is addressed as Alice.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from memoire.reader.sources import Said
from memoire.search import fold

_OTHER = {"user": "assistant", "assistant": "user"}
_INTRODUCING = r"\b(?:i'?m|i am|my name is|call me|m'appelle|je suis|moi,? c'est) "
_ADDRESSING = r"(?:, |\b(?:hey|hi|hello|thanks|bonjour|salut|merci) )"


def with_speakers(said: Sequence[Said], names: Iterable[str]) -> Sequence[Said]:
    """The messages, with these folded names given to the roles that turn out to bear them."""
    bearers = {role: name.title() for name in names if (role := _role_of(name, said))}
    if not bearers:
        return said
    return [
        each if each.speaker or each.echo else each._replace(speaker=bearers.get(each.role))
        for each in said
    ]


def is_addressed(name: str, sentence: str) -> bool:
    """True of "Thanks, Ana!", which says nothing about Ana."""
    return bool(re.search(rf"{_ADDRESSING}{re.escape(name)}(?:\s*[,.!?-]|$)", fold(sentence)))


def _role_of(name: str, said: Sequence[Said]) -> str | None:
    votes: Counter[str] = Counter()
    for each in said:
        if each.role in _OTHER and not each.speaker and name in (text := fold(each.text)):
            # One comma before a name proves little: "I have a dog, Rex."
            votes[_OTHER[each.role]] += is_addressed(name, text)
            votes[each.role] += 3 * bool(re.search(rf"{_INTRODUCING}{re.escape(name)}\b", text))
    return next((role for role, count in votes.most_common(1) if count >= 3), None)
