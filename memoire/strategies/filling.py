"""Fill the room for quotes from a ranking: short messages whole, and long ones as excerpts."""

from collections.abc import Sequence

from memoire.search.excerpts import Parts
from memoire.search.pointing import points_back
from memoire.search.sentences import GAP
from memoire.strategies.quoting import Quotes
from memoire.transcript import Transcript

LONG = 150
"""In tokens. A message up to this length is quoted whole or not at all."""
WHOLE_SHARE = 0.3
"""The most of the room that one long message takes while others wait."""
EXCERPT = 60
"""The tokens of an older message's excerpt."""
LAST_SHARE, FOLLOW_UP_SHARE = 0.06, 0.7
_SHORTEST_LINE, _SHORTEST_EXCERPT = 6, 20
_MISSES = 12
"""How many messages may prove too long before the room counts as full."""


def last_share(question: str) -> float:
    """The share of the room for a long last exchange."""
    return FOLLOW_UP_SHARE if points_back(question) else LAST_SHARE


def long_exchange(transcript: Transcript) -> list[int]:
    """The positions of the last question and of its reply, if one of them is long."""
    asked, end = transcript.last_user(), len(transcript) - 1
    if asked is None:
        return []
    replied = transcript[end].role == "assistant" and not transcript[end].tool_calls
    pair = [asked, end] if replied else [asked]
    return pair if any(transcript.tokenizer.message(transcript[i]) > LONG for i in pair) else []


def fill(
    transcript: Transcript, question: str, room: int, latest: Sequence[int], ranked: Sequence[int]
) -> Quotes:
    """Quote the `latest` exchange, then the `ranked` messages in order, while they fit."""
    quotes, size = Quotes(transcript, room), transcript.tokenizer.message
    parts: dict[int, Parts] = transcript.derived.get("parts", dict)

    def excerpt(position: int, tokens: float) -> str:
        message = transcript[position]
        if position not in parts:
            parts[position] = Parts(message.text)
        length = int((tokens - 5) * len(message.text) / size(message))
        return parts[position].excerpt(question, length, fill=position in latest)

    def add(position: int, whole: float, tokens: float) -> bool:
        """As it is, if it takes no more than `whole`; or else as an excerpt of so many `tokens`."""
        if quotes.add(position, most=whole):
            return True
        tokens = min(tokens, quotes.left + quotes.tokens.get(position, 0))
        if tokens < _SHORTEST_EXCERPT or (
            size(transcript[position]) <= LONG and position not in latest
        ):
            return False
        # Its length in tokens is a guess until it is counted.
        for share in (1, 0.8, 0.5):
            if not (text := excerpt(position, tokens * share)):
                break
            if quotes.add(position, text if GAP in text else None):
                return True
        return False

    def add_call(position: int) -> bool:
        """A tool call and its results go together, and whole unless a result could never fit."""
        members = transcript.group(position)[1]
        huge = [i for i in members[1:] if size(transcript[i]) > max(room, LONG)]
        texts = dict.fromkeys(members) | {i: excerpt(i, LONG) for i in huge}
        return bool(members) and "" not in texts.values() and quotes.add_together(texts)

    # A follow-up leans most on the reply, but what the user has just said always has some room.
    share = max(room * last_share(question), min(EXCERPT, room / 5)) if latest else 0
    for position in latest:
        most = share
        if position != latest[-1]:
            most = max(share / 3, min(EXCERPT, share - _SHORTEST_EXCERPT))
        if add(position, most, most):
            share -= quotes.tokens[position]

    misses, most = 0, max(LONG, room * WHOLE_SHARE)
    for position in ranked:
        if position in quotes.tokens:
            if position in quotes.excerpts and position in latest and position in ranked[:3]:
                add(position, most, max(most, quotes.tokens[position]))  # the question is about it
            continue
        message = transcript[position]
        alone = message.role in ("user", "assistant") and not message.tool_calls
        added = add(position, most, EXCERPT) if alone else add_call(position)
        misses += not added
        if quotes.tokens and (misses >= _MISSES or quotes.left < _SHORTEST_LINE):
            return quotes

    # Few messages bear on the question, so the excerpts grow into the room that is left.
    for position in dict.fromkeys([*reversed(latest), *quotes.excerpts]):
        if quotes.left >= _SHORTEST_EXCERPT:
            add(position, room, room)
    return quotes
