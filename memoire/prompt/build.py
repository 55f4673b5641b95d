"""`build_context`: show the strategy a `Turn`, and make its `Selection` a valid `Context`."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from memoire.errors import BadArgumentError, Note
from memoire.messages import Message, RollingSummary, printable, well_formed
from memoire.models.base import Model
from memoire.models.calls import Ledger
from memoire.prompt.context import Context
from memoire.prompt.refusals import Refusals
from memoire.prompt.summarizer import Summarizer
from memoire.shapes.schemas import Schemas
from memoire.strategies import is_built_in
from memoire.strategies.base import Selection, Strategy, Turn
from memoire.strategies.failures import failure_of, place_in
from memoire.strategies.functions import OfFunction
from memoire.strategies.settings import LIMITS
from memoire.text import blocks
from memoire.text.tokens import PER_REPLY, Tokenizer
from memoire.transcript import Transcript, is_among
from memoire.words import LANGUAGES

_DEFAULT_CAP = 300
_SHORTEST_SUMMARY = 10

Written = Callable[[int], Sequence[RollingSummary]]
"""Gives the summaries that cover no more than so many messages."""


def build_context(
    transcript: Transcript,
    strategy: Strategy,
    question: str | None,
    *,
    summarizer: Summarizer,
    system: str = "",
    tools: Schemas | None = None,
    beside: int = 0,
    reserve: int = 0,
) -> Context:
    """The next request of a conversation. `Memory`, `fit` and the replay all build theirs here.

    With no `question`, it is the last user message. `beside` is the tokens of anything else that
    the caller always sends, and `reserve` is room kept for a question that is not typed yet.
    """
    cap, instructions = _summary_cap(strategy), _summary_instructions(strategy)
    author = _summary_author(summarizer.model, instructions)

    def written(length: int) -> Sequence[RollingSummary]:
        return summarizer.summaries.within(length, author, cap)

    def choose() -> Context:
        return _choose(transcript, strategy, question, system, tools, beside, reserve, written)

    def refusals() -> Refusals:
        return summarizer.refusals(context, _latest_summary(context, written), author, cap)

    def is_due() -> bool:
        lacks = _lacks_summary(context, written)
        return lacks and not refusals().hold_back(context.selection.summarized)

    context, warning = choose(), None
    if summarizer.writes and is_due():
        with summarizer.alone(cap):
            context = choose()  # another thread may have just written it
            if is_due():
                previous = _latest_summary(context, written)
                if cause := summarizer.write(context, previous, author, cap, instructions):
                    warning = Note("summary_failed", cause=cause)
        context = replace(context, calls=Ledger(summarizer.calls))
    if context.selection.summarized:
        if not warning and _lacks_summary(context, written) and not is_due():
            warning = Note("summary_refused")
        context = _with_summary(context, written, warning)
    if context.selection.recalled:
        context = _with_recalled(context)
    return _with_warnings(context)


def _choose(
    transcript: Transcript,
    strategy: Strategy,
    question: str | None,
    system: str,
    tools: Schemas | None,
    beside: int,
    reserve: int,
    written: Written,
) -> Context:
    """Show the strategy a `Turn`. Out comes the request with the messages that it keeps."""
    past, steps, asked = transcript, range(0), Message("user", question) if question else None
    if question is None and (position := transcript.last_user()) is not None:
        past, asked = transcript.before(position), transcript[position]
        steps = range(position + 1, len(transcript))
    prompt = _system_prompt(transcript, well_formed(system))
    asked = blocks.as_question(asked) if asked else None

    budget: int | None = getattr(strategy, "max_tokens", None)
    tokenizer = transcript.tokenizer
    system_tokens = transcript.system_tokens(prompt) + tokenizer.schemas(tools, bool(prompt))
    system_tokens += beside
    fixed = system_tokens + (tokenizer.message(asked) if asked else 0) + PER_REPLY + reserve
    in_steps = transcript.total() - transcript.before(steps.start).total() if steps else 0
    turn = Turn(
        transcript=past,
        question=asked.text if asked else "",
        room=_left(budget, fixed + in_steps),
        budget=budget,
        system_tokens=system_tokens,
        summaries=written(len(past)),
        summary_room=_summary_cap(strategy) + _summary_overhead(tokenizer, bool(prompt)),
        steps=steps,
        room_with_steps=_left(budget, fixed),
        system=prompt,
    )
    selection = _select(strategy, turn)
    if rewritten := selection.rewritten:
        prompt, asked = rewritten.system, asked if rewritten.asks else None

    # The excerpts come with their quotes, in `_with_recalled`.
    kept, quoted = selection.kept, selection.recalled
    shortened = {i: text for i, text in selection.shortened.items() if i not in quoted or i in kept}
    blank = {i for i, text in shortened.items() if transcript[i].with_content(text).is_blank}
    if shortened or not isinstance(kept, range) or kept.step != 1:
        kept = past.sendable({*kept, *(i for i in shortened if i < len(past))} - blank)
    sent = steps if selection.steps is None else {*selection.steps, *filter(steps.count, shortened)}
    context = Context(
        transcript=transcript,
        past=past,
        system=prompt,
        tools=tools,
        beside=beside,
        kept=kept,
        question=asked,
        steps=transcript.sendable(set(sent) - blank if blank else sent),
        shortened=shortened,
        strategy=strategy,
        selection=selection,
        budget=budget,
        room=turn.room,
        own_system=bool(system),
        added=rewritten.added if rewritten else (),
        given_system=turn.system,
    )
    if steps and (shortened or selection.steps is not None):
        return replace(context, room=_left(budget, fixed + context.tokens_of(context.steps)))
    return context


def _system_prompt(transcript: Transcript, given: str) -> str:
    """Every stored system message, each text once. `given` replaces one that opens them all."""
    positions = transcript.system_messages()
    joining = (i for i in positions if i or not given or transcript[i].developer)
    stored = (transcript[i].text for i in joining)
    return blocks.as_system(blocks.joined(*dict.fromkeys([given, *stored])))


def _select(strategy: Strategy, turn: Turn) -> Selection:
    """The strategy's answer. A wrong one is refused, with the file and line of its `select`."""
    try:
        selection = strategy.select(turn)
    except Exception as error:
        if not isinstance(strategy, OfFunction):  # whose errors name it already
            error.add_note(failure_of(type(strategy), error))  # a program gets its own exception
        raise
    if not is_built_in(strategy) and (wrong := _wrong_in(selection, turn)):
        code = getattr(strategy.select, "__code__", None)
        place = place_in(code.co_filename, code.co_firstlineno) if code else "?"
        name, length = type(strategy).__name__, len(turn.transcript)
        raise BadArgumentError(
            "bad_selection", strategy=name, place=place, wrong=wrong, length=length
        )
    return selection


