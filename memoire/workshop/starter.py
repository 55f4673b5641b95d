"""Your own strategy. Change `select`, then run the lesson's command again.

A strategy stores nothing. Before each request it is shown the past, and it returns the positions
of the messages to send. ConversationMemory(max_messages=6) would be:

    return Selection(kept=range(len(turn.transcript))[-6:])

    past[i].role, past[i].text   a message; its role is "user" or "assistant"
    past.tokens(positions)       the tokens that these messages take
    past.start_of_tail(tokens)   where the latest messages that fit in `tokens` start
    turn.question                what the user has just asked
    turn.room                    the tokens that max_tokens leaves for the past
"""

from dataclasses import dataclass

from memoire import Selection, Turn


@dataclass(frozen=True)
class Mine:
    """Keep the first exchange, and the latest messages that fit."""

    max_tokens: int = 600

    def select(self, turn: Turn) -> Selection:
        past = turn.transcript
        first = range(min(2, len(past)))
        room = (turn.room or 0) - past.tokens(first)
        latest = range(past.start_of_tail(room), len(past))
        return Selection(kept=[*first, *latest])
