"""Choosing: the rules of thumb, checked against a conversation's bill."""

from memoire.errors import Note
from memoire.formats.conversation import Conversation
from memoire.lab.comparing import advise
from memoire.lab.examples import LONG, TOPICS, example
from memoire.lab.report import Report
from memoire.lab.snippet import listed
from memoire.models.base import is_simulated
from memoire.strategies import name_of, settings_of, suited_to
from memoire.text.tokens import priced_as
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


def run(setup: Setup) -> Result[Report]:
    whole, length = example(setup.knobs["topic"], setup.language), _length(setup)
    probes = [probe for probe in whole.probes if max(probe.evidence) < length]
    conversation = Conversation(whole.title, whole.messages[:length], probes)
    keep = setup.knobs["keep"] / 100
    # The lesson asks for the cheapest, however little it saves.
    report = advise(conversation, setup.own, keep=keep, min_saving=0, model=setup.model).report
    against = sum(rule.agrees is False for rule in report.rules)
    best = (report.verdict.best or report.full).strategy
    return Result(
        name_of(best),
        Note("choosing_found", count=len(report.rows), against=against),
        report,
        conversation,
        settings_of(best) | {"strategy": name_of(best)},
        printed=[report.verdict.best and best],
    )


LESSON = Lesson(
    "choosing",
    {
        "topic": Knob((*TOPICS, LONG), LONG),
        "turns": Knob((2, 4, 8, 14, 22, "all"), "all"),
        "keep": Knob((0, 50, 75, 90, 100), 90),
    },
    tuple(suited_to()),
    run,
    blanks,
    more_predictions=lambda setup: [*suited_to(), *map(name_of, setup.own)],
)
