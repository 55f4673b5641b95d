"""The saturated context: thirty questions in a row, until the window overflows."""

from dataclasses import dataclass, replace
from itertools import cycle

from memoire.assistant import Assistant
from memoire.documents import policy
from memoire.errors import MemoireError, Note
from memoire.formats.conversation import Conversation
from memoire.memory import Memory
from memoire.models.base import is_simulated
from memoire.models.calls import Ledger
from memoire.models.narrowed import Narrowed
from memoire.models.prices import listed_price
from memoire.strategies import create, settings_of
from memoire.text.tokens import count_tokens
from memoire.words import say
from memoire.workshop.depth import SIZES, Survey, survey
from memoire.workshop.lesson import Knob, Lesson, Result, Setup

QUESTIONS = 30
_PASTED_TOKENS = 110


@dataclass(frozen=True)
class Saturation:
    turns: Ledger
    refused: int | None
    """The tokens of the request that overflowed."""
    window: int
    survey: Survey | None
    """`None` with the reader: it answers at once, and reads every part of a prompt alike."""


def questions(language: str) -> list[str]:
    """Each pastes a few articles of the expense policy, as people do, and asks about the first."""
    articles = cycle(policy(language).passages)
    asked = []
    for _ in range(QUESTIONS):
        first = next(articles)
        pasted = first.text
        while count_tokens(pasted) < _PASTED_TOKENS:
            pasted += "\n" + next(articles).text
        question = say("ask_pasted", language, topic=first.title.split("– ")[-1])
        asked.append(f"{pasted}\n{question}")
    return asked


def run(setup: Setup) -> Result[Saturation]:
    window, name = setup.knobs["window"], setup.knobs["strategy"]
    model = Narrowed(setup.model, window)
    memory = Memory(create(name), model=replace(model, price=model.price or listed_price(model)))
    turns, refused = Ledger(), None
    for question in questions(setup.language):
        try:
            turns.append(Assistant(memory).ask(question).calls[-1])
        except MemoireError as error:
            if error.code != "context_overflow":
                raise
            refused = memory.preview(question).tokens
            break
    sizes = [size for size in SIZES if size < window]
    measured = None if is_simulated(setup.model) else survey(setup.model, setup.language, sizes)
    turn, total = len(turns) + 1, turns.input_tokens
    outcome = "early" if turn <= 10 else "midway" if turn <= 20 else "late"
    printed: list[object] = [call.usage.input_tokens for call in turns]
    if refused:
        printed.append(f"{refused}: too long")
    return Result(
        outcome if refused else "never",
        Note("saturation_overflows", turn=turn, tokens=refused, total=total)
        if refused
        else Note("saturation_holds", total=total),
        Saturation(turns, refused, window, measured),
        Conversation("", memory.messages),
        settings_of(memory.strategy) | {"strategy": name, "window": window},
        printed=printed,
    )


LESSON = Lesson(
    "saturation",
    {"window": Knob((2048, 4096, 8192), 4096), "strategy": Knob(("full", "window"), "full")},
    ("early", "midway", "late", "never"),
    run,
    lambda setup: {
        "chosen": create(setup.knobs["strategy"]),
        "questions": QUESTIONS,
        "pasted_tokens": _PASTED_TOKENS,
        "asking": say("ask_pasted", setup.language, topic="{}"),
    },
)
