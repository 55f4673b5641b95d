"""The Workshop's experiments, one file each. A line in `LESSONS` adds one."""

from typing import Any

from memoire.workshop import (
    agents,
    choosing,
    no_memory,
    queue,
    retrieval,
    saturation,
    stores,
    summary,
    tokens,
    your_own,
)
from memoire.workshop.lesson import Lesson

LESSONS: dict[str, Lesson[Any]] = {
    "no-memory": no_memory.LESSON,
    "queue": queue.LESSON,
    "tokens": tokens.LESSON,
    "summary": summary.LESSON,
    "saturation": saturation.LESSON,
    "retrieval": retrieval.LESSON,
    "choosing": choosing.LESSON,
    "stores": stores.LESSON,
    "agents": agents.LESSON,
    "your-own": your_own.LESSON,
}
