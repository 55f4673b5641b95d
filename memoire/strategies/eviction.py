"""`Window(evict_to=…)`: when the window is full, drop a batch of old messages at once.

A window that slides at each turn changes the start of each prompt, so a provider's cache never
hits. One that drops a batch of messages keeps the same start until it is full again.
"""

from memoire.strategies.base import Turn, share_of
from memoire.text.tokens import PER_REPLY
from memoire.transcript import Transcript


def start_after_evictions(turn: Turn, k: int | None, share: float) -> int:
    """Where the window begins now.

    Earlier evictions are replayed from the transcript, not remembered from the last call, so that
    a restart or another process builds the same prompt.
    """
    transcript, tokenizer = turn.transcript, turn.transcript.tokenizer
    key = ("evictions", k, turn.budget, share, turn.system_tokens, tokenizer.key)
    with transcript.derived.lock:
        starts = transcript.derived.get(key, lambda: [0])  # starts[n] is the start after n messages
        for position in range(len(starts) - 1, len(transcript)):
            start, message = starts[-1], transcript[position]
            if message.role == "user":
                fixed = turn.system_tokens + tokenizer.message(message) + PER_REPLY
                room = None if turn.budget is None else max(0, turn.budget - fixed)
                start = _evict(transcript.before(position), start, room, k, share)
            starts.append(start)
        return _evict(transcript, starts[len(transcript)], turn.room, k, share)


def _evict(past: Transcript, start: int, room: int | None, k: int | None, share: float) -> int:
    if past.fits(start, tokens=room, messages=k):
        return start
    emptied = past.start_of_tail(share_of(room, share), share_of(k, share))
    # The last exchange stays if it fits: a follow-up leans on its exact words.
    return min(emptied, max(past.start_of_tail(room, k), past.last_user() or 0))
