"""Try a replay's probes: is their evidence in the prompt, and is the model's answer right?"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from cachetools import LRUCache

from memoire.errors import MemoireError, Note
from memoire.lab.probes import Outcome, ProbeAnswer, ReadyProbe
from memoire.lab.probes.judge import holds
from memoire.lab.probes.tool_calls import readable
from memoire.lab.replay import Replay, packed, require_summary, summary_failure
from memoire.models.base import Model, Request
from memoire.models.client import NO_ANSWER, Client
from memoire.prompt.context import Context
from memoire.search import sentences
from memoire.strategies import is_built_in
from memoire.text.references import mentions, searchable
from memoire.text.tokens import tokenizer_of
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
    asked = set(probes) if ask else set()
    # Most strategies see only a question's length, and several needs may be of one call.
    by_length = getattr(replay.strategy, "ignores_question", False) and is_built_in(replay.strategy)
    count = tokenizer_of(replay.setup.model).count
    built: LRUCache[object, Context] = LRUCache(32)
    for probe in todo:
        key: object = probe.question, probe.asked_at
        if probe.is_need or (by_length and probe not in asked):
            key = probe.asked_at if probe.is_need else -count(probe.question)
        if key not in built:
            built[key] = (
                _at_its_call(probe, replay) if probe.is_need else at_the_end(probe.question)
            )
        context = built[key]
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
        if (
            probe in asked
            and not probe.is_need
            and (answer := _answer(replay.setup.model, probe, context))
        ):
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
    asked = {probe for probe in replay.case.probes if not probe.is_need} if ask else ()
    answered = {p for p, answer in replay.answers.items() if answer.failure != "empty_reply"}
    return [
        probe
        for probe in replay.case.tested
        if probe in replay.waiting or probe not in (answered if probe in asked else replay.outcomes)
    ]


def _at_its_call(probe: ReadyProbe, replay: Replay) -> Context:
    """The request that the model answered with the call that needs it."""
    return replay.context_at(replay.steps[replay.calls_before(probe.asked_at or 0) - 1].position)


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
    if context.fates[position] not in _SENT:
        return False
    if whole or holds(text or "", probe.answer):
        return True
    # An answer that comes from several messages is a list, of which this one holds a part.
    parts = probe.answer.split(", ") if probe.evidence[1:] else []
    own = [part for part in parts if holds(context.transcript[position].text, part)]
    return bool(own) and all(holds(text or "", part) for part in own)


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
    missing = [i for i in probe.evidence if not counts(i)]
    if not missing:
        changed = {fates[i] for i in probe.evidence if i in context.shortened}
        return Outcome(
            True, _SHORTENED if "shortened" in changed else _EXCERPT if changed else _WHOLE
        )
    if own := context.own_text:
        quoted = all(_quotes(own, context.transcript[i].text) for i in missing)
        if quoted or holds(own, probe.answer):
            return Outcome(True, _IN_OWN_TEXT)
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
    if context.own_text and mentions(searchable(context.own_text), value):
        return Outcome(True, _IN_OWN_TEXT)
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
    sent = [*map(context.sent, (*context.kept, *context.recalled, *context.steps))]
    sent += [message for _, message in context.added]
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
_IN_OWN_TEXT = Note("hit_own_text")
