"""Memory and retrieval: Paris, then another city, with and without rewriting."""

from memoire.assistant import Assistant, Reply
from memoire.documents import policy
from memoire.errors import Note
from memoire.formats.conversation import Conversation
from memoire.lab.round import Round
from memoire.memory import Memory
from memoire.strategies.window import Window
from memoire.workshop.lesson import Knob, Lesson, Result, Setup


def texts(setup: Setup) -> dict[str, str]:
    return {
        "question": setup.say("ask_city", city="Paris"),
        "follow_up": setup.say("follow_city", city=setup.knobs["city"]),
    }


def run(setup: Setup) -> Result[tuple[Reply, Reply]]:
    documents, said = policy(setup.language), texts(setup)
    memory = Memory(Window(k=setup.knobs["k"]), model=setup.model)
    assistant = Assistant(memory, documents=documents)
    assistant.ask(said["question"])
    asked = Round(said["follow_up"], len(memory.messages))
    as_typed = asked.ask("typed", Assistant(memory, documents=documents, rewrite=False)).job.wait()
    rewritten = asked.ask_and_store("rewritten", assistant).job.wait()
    wanted = documents.search(setup.say("ask_city", city=setup.knobs["city"]))[:1]
    found = [reply.sources[:1] == wanted for reply in (rewritten, as_typed)]
    outcome = (
        "both" if all(found) else "rewritten" if found[0] else "typed" if found[1] else "neither"
    )
    return Result(
        outcome,
        Note(f"retrieval_{outcome}", title=wanted[0].title),
        (rewritten, as_typed),
        Conversation("", memory.messages),
        {"strategy": "window", "k": setup.knobs["k"], "documents": "policy", "rewrite": True},
        printed=[text for each in (as_typed, rewritten) for text in (each.standalone, each.text)],
    )


LESSON = Lesson(
    "retrieval",
    {"city": Knob(("Berlin", "Lyon", "Madrid"), "Berlin"), "k": Knob((0, 2, 4), 4)},
    ("both", "rewritten", "typed", "neither"),
    run,
    texts,
)
