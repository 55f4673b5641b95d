"""What a comparison's figures rest on, where a reader could take them for more."""

from collections.abc import Sequence

from memoire.errors import Note
from memoire.lab.probes import Case
from memoire.lab.rows import Row
from memoire.messages import tools_called
from memoire.models.base import is_simulated
from memoire.models.client import NO_ANSWER
from memoire.prompt.refusals import is_refusal

_LISTED = 10


def caveats(full: Row, rows: Sequence[Row]) -> list[Note]:
    """For these rows. `full` is the one that sends everything."""
    cases, setup = full.cases, full.setup
    origins = [probe.origin for case in cases for probe in case.probes]
    notes = [] if origins else [Note("no_probes")]
    if count := origins.count("automatic"):
        notes.append(Note("automatic_probes", count=count, total=len(origins)))
    if count := sum(not p.evidence for case in cases for p in case.conversation.probes):
        notes.append(Note("probes_without_evidence", count=count))
    if stray := [probe.question for case in cases for probe in case.probes if probe.stray]:
        notes.append(Note("answers_not_in_evidence", count=len(stray), questions=_quoted(stray, 3)))
    bare = [case for case in cases if not setup.tools_of(case)]
    if any(not case.has_usage for case in cases if setup.tools_of(case)):
        notes.append(Note("tools_estimated"))
    if count := sum(case.calls_tools and not case.has_usage for case in bare):
        notes.append(Note("schemas_missing", count=count))
    if is_simulated(setup.writer) and any(row.summary_calls for row in rows):
        notes.append(Note("readers_summaries"))
    if count := max((row.over_budget for row in rows), default=0):
        notes.append(Note("questions_over_budget", count=count))
    notes += _unanswered(rows)
    if kept := {name for row in rows for name in getattr(row.strategy, "keep_tools", None) or ()}:
        called = tools_called(m for case in cases for m in case.conversation.messages)
        if unknown := sorted(kept.difference(called)):
            notes.append(
                Note("tools_not_called", names=_first_of(unknown), called=_first_of(called))
            )
    labels = (each.model for row in rows for replay in row.replays for each in replay.summaries)
    if not is_simulated(setup.writer) and (count := sum(map(is_refusal, labels))):
        notes.append(Note("summaries_refused", count=count))
    too_much = {
        type(row.strategy).__name__: step.kept_too_much
        for row in rows
        if row.past_budget > row.over_budget
        for replay in row.replays
        for step in replay.steps
        if step.kept_too_much
    }
    return notes + [
        Note("kept_too_much", strategy=name, cause=why) for name, why in too_much.items()
    ]


def _unanswered(rows: Sequence[Row]) -> list[Note]:
    """The probes that the model declined, and those that it has yet to be asked."""
    pairs = [
        (replay.case, probe, replay, replay.answers.get(probe))
        for replays in zip(*(row.replays for row in rows), strict=True)
        for replay in replays
        for probe in replay.probes
        if not probe.is_need
    ]
    declined = {(c, p): p.question for c, p, _, said in pairs if said and said.failure in NO_ANSWER}
    notes = []
    if declined:
        questions = _quoted(list(declined.values()), _LISTED)
        notes.append(Note("probes_declined", count=len(declined), questions=questions))
    unasked = {(case, probe) for case, probe, _, said in pairs if not said}
    if unasked and any(said for *_, said in pairs):
        notes.append(Note("probes_unasked", count=len(unasked)))
    if waiting := {(case, probe) for case, probe, replay, _ in pairs if probe in replay.waiting}:
        notes.append(Note("probes_waiting", count=len(waiting)))
    return notes


def incomplete(cases: Sequence[Case]) -> list[Note]:
    """The conversations in which the user or the assistant says nothing."""
    lacking: dict[str, list[int]] = {}
    for number, case in enumerate(cases, start=1):
        if silent := case.conversation.silent_sides:
            lacking.setdefault("text" if silent[1:] else silent[0], []).append(number)
    if len(cases) == 1:
        return [Note(f"without_{kind}") for kind in lacking]
    return [
        Note(f"some_without_{kind}", count=len(numbers), numbers=_first_of(numbers))
        for kind, numbers in lacking.items()
    ]


def _first_of(listed: Sequence[object]) -> str:
    first = ", ".join(map(str, listed[:_LISTED]))
    return first + "…" if len(listed) > _LISTED else first


def _quoted(questions: Sequence[str], most: int) -> str:
    shown = ", ".join(f"“{' '.join(question.split())[:80]}”" for question in questions[:most])
    return shown + "…" if len(questions) > most else shown
