"""From an agent's log, pick the messages: no bookkeeping, abandoned branch or compaction."""

from collections import defaultdict
from typing import Any

from memoire.formats.json.builder import ConversationBuilder
from memoire.formats.json.records import (
    CALL,
    is_message,
    is_response,
    is_result,
    is_step,
    role_word,
)
from memoire.formats.roles import role_of
from memoire.messages import printable, well_formed
from memoire.shapes.fields import Fields, fields, first, items, string

_IDS = ("uuid", "messageid", "id")
_PARENTS = ("parentuuid", "logicalparentuuid", "parentmessageuuid", "parentmessageid", "parentid")
_EVENTS = ("exit", "branchSummary", "compactionSummary")
"""Roles that mini-swe-agent and pi give to their own records."""
_CONTINUED = "This session is being continued from a previous conversation"


def spoken(records: list[Fields], builder: ConversationBuilder) -> tuple[set[int], set[int]]:
    """The indexes of the messages to read, and of all the records on abandoned branches.

    The builder counts what is not read.
    """
    words = {n: role_word(each) or "" for n, each in enumerate(records) if is_message(each)}
    if not words:
        return set(range(len(records))), set()  # reading the first says what it lacks
    words |= {n: "assistant" for n, each in enumerate(records) if is_response(each)}
    known = {word: role_of(word, builder.roles) for word in set(words.values())}
    # If the speakers are found without it, an unknown `type` is a kind of event, not a speaker.
    typed = {"user", "assistant"} <= set(known.values()) or any("role" in x for x in records)
    main = not all(_is_sub_agents(records[n]) for n in words)

    def is_bookkeeping(record: Fields, word: str) -> bool:
        if record.get("ismeta") is True or (main and _is_sub_agents(record)):
            return True
        if record.get("requestor") == "user" or (known[word] == "user" and record.get("toolcalls")):
            return "turnidx" in record  # in tau2 the user has tools too, which the agent can't see
        if word in _EVENTS and not known[word]:
            return True
        if known[word] == "system":
            return ("subtype" in record or "level" in record) and "role" not in record
        return typed and word == record.get("type") and not known[word] and not is_step(word)

    roles = {n: known[w] or w for n, w in words.items() if not is_bookkeeping(records[n], w)}
    abandoned = _abandoned(records, roles)
    others = [each for n, each in enumerate(records) if n not in words]
    empty = sum(role_of(string(each.get("role"))) is not None for each in others)
    builder.left_out["left_out_empty"] += empty
    calls = sum(CALL in each for each in others)
    builder.left_out["left_out_records"] += len(records) - len(roles) - empty - calls
    builder.left_out["left_out_branches"] += len(abandoned & roles.keys())
    return roles.keys() - abandoned, abandoned


def _is_sub_agents(record: Fields) -> bool:
    return record.get("issidechain") is True or bool(record.get("parenttooluseid"))


def about_run(document: Fields) -> tuple[Any, str, float | None]:
    """The system prompt, the model and the total cost, where tau2 or mini-swe-agent has them."""

    def inner(*keys: str) -> Any:
        value: Any = document
        for key in keys:
            value = fields(value).get(key)
        return value

    policy = inner("info", "environmentinfo", "policy") if "simulations" in document else None
    model = inner("model") or inner("info", "agentinfo", "llm")
    model = model or inner("info", "config", "model", "modelname")
    cost = inner("info", "modelstats", "instancecost")
    name = printable(well_formed(string(model)))[:200]
    return policy, name, cost if isinstance(cost, float) else None


class Compactions:
    """Finds where a program put a summary in the place of its past, and tells the builder."""

    def __init__(self, builder: ConversationBuilder) -> None:
        self._builder = builder
        self._starts: dict[object, int] = {}
        """By a record's id, and by its place in the file: the position of its message."""

    def reads(self, record: Fields, number: int) -> bool:
        """Whether this record is a compaction, and so no message."""
        builder, start = self._builder, len(self._builder.messages)
        self._starts[number - 1] = self._starts[string(record.get("id"))] = start
        if record.get("type") == "compaction" and "summary" in record:  # pi's
            kept = first(record, ("firstkeptentryid", "firstkeptentryindex"), str | int)
            builder.compacted(string(record["summary"]), self._starts.get(kept, start))
        elif record.get("issidechain") is True:
            return False
        elif record.get("subtype") == "compact_boundary":  # Claude Code's summary comes next
            builder.compacted("", start)
        elif record.get("iscompactsummary") is True or (
            ("uuid" in record or "sessionid" in record) and _opening(record).startswith(_CONTINUED)
        ):
            builder.compacted(builder.text(record.get("content")), start)
        else:
            return False
        return True


def _opening(record: Fields) -> str:
    content = record.get("content")
    return string(next((fields(block).get("text") for block in items(content)), content))


def _abandoned(records: list[Fields], roles: dict[int, str]) -> set[int]:
    """Where one side wrote twice from the same parent, all but the version that went on last."""
    named = [first(each, (*_PARENTS, "parent"), str | int) for each in records]
    if all(parent is None for parent in named):
        return set()
    index = {str(key): n for n, x in enumerate(records) if (key := first(x, _IDS)) is not None}
    children: dict[int | None, list[int]] = defaultdict(list)
    for n, parent in enumerate(named):
        children[index.get(str(parent))].append(n)
    # From the roots down, each message under the nearest message above it.
    order: list[tuple[int, int | None]] = [(n, None) for n in children[None]]
    for n, above in order:
        order += [(child, n if n in roles else above) for child in children[n]]
    parents = {n: above for n, above in order if n in roles}
    last: dict[int | None, int] = {}
    versions = defaultdict(list)
    for n, above in reversed(parents.items()):
        last[above] = max(last.get(above, n), last.get(n, n))
        if roles[n] != "system" and not is_result(records[n], roles[n]):
            versions[above].append(n)
    if not any(roles[n] == "user" and above is not None for n, above in parents.items()):
        versions.pop(None, None)  # only the replies name a parent
    lost: set[int] = set()
    for rivals in versions.values():
        if len({roles[n] for n in rivals}) == 1:
            lost |= set(rivals) - {max(rivals, key=lambda n: (n in last, last.get(n, n)))}
    for n, above in parents.items():
        if above in lost:
            lost.add(n)
    for n, _ in reversed(order):  # an event is lost with all that follows it
        if n not in roles and children[n] and lost.issuperset(children[n]):
            lost.add(n)
    return lost
