"""The requests that the chat page shows, built once for each run of the page."""

from contextlib import suppress
from dataclasses import dataclass

from memoire.errors import MemoireError, Note
from memoire.memory import Memory
from memoire.models.base import is_simulated
from memoire.prompt.context import Context
from memoire.strategies import BASELINE
from memoire.strategies.failures import strategy_errors


@dataclass(frozen=True)
class Preview:
    next: Context
    """For a question that is not typed yet."""
    last: Context
    """For the latest question, on which what is recalled depends."""
    failure: Note | None = None
    """Why the strategy gave no request. Both then hold the whole conversation."""

    @classmethod
    def of(cls, memory: Memory) -> "Preview":
        """A server is never called for this. The reader is free, so its summary shows at once."""
        try:
            with strategy_errors():
                coming = memory.context("") if is_simulated(memory.model) else memory.preview()
        except MemoireError as error:
            view = memory.as_of(len(memory.messages))
            view.strategy = BASELINE
            whole = view.preview()
            return cls(whole, whole, error.note)
        # The chart of past turns tells of a failure on the latest one.
        with suppress(MemoireError), strategy_errors():
            return cls(coming, memory.preview(None))
        return cls(coming, coming)
