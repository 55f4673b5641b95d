"""Messages are not tokens: a limit on each, around one long message."""

from memoire.errors import Note
from memoire.formats.conversation import Conversation
from memoire.memory import Memory
from memoire.prompt.context import Context
from memoire.strategies.window import Window
from memoire.workshop.lesson import Knob, Lesson, Result, Setup


def texts(setup: Setup) -> dict[str, object]:
    return {
        "short": [setup.say(f"demo_{n}") for n in range(6)],
        "line": setup.say("pasted_line") + "\n",
    }


def run(setup: Setup) -> Result[tuple[Context, Context]]:
    knobs = setup.knobs
    said = [setup.say(f"demo_{n}") for n in range(6)]
    said[2:2] = [(setup.say("pasted_line") + "\n") * knobs["lines"], "OK."]
    memory = Memory(Window(k=knobs["k"], max_tokens=None), model=setup.model)
    for position, text in enumerate(said):
        memory.add(("user", "assistant")[position % 2], text)
    by_count = memory.context("")
    memory.strategy = Window(max_tokens=knobs["max_tokens"])
    by_size = memory.context("")
    gap = by_count.tokens - by_size.tokens
    return Result(
        "by_count" if gap > 0 else "by_size" if gap < 0 else "the_same",
        Note("tokens_found", by_count=by_count.tokens, by_size=by_size.tokens),
        (by_count, by_size),
        Conversation("", memory.messages),
        {"strategy": "window", "k": None, "max_tokens": knobs["max_tokens"]},
        printed=[by_count.tokens, by_size.tokens],
    )


LESSON = Lesson(
    "tokens",
    {
        "k": Knob((2, 4, 6, 8), 6),
        "max_tokens": Knob((100, 200, 400, 800, 1600), 200),
        "lines": Knob((1, 5, 10, 30, 60), 30),
    },
    ("by_count", "by_size", "the_same"),
    run,
    texts,
)
