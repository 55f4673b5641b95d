"""Try a replay's probes: is their evidence in the prompt, and is the model's answer right?"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from memoire.errors import MemoireError, Note
from memoire.lab.probes import Outcome, ProbeAnswer, ReadyProbe
from memoire.lab.probes.judge import holds
from memoire.lab.probes.tool_calls import readable
from memoire.lab.replay import Replay, packed, require_summary, summary_failure
from memoire.models.base import Model, Request
from memoire.models.client import NO_ANSWER, Client
from memoire.prompt.context import Context
from memoire.search import sentences
from memoire.text.references import mentions, searchable
from memoire.transcript import Summaries

_SENT = ("kept", "shortened", "recalled")


def probed(
    replay: Replay, ask: bool = False, each_probe: Callable[[], object] = lambda: None
) -> Replay:
    """The replay, with an outcome for each probe of its case. With `ask`, the model answers too."""
    probes, todo = tuple(replay.case.probes), unprobed(replay, ask)
    if not todo:
        return replay if probes == replay.probes else replace(replay, probes=probes)
    outcomes, answers, waiting = dict(replay.outcomes), dict(replay.answers), set(replay.waiting)
    summaries, largest = Summaries(replay.summaries), replay.largest
    at_the_end = partial(replay.setup.context, replay.case, replay.strategy, summaries, None)
    for probe in todo:
        context = (
            at_the_end(probe.question) if probe.asked_at is None else _at_its_turn(probe, replay)
        )
        largest = max(largest, context.tokens)
        each_probe()
        if (failure := summary_failure(context)) and failure.code == "not_kept":
            waiting.add(probe)
            outcomes[probe] = outcome(probe, at_the_end(probe.question, writes=False), replay)
            continue
        require_summary(context)
        if probe not in outcomes or probe in waiting:
            outcomes[probe] = outcome(probe, context, replay)
            waiting.discard(probe)
        if ask and not probe.is_need and (answer := _answer(replay.setup.model, probe, context)):
            answers[probe] = answer
    return replace(
        replay,
        packed_summaries=packed(list(summaries)),
        largest=largest,
        outcomes=outcomes,
        answers=answers,
        waiting=frozenset(waiting),
        probes=probes,
    )


def unprobed(replay: Replay, ask: bool) -> list[ReadyProbe]:
    """The probes of its case that still lack an outcome or, with `ask`, an answer."""
    return [
        probe
        for probe in replay.case.probes
        if probe in replay.waiting
        or probe not in (replay.answers if ask and not probe.is_need else replay.outcomes)
    ]


def _at_its_turn(probe: ReadyProbe, replay: Replay) -> Context:
    position = probe.asked_at or 0
    if probe.is_need:  # the request that the model answered with this call
        position = replay.steps[replay.calls_before(position) - 1].position
    return replay.context_at(position)


def _answer(model: Model, probe: ReadyProbe, context: Context) -> ProbeAnswer | None:
    """A refusal or an overflow is a result, and no failure. `None` if it is not paid for yet."""
    try:
        text = Client.of(model).call(Request(context.messages), context.tokens).finish()
    except MemoireError as error:
        if error.code in ("context_overflow", *NO_ANSWER):
            return ProbeAnswer("", False, error.code)
        if error.code == "not_kept":
            return None
        raise
    return ProbeAnswer(text, holds(text, probe.answer))


def is_in_prompt(probe: ReadyProbe, position: int, context: Context) -> bool:
    """Whether this message is sent: whole, or as a part that holds the probe's answer."""
    text = context.shortened.get(position)
    whole = text is None or text == context.transcript[position].text
    return context.fates[position] in _SENT and (whole or holds(text or "", probe.answer))