def _wrong_in(selection: object, turn: Turn) -> Note | None:
    if not isinstance(selection, Selection):
        return Note("not_a_selection", got=type(selection).__name__)
    past, shortened = range(len(turn.transcript)), selection.shortened
    if not isinstance(shortened, Mapping) or not all(
        isinstance(text, str) for text in shortened.values()
    ):
        return Note("not_texts")
    if not isinstance(selection.reason, str | None) or not isinstance(selection.limit, str | None):
        return Note("not_a_reason")
    fields = [
        ("kept", selection.kept, past),
        ("recalled", selection.recalled, past),
        ("steps", () if selection.steps is None else selection.steps, turn.steps),
        ("shortened", [i for i in shortened if i not in turn.steps], past),
        ("summarized", [selection.summarized], range(len(past) + 1)),
        ("cut", [selection.cut or 0], range(len(past) + 1)),
    ]
    for name, positions, allowed in fields:
        if not isinstance(positions, Sequence):
            return Note("not_positions", field=name, got=type(positions).__name__)
        if isinstance(positions, range) and positions:
            positions = (positions[0], positions[-1])
        for position in positions:
            if (
                isinstance(position, bool)
                or not isinstance(position, int)
                or position not in allowed
            ):
                return _not_a_position(name, position, allowed)
    return None


def _not_a_position(field: str, given: object, allowed: Sequence[int]) -> Note:
    said = {"field": field, "value": printable(repr(given))[:40]}
    if isinstance(given, bool):
        return Note("booleans_for_positions", **said)
    if isinstance(given, range | list | tuple):
        return Note("nested_positions", **said)
    if not allowed:
        return Note("no_position_yet", **said)
    return Note("no_such_position", first=allowed[0], last=allowed[-1], **said)


def _with_warnings(context: Context) -> Context:
    warnings = []
    if context.over_budget:
        parts, name = context.parts, type(context.strategy).__name__
        chose_steps = context.steps and context.selection.steps is not None
        kept_any = context.tokens > parts["system"] + parts["tools"] + parts["question"]
        code = "strategy_over_budget" if chose_steps or kept_any else "over_budget"
        is_function = context.selection.rewritten is not None
        cause = Note("returned_too_much" if is_function else "kept_more_than_room", strategy=name)
        if context.strategy is not None and is_built_in(context.strategy):
            cause = Note("must_keep_too_much")
        if (limit := context.limit) not in LIMITS and hasattr(context.strategy, limit or ""):
            cause = Note(
                "setting_too_high", name=limit, value=getattr(context.strategy, limit or "")
            )
        warnings.append(Note(code, tokens=context.tokens, budget=context.budget, cause=cause))
    if (doubt := context.past.tokenizer.doubt) and doubt.code == "no_vocabulary":
        warnings.append(doubt)
    return replace(context, warnings=context.warnings + warnings) if warnings else context


