"""The sliding window as a queue: `ConversationMemory`, one message at a time."""

from itertools import cycle

from memoire.conversation_memory import ConversationMemory
from memoire.errors import Note
from memoire.formats.conversation import Conversation
from memoire.messages import Message
from memoire.workshop.lesson import Knob, Lesson, Result, Setup

_LINES = 6


def lines(setup: Setup) -> list[tuple[str, str]]:
    texts = [setup.say(f"predict_line_{n}") for n in range(setup.knobs["steps"])]
    return list(zip(cycle(("user", "assistant")), texts))


def run(setup: Setup) -> Result[list[list[str]]]:
    """The data is what the queue holds after each step."""
    size, said = setup.knobs["max_messages"], lines(setup)
    memory, steps = ConversationMemory(max_messages=size), []
    for role, text in said:
        memory.ajouter(role, text)
        steps.append([message["contenu"] for message in memory.obtenir_historique()])
    held = memory.compter()
    return Result(
        f"line_{len(said) - held}" if held else "no_line",
        Note("queue_holds", count=held, gone=len(said) - held),
        steps,
        Conversation("", [Message(*line) for line in said]),
        {"strategy": "window", "k": size},
        printed=[memory.obtenir_historique()],
    )


LESSON = Lesson(
    "queue",
    {"max_messages": Knob(range(_LINES + 1), 3), "steps": Knob(range(1, _LINES + 1), 4)},
    (*(f"line_{n}" for n in range(_LINES)), "no_line"),
    run,
    lambda setup: {"lines": lines(setup)},
)
