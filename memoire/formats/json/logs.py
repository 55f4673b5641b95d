"""From a flat list of records, pick the messages: no bookkeeping, and no abandoned branch."""

from collections import defaultdict

from memoire.formats.json.builder import ConversationBuilder
from memoire.formats.json.records import is_message, is_result, is_step, role_word
from memoire.formats.roles import role_of
from memoire.shapes.fields import Fields, first

_IDS = ("uuid", "messageid", "id")
_PARENTS = ("parentuuid", "logicalparentuuid", "parentmessageuuid", "parentmessageid", "parentid")


def spoken(records: list[Fields], builder: ConversationBuilder) -> set[int]:
    """The indexes of the records to read. The builder counts the others."""
    words = {n: role_word(each) or "" for n, each in enumerate(records) if is_message(each)}
    if not words:
        return set(range(len(records)))  # reading the first says what it lacks
    known = {word: role_of(word, builder.roles) for word in set(words.values())}
    # If the speakers are found without it, an unknown `type` is a kind of event, not a speaker.
    typed = {"user", "assistant"} <= set(known.values()) or any("role" in x for x in records)
    main = not all(records[n].get("issidechain") for n in words)

    def is_bookkeeping(record: Fields, word: str) -> bool:
        if record.get("ismeta") is True or (main and record.get("issidechain") is True):
            return True
        if known[word] == "system":
            return ("subtype" in record or "level" in record) and "role" not in record
        return typed and word == record.get("type") and not known[word] and not is_step(word)

    roles = {n: known[w] or w for n, w in words.items() if not is_bookkeeping(records[n], w)}
    abandoned = _abandoned(records, roles)
    builder.left_out["left_out_records"] += len(records) - len(roles)
    builder.left_out["left_out_branches"] += len(abandoned)
    return roles.keys() - abandoned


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
    return lost
