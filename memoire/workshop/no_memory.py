"""A model has no memory: the same question, with the history and without it."""

from memoire.assistant import Assistant, Reply
from memoire.errors import Note
from memoire.formats.conversation import Conversation
from memoire.lab.probes.judge import holds
from memoire.lab.round import Round
from memoire.memory import Memory
from memoire.strategies.full import Full
from memoire.strategies.window import Window
from memoire.workshop.lesson import Knob, Lesson, Result, Setup


def texts(setup: Setup) -> dict[str, str]:
    introduction = setup.say("say_name", name=setup.knobs["name"])
    return {"introduction": introduction, "question": setup.say("demo_question")}


def run(setup: Setup) -> Result[tuple[Reply, Reply]]:
    name, k, said = setup.knobs["name"], setup.knobs["sent"], texts(setup)
    memory = Memory(Window(k=k), model=setup.model)
    Assistant(memory).ask(said["introduction"])
    asked = Round(said["question"], len(memory.messages))
    without = asked.ask_and_store("without", Assistant(memory)).job.wait()
    whole = asked.ask("whole", Assistant(memory), Full()).job.wait()
    outcome = "knows" if holds(without.text, name) else "forgets"
    return Result(
        outcome,
        Note(f"no_memory_{outcome}", count=k),
        (without, whole),
        Conversation(name, memory.messages),
        {"strategy": "window", "k": k},
        printed=[without.text],
    )


LESSON = Lesson(
    "no_memory",
    {"name": Knob(("Alice", "Karim", "Mei"), "Alice"), "sent": Knob((0, 1, 2), 0)},
    ("knows", "forgets"),
    run,
    texts,
)
