"""Histories that last: two employees, two stores, and a restart."""

from dataclasses import dataclass
from tempfile import TemporaryDirectory

from memoire.assistant import Assistant, Reply
from memoire.errors import MemoireError, Note
from memoire.formats.conversation import Conversation
from memoire.lab.probes.judge import holds
from memoire.memory import Memory
from memoire.messages import Message
from memoire.stores.opening import open_store
from memoire.stores.store import Store
from memoire.strategies.window import Window
from memoire.workshop.lesson import Knob, Lesson, Result, Setup

PEOPLE = {"employe-42": "Alice", "employe-43": "Karim"}


@dataclass(frozen=True)
class Held:
    histories: dict[str, list[Message]]
    """By conversation id, when the question is asked."""
    reply: Reply
    after: list[Message]
    """The asker's history, with that question and its reply."""


def texts(setup: Setup) -> dict[str, object]:
    introductions = {who: setup.say("say_name", name=name) for who, name in PEOPLE.items()}
    return {
        "introductions": introductions,
        "question": setup.say("demo_question"),
        "restart": setup.knobs["restart"] == "yes",
    }


def run(setup: Setup) -> Result[tuple[Held, Held]]:
    try:
        folder = TemporaryDirectory(ignore_cleanup_errors=True)
    except OSError:
        raise MemoireError("no_temporary_folder") from None
    with folder:
        held = _tried(setup, "memory://"), _tried(setup, f"sqlite:///{folder.name}/lesson.db")
    who = setup.knobs["who"]
    knows = [holds(each.reply.text, PEOPLE[who]) for each in held]
    return Result(
        "both" if all(knows) else "sqlite" if knows[1] else "process" if knows[0] else "neither",
        Note(
            "stores_found",
            who=who,
            process=len(held[0].histories[who]),
            sqlite=len(held[1].histories[who]),
        ),
        held,
        Conversation(who, held[1].after),
        {"strategy": "window"},
        printed=[each.reply.text for each in held],
    )


def _tried(setup: Setup, url: str) -> Held:
    def assistant(store: Store, who: str) -> Assistant:
        return Assistant(Memory(Window(), history=store.history(who), model=setup.model))

    store = open_store(url)
    try:
        for who, name in PEOPLE.items():
            assistant(store, who).ask(setup.say("say_name", name=name))
        if setup.knobs["restart"] == "yes":
            store.close()
            store = open_store(url)
        histories = {who: list(store.history(who).messages) for who in PEOPLE}
        asker = assistant(store, setup.knobs["who"])
        reply = asker.ask(setup.say("demo_question"))
        return Held(histories, reply, asker.memory.messages)
    finally:
        store.close()


LESSON = Lesson(
    "stores",
    {"who": Knob(tuple(PEOPLE), "employe-42"), "restart": Knob(("yes", "no"), "yes")},
    ("both", "process", "sqlite", "neither"),
    run,
    texts,
)
