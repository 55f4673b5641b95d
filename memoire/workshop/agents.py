"""Agents: the request before a refund, under Window and under Prune. Is the payment id in it?"""

import json
from dataclasses import dataclass, replace

from memoire.errors import Note
from memoire.lab.examples import example
from memoire.memory import Memory
from memoire.prompt.context import Context
from memoire.strategies.prune import Prune
from memoire.strategies.window import Window
from memoire.workshop.lesson import Knob, Lesson, Result, Setup


@dataclass(frozen=True)
class Refund:
    payment_id: str
    requests: list[Context]
    """Under Window, then under Prune."""


def last_call(setup: Setup) -> tuple[int, str]:
    """The position of the call that refunds, and the id that it needs."""
    messages = example("agent", setup.language).messages
    position, call = [(i, c) for i, m in enumerate(messages) for c in m.tool_calls or ()][-1]
    return position, json.loads(call["function"]["arguments"])["payment_id"]


def run(setup: Setup) -> Result[Refund]:
    whole, budget = example("agent", setup.language), setup.knobs["max_tokens"]
    position, payment_id = last_call(setup)
    before, requests = replace(whole, messages=whole.messages[:position]), []
    for strategy in (Window(max_tokens=budget), Prune(max_tokens=budget)):
        memory = Memory(strategy, model=setup.model, tools=before.tools)
        memory.extend(before.messages)
        requests.append(memory.context())
    window, prune = (payment_id in str(request.messages) for request in requests)
    outcomes = ("both", "window_only") if window else ("prune_only", "neither")
    return Result(
        outcomes[0] if prune else outcomes[1],
        Note("agents_found", window=requests[0].tokens, prune=requests[1].tokens),
        Refund(payment_id, requests),
        before,
        {"strategy": "prune", "k": None, "max_tokens": budget},
        printed=[requests[0].tokens, window, requests[1].tokens, prune],
    )


def blanks(setup: Setup) -> dict[str, object]:
    position, payment_id = last_call(setup)
    return {"position": position, "payment_id": payment_id}


LESSON = Lesson(
    "agents",
    {"max_tokens": Knob((800, 1000, 1200, 1600), 1200)},
    ("both", "window_only", "prune_only", "neither"),
    run,
    blanks,
)
