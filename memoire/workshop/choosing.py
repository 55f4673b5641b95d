"""Choosing: the rules of thumb, checked against a conversation's bill."""

from memoire.errors import Note
from memoire.formats.conversation import Conversation
from memoire.lab.advice import Advice, advise, candidates
from memoire.lab.bill import Tariff
from memoire.lab.examples import TOPICS, example
from memoire.lab.study import Case, Study
from memoire.models.base import priced_as
from memoire.strategies import STRATEGIES, name_of, settings_of
from memoire.workshop.lesson import Knob, Lesson, Result, Setup


def run(setup: Setup) -> Result[Advice]:
    whole, length = example(setup.knobs["topic"], setup.language), 2 * setup.knobs["turns"]
    probes = [probe for probe in whole.probes if max(probe.evidence) < length]
    conversation = Conversation(whole.title, whole.messages[:length], probes)
    study, cases = Study(setup.model), [Case.of(conversation)]
    swept = candidates(study, cases, setup.own)
    study.run(cases, swept)
    tariff = Tariff.of(priced_as(setup.model))
    advice = advise(study, cases, swept, tariff, setup.knobs["keep"] / 100)
    best = (advice.best or advice.sweep[0]).strategy
    return Result(
        name_of(best),
        Note("choosing_found", count=len(swept), against=sum(not r.agrees for r in advice.rules)),
        advice,
        conversation,
        settings_of(best) | {"strategy": name_of(best)},
    )


LESSON = Lesson(
    "choosing",
    {
        "topic": Knob(TOPICS, TOPICS[0]),
        "turns": Knob((2, 4, 8, 14, 22), 22),
        "keep": Knob((0, 50, 75, 90, 100), 90),
    },
    tuple(STRATEGIES),
    run,
    more_predictions=lambda setup: [*STRATEGIES, *map(name_of, setup.own)],
)