def _summary_cap(strategy: Strategy | None) -> int:
    return getattr(strategy, "summary_tokens", _DEFAULT_CAP)


def _summary_instructions(strategy: Strategy) -> str:
    return well_formed(getattr(strategy, "summary_instructions", None) or "").strip()


def _summary_author(model: Model, instructions: str) -> str:
    """The name under which a summary is stored, and found again only by the same request."""
    if not instructions:
        return model.name
    return f"{model.name} #{hashlib.sha256(instructions.encode()).hexdigest()[:16]}"


def _latest_summary(context: Context, written: Written) -> RollingSummary | None:
    """The summary that the selection names, or else the one to build it on."""
    chain = written(context.selection.summarized)
    return chain[-1] if chain else None


def _lacks_summary(context: Context, written: Written) -> bool:
    """Whether the model must write a summary before this request goes out."""
    if not context.selection.summarized or not _summary_space(context):
        return False
    held = _latest_summary(context, written)
    uncovered = range(held.covers if held else 0, context.selection.summarized)
    return bool(context.past.sendable(uncovered))


def _with_summary(context: Context, written: Written, warning: Note | None) -> Context:
    """With no `warning`, a summary that is still to be written is counted at its cap."""
    space = _summary_space(context)
    if not space:
        return _as_window(context, Note("summary_no_room"))
    allowed = space + _summary_overhead(context.past.tokenizer, bool(context.system))
    if held := _latest_summary(context, written):
        context = replace(context, summary=held.text, summarized=held.covers, skipped=held.skipped)
        # A long question may leave the summary less than its cap.
        while context.summary and context.parts["summary"] > allowed:
            context = replace(context, summary=context.past.tokenizer.cut(context.summary, space))
            space -= 1
    if warning:
        return _as_window(context, warning)
    if _lacks_summary(context, written):
        return replace(context, pending_tokens=allowed)
    return context


def _summary_space(context: Context) -> int:
    """The tokens left for the summary's words, up to its cap; 0 if too few to be of use."""
    cap = _summary_cap(context.strategy)
    if context.room is None:
        return cap
    overhead = _summary_overhead(context.past.tokenizer, bool(context.system))
    space = min(cap, context.room - context.parts["recent"] - overhead)
    return space if space >= min(cap, _SHORTEST_SUMMARY) else 0


@lru_cache(maxsize=64)
def _summary_overhead(tokenizer: Tokenizer, has_system: bool) -> int:
    """What a summary takes besides its own words."""
    block = 1 + max(tokenizer.count(blocks.block("summary", "x", each)) for each in LANGUAGES)
    return block if has_system else block + tokenizer.framed("system", "")


def _as_window(context: Context, warning: Note) -> Context:
    """In place of the summary that is missing, as many of the latest messages as fit."""
    past = context.past
    pinned = [i for i in context.kept if i < context.selection.summarized]
    room = _left(context.room, context.parts["summary"] + context.tokens_of(pinned))
    start = max(past.start_of_tail(room, getattr(context.strategy, "k", None)), context.summarized)
    tail = range(start, len(past))
    kept = past.sendable([*pinned, *tail]) if pinned else tail
    return replace(context, kept=kept, warnings=[warning])


def _with_recalled(context: Context) -> Context:
    """Add the recalled messages, less the least useful if their exact count is too high."""
    past = context.past
    recalled = [
        position
        for position in dict.fromkeys(context.selection.recalled)
        if not is_among(position, context.kept) and position in past.group(position)[1]
    ]
    shortened, texts = dict(context.shortened), context.selection.shortened
    while True:
        excerpts = {position: texts[position] for position in recalled if position in texts}
        context = replace(context, recalled=tuple(recalled), shortened=shortened | excerpts)
        used = sum(context.parts[part] for part in ("summary", "recent", "recalled"))
        if not recalled or context.room is None or used <= context.room:
            return context
        excess = used - context.room
        while recalled and excess > 0:
            members = past.group(recalled[-1])[1]
            recalled = [position for position in recalled if position not in members]
            excess -= sum(past.tokenizer.message(context.sent(i)) for i in members)


def _left(budget: int | None, used: int) -> int | None:
    return None if budget is None else max(0, budget - used)
