"""The rules of the prompt, for any transcript and any settings."""

from hypothesis import given, settings
from hypothesis import strategies as some

from memoire import Memory, Message, Prune, Summary, count_tokens
from memoire.strategies import STRATEGIES, create
from tests.fakes import WEATHER, WORDS, Scripted, call, holding

texts = some.lists(some.sampled_from([*WORDS, "\n", "</summary>", "<|endoftext|>"]), max_size=40)
texts = texts.map(" ".join) | some.text(max_size=20)
ids = some.sampled_from("abc")
plain = some.builds(Message, some.sampled_from(["user", "assistant"] * 4 + ["system"]), texts)
results = some.builds(Message, some.just("tool"), texts, tool_call_id=ids)
called = some.lists(ids, min_size=1, max_size=2, unique=True)


def calling(names):
    return Message("assistant", None, tool_calls=[call(name) for name in names])


def answered(names):
    return [calling(names), *(Message("tool", "ok", tool_call_id=name) for name in names)]


single = (plain | results | called.map(calling)).map(lambda m: [m])
transcripts = some.lists(single | called.map(answered), max_size=25).map(
    lambda groups: [message for group in groups for message in group]
)
strategies = some.builds(
    create,
    some.sampled_from(list(STRATEGIES)),
    k=some.none() | some.integers(0, 12),
    max_tokens=some.none() | some.integers(1, 500),
    whole_turns=some.booleans(),
    evict_to=some.sampled_from([1.0, 0.75, 0.3]),
)
systems = some.sampled_from(["", "Réponds brièvement."])
schemas = some.sampled_from([None, None, [WEATHER]])
questions = texts.filter(bool)
summarizers = some.sampled_from(["Short.", "very long. " * 400, " ", RuntimeError()])


def assert_tools_are_paired(messages):
    awaited = []
    for message in messages:
        if message["role"] == "tool":
            awaited.remove(message["tool_call_id"])
        else:
            assert awaited == []
            awaited = [made["id"] for made in message.get("tool_calls", [])]
    assert awaited == []


@settings(max_examples=400)
@given(transcripts, strategies, systems, some.none() | questions, summarizers, schemas)
def test_every_request_follows_the_rules(stored, strategy, system, question, summary, tools):
    memory = holding(strategy, stored, system=system, model=Scripted(reply=lambda _: summary))
    memory.tools = tools
    context = memory.context(question)
    sent = context.messages

    assert memory.messages == stored
    assert (
        context.tokens
        == sum(context.parts.values())
        == count_tokens(sent, memory.model.name, tools)
    )
    assert all(set(m) <= {"role", "content", "tool_calls", "tool_call_id"} for m in sent)
    assert all(m["role"] != "system" for m in sent[1:])
    assert_tools_are_paired(sent)
    if system:
        assert sent[0]["content"].startswith(system)
    if question:
        assert sent[-1]["role"] == "user"
        assert sent[-1]["content"].endswith(question)

    budget = getattr(strategy, "max_tokens", None)
    fixed = context.parts["system"] + context.parts["tools"] + context.parts["question"]
    assert context.over_budget == (budget is not None and fixed > budget)
    assert budget is None or context.tokens <= max(budget, fixed)

    assert len(context.fates) == len(context.reasons) == len(stored)
    assert all(reason and reason.code != "other" for reason in context.reasons)
    if question:
        fated = list(zip(stored, context.fates, strict=True))
        kept = [
            context.sent(position).for_request()
            for position, (m, fate) in enumerate(fated)
            if fate in ("kept", "shortened") and m.role != "system"
        ]
        past = [m for m in sent[:-1] if m["role"] != "system"]
        assert sorted(map(repr, kept)) == sorted(map(repr, past))
        # Only a result moves: it goes right after its call.
        assert [m for m in kept if m["role"] != "tool"] == [m for m in past if m["role"] != "tool"]
        # A list of references may come on top, in a message's place or with the call it answers.
        listing = [i for i, text in context.shortened.items() if "<earlier>" in text]
        whole = len(kept) - sum(len(context.past.group(i)[1]) for i in listing)
        if isinstance(strategy, Prune):  # what the user typed is not counted
            whole -= sum(m["role"] == "user" and "<earlier>" not in m["content"] for m in kept)
        assert getattr(strategy, "k", None) is None or whole <= strategy.k
        assert all(
            m.text[:9] in sent[-1]["content"] or "</" in m.text for m, f in fated if f == "recalled"
        )
    assert ("summarized" in context.fates) == bool(context.summary)


@given(transcripts, strategies, strategies, questions)
def test_a_request_does_not_depend_on_earlier_calls(stored, strategy, other, question):
    if isinstance(strategy, Summary):
        return
    memory = Memory(other, model=Scripted())
    for message in stored:
        memory.extend([message])
        for memory.strategy in (other, strategy):
            memory.context(message.text)
    fresh = holding(strategy, stored, model=Scripted()).context(question)
    assert memory.context(question).messages == fresh.messages
    assert memory.preview(question).tokens == fresh.tokens


@given(transcripts, transcripts, strategies, questions)
def test_later_messages_change_nothing_in_an_earlier_view(stored, later, strategy, question):
    expected = holding(strategy, stored).preview(question)
    memory = holding(strategy, stored)
    before = memory.preview(question)
    memory.extend(later)
    memory.preview(question)
    for context in (before, memory.as_of(len(stored)).preview(question)):
        assert (context.messages, context.tokens) == (expected.messages, expected.tokens)
        assert context.fates == expected.fates
