"""Choosing: the rules of thumb, checked against a conversation's bill."""

from memoire.errors import Note
from memoire.formats.conversation import Conversation
from memoire.lab.advice import Advice, advise
from memoire.lab.bill import Tariff
from memoire.lab.examples import LONG, TOPICS, example
from memoire.lab.goal import Goal
from memoire.lab.snippet import listed
from memoire.lab.study import Case, Study
from memoire.lab.sweep import search
from memoire.models.base import is_simulated, priced_as
from memoire.reader import Reader
from memoire.strategies import name_of, settings_of, suited_to
from memoire.workshop.lesson import Knob, Lesson, Python, Result, Setup


def _length(setup: Setup) -> int:
    """In messages."""
    turns, whole = setup.knobs["turns"], example(setup.knobs["topic"], setup.language)
    return len(whole.messages) if turns == "all" else 2 * int(turns)


def blanks(setup: Setup) -> dict[str, object]:
    paid = not is_simulated(setup.model)
    model = f"model={setup.model.name!r}" if paid else f"price_as={priced_as(setup.model)!r}"
    imports, own = listed(setup.own)
    return {
        "length": _length(setup),
        "keep": setup.knobs["keep"] / 100,
        "billed_as": Python(model),
        "imports": Python(imports),
        "own": Python(own),
    }


def run(setup: Setup) -> Result[Advice]:
    whole, length = example(setup.knobs["topic"], setup.language), _length(setup)
    probes = [probe for probe in whole.probes if max(probe.evidence) < length]
    conversation = Conversation(whole.title, whole.messages[:length], probes)
    study, cases = Study(setup.model), [Case.of(conversation)]
    tariff = Tariff.of(priced_as(setup.model))
    # The lesson asks for the cheapest, however little it saves.
    goal = Goal(setup.knobs["keep"] / 100, min_saving=0)
    free = study if study.simulated else Study(Reader(priced_as=priced_as(setup.model)))
    swept = search(free, cases, tariff, goal, setup.own)
    study.run(cases, swept)
    advice = advise(study, cases, swept, tariff, goal.keep, goal.min_saving)
    against = sum(rule.agrees is False for rule in advice.rules)
    best = (advice.best or advice.sweep[0]).strategy
    return Result(
        name_of(best),
        Note("choosing_found", count=len(swept), against=against),
        advice,
        conversation,
        settings_of(best) | {"strategy": name_of(best)},
        printed=[advice.best and best],
    )


LESSON = Lesson(
    "choosing",
    {
        "topic": Knob((*TOPICS, LONG), TOPICS[0]),
        "turns": Knob((2, 4, 8, 14, 22, "all"), "all"),
        "keep": Knob((0, 50, 75, 90, 100), 90),
    },
    tuple(suited_to()),
    run,
    blanks,
    more_predictions=lambda setup: [*suited_to(), *map(name_of, setup.own)],
)