def outcome(probe: ReadyProbe, context: Context, replay: Replay) -> Outcome:
    if probe.origin == "task":
        step = next((step for step in replay.steps if step.lacks_task), None)
        why = Note("miss_task", number=step.position + 2) if step else Note("hit_task")
        return Outcome(step is None, why)
    if probe.origin == "edit":
        return _edit_outcome(probe, context, replay)
    if probe.origin == "reference":
        return _reference_outcome(probe, context, replay)
    fates, counts = context.fates, partial(is_in_prompt, probe, context=context)
    for enough in (probe.evidence, *([position] for position in probe.also)):
        if all(map(counts, enough)):
            changed = {fates[i] for i in enough if i in context.shortened}
            why = _SHORTENED if "shortened" in changed else _EXCERPT if changed else _WHOLE
            return Outcome(True, why)
    missing = [i for i in probe.evidence if not counts(i)]
    dropped = [i for i in missing if fates[i] == "dropped"]
    if not dropped:
        if cut := [i for i in missing if fates[i] in _SENT]:
            code = "miss_excerpt" if fates[cut[0]] == "recalled" else "miss_shortened"
            return Outcome(False, Note(code, number=cut[0] + 1))
        summary = context.summary or ""
        if all(_quotes(summary, context.transcript[i].text) for i in missing):
            return Outcome(True, _QUOTED)
        if holds(summary, probe.answer):
            return Outcome(True, _IN_SUMMARY)
        return Outcome(False, Note("miss_summary_guessed") if probe.guessed else _LEFT_OUT)
    lost, past = dropped[0], context.past
    if lost not in past.group(lost)[1]:
        return Outcome(False, Note("miss_unsendable", number=lost + 1, cause=context.reasons[lost]))
    code = "miss_not_recalled" if context.parts["recalled"] else "miss_left_window"
    return Outcome(False, Note(code, number=lost + 1, turn=replay.turn_leaving(lost, len(past))))


def _reference_outcome(probe: ReadyProbe, context: Context, replay: Replay) -> Outcome:
    """Kept if the value is anywhere in the request."""
    fates, value, cut = context.fates, probe.answer, None
    holders = [i for i in probe.also if i < len(fates)]
    for position in reversed(holders):
        if fates[position] in _SENT:
            if position not in context.shortened:
                return Outcome(True, _WHOLE)
            cut = cut or position
    if mentions(searchable(context.summary or ""), value):
        return Outcome(True, _IN_SUMMARY)
    if mentions(searchable(context.system), value):
        return Outcome(True, _WHOLE)
    shortened = (text for i, text in context.shortened.items() if fates[i] in _SENT)
    if any(mentions(searchable(text), value) for text in shortened) or any(
        mentions(searchable(context.sent(i).text), value) for i in holders if fates[i] in _SENT
    ):
        return Outcome(True, _SHORTENED)
    return _missed(cut or max(holders, default=probe.evidence[0]), context, replay)


def _edit_outcome(probe: ReadyProbe, context: Context, replay: Replay) -> Outcome:
    """Kept if each line that it quotes is somewhere in the request."""
    whole, fates = context.transcript, context.fates
    changed = [i for i in probe.evidence if i >= len(whole) or fates[i] != "kept"]
    if not changed:
        return Outcome(True, _WHOLE)
    sent = map(context.sent, (*context.kept, *context.recalled, *context.steps))
    request = "\n".join([context.system_text, context.question_text(), *map(readable, sent)])
    missing = next((line for line in probe.answer.split("\n") if line not in request), None)
    if missing is None:
        return Outcome(True, _WHOLE)
    holders = (i for i in reversed(changed) if i >= len(whole) or missing in readable(whole[i]))
    return _missed(next(holders, changed[-1]), context, replay)


def _missed(last: int, context: Context, replay: Replay) -> Outcome:
    """Why a value is not in the request, given the last message that held it."""
    fates = context.fates
    if last < len(fates) and fates[last] in _SENT:
        return Outcome(False, Note("miss_reference_cut", number=last + 1))
    if last >= len(fates) or last not in context.transcript.group(last)[1]:
        return Outcome(False, Note("miss_reference_unsendable", number=last + 1))
    step = replay.step_leaving(last, len(fates))
    code = "miss_reference_summary" if fates[last] == "summarized" else "miss_reference"
    return Outcome(False, Note(code, number=last + 1, turn=step.turn if step else 1))


def _quotes(summary: str, message: str) -> bool:
    """Whether each sentence of the message is in the summary, word for word."""
    parts = [part.rstrip(" .!?") for part in sentences(_plain(message))]
    return bool(parts) and all(part and mentions(_plain(summary), part) for part in parts)


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


_WHOLE, _IN_SUMMARY, _LEFT_OUT = Note("hit_whole"), Note("hit_summary"), Note("miss_summary")
_SHORTENED, _QUOTED, _EXCERPT = Note("hit_shortened"), Note("hit_quoted"), Note("hit_excerpt")
