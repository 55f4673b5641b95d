"""Chain a log of requests and responses, such as a gateway's, into conversations.

A request goes on with the conversation whose last request it starts with.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby, takewhile
from typing import Any

from memoire.formats.json import bodies
from memoire.formats.json.branches import moment
from memoire.formats.json.records import CALL, is_reply, is_result, role_word
from memoire.formats.json.usage import call_in
from memoire.formats.roles import role_of
from memoire.messages import LoggedCall
from memoire.shapes.fields import Fields, fields, first, string
from memoire.shapes.items import all_parts, read_item

_REQUEST = ("request", "requestbody", "req", "proxyserverrequest")
_RESPONSE = ("response", "responsebody", "res")
_TIME = ("starttime", "timestamp", "createdat", "requestcreatedat", "created", "time", "ts")
_SETUP = ("system", "systeminstruction", "instructions", "tools", "functions", "toolconfig")


@dataclass
class Exchange:
    request: Any
    response: Any
    line: Fields
    """What the log wrote around them."""
    trace: str = ""
    results: Sequence[Fields] = ()
    """The results of the tools that ran just before, for a request that doesn't hold them."""
    asides: Sequence[LoggedCall] = ()


def exchange_in(line: Fields) -> Exchange | None:
    if "role" in line or not line.keys() & set(_RESPONSE):
        return None
    request, response = (bodies.parsed(first(line, keys)) for keys in (_REQUEST, _RESPONSE))
    if first(fields(request), bodies.LISTS, list | str):
        return Exchange(request, response, line)
    is_call = isinstance(response, dict) or line.keys() & {"usage", "calltype"}
    flat = is_call and first(line, bodies.LISTS, list)  # as LiteLLM writes it
    return Exchange(line, response, line) if flat else None


@dataclass
class _Call:
    number: int
    sent: list[int]
    """The digests of its request's messages, but for the system's."""
    reply: list[Fields]
    logged: LoggedCall
    asides: Sequence[LoggedCall]
    setup: Fields
    at: Any
    follows: str | None
    """If it sent only what was new: the id of its trace, or of the response before."""
    names: tuple[str, str]


@dataclass(eq=False)
class _Chain:
    first: _Call
    last: _Call
    records: list[Fields] = field(default_factory=list)
    reply_at: int = 0


class Chains:
    def __init__(self) -> None:
        self.failed = 0
        """The calls that gave neither a reply nor any usage."""
        self.impossible = 0
        self._calls: list[_Call] = []
        self._records: dict[int, Fields] = {}
        """Each request repeats the past. One copy of each message is held."""
        self._setups: dict[str, Fields] = {}

    def __len__(self) -> int:
        return len(self._calls)

    def add(self, exchange: Exchange) -> None:
        request, response, line = fields(exchange.request), fields(exchange.response), exchange.line
        stated = {key: value for key, value in line.items() if value not in (None, {}, "")}
        said = stated | response if not exchange.trace else response | stated
        logged, impossible = call_in(said, string(request.get("model")))
        reply = bodies.written_in(exchange.response)
        status = first(response | line, ("statuscode", "responsestatus", "status"), int) or 200
        failed = status >= 400 or line.get("error") or _words(reply) == [""]
        if failed and not (logged and logged.input_tokens):
            self.failed += 1
            return
        self.impossible += impossible
        sent = bodies.sent_in(exchange.request) or list(exchange.results)
        setup = response | fields(request.get("config")) | request
        setup = {key: setup[key] for key in _SETUP if setup.get(key)}
        if schemas := [r["content"] for r in sent if _is_schema(r)]:
            setup["tools"] = schemas
        setup |= {"opening": [r for r in sent if _role(r) == "system"], "title": line.get("title")}
        sent = [r for r in sent if _role(r) != "system" and not _is_schema(r)]
        asks = any(_role(r) == "user" and not is_result(r, "user") for r in sent)
        follows = first(request, ("previousresponseid",), str) or (None if asks else exchange.trace)
        call = _Call(
            len(self._calls),
            [self._held(record) for record in sent],
            reply,
            logged or LoggedCall(),
            exchange.asides,
            self._setups.setdefault(repr(setup), setup),
            first(request | response | line, _TIME, str | int | float),
            follows or None,
            (exchange.trace, string(response.get("id"))),
        )
        self._calls.append(call)

    def _held(self, record: Fields) -> int:
        """Its digest leaves out cache marks, which move from one request to the next."""
        said: list[Any] = [_role(record)]
        for part in all_parts(read_item(record).parts):
            if part.kind == "text":
                said.append(part.value.strip())
            elif part.kind in ("call", "result"):
                said.append(repr((part.id, part.value if part.kind == "call" else None)))
        digest = hash(tuple(said))
        self._records.setdefault(digest, record)
        return digest

    def documents(self) -> Iterator[Fields]:
        """Each conversation, as a file of messages would have it."""
        chains: list[_Chain] = []
        by_request: dict[int, list[_Chain]] = defaultdict(list)
        by_name: dict[str, _Chain] = {}
        in_time = any(call.follows for call in self._calls)
        for call in sorted(self._calls, key=lambda c: moment(c.at) if in_time else len(c.sent)):
            sent = [self._records[digest] for digest in call.sent]
            starts = list(accumulate(call.sent, lambda a, b: hash((a, b)), initial=0))
            chain = by_name.get(call.follows or "")
            if chain and not sent and not call.reply:  # only its usage was logged
                chain.records.insert(chain.reply_at, {CALL: call.logged})
                chain.reply_at += 1
                continue
            for length in reversed(range(1, 0 if chain else len(sent))):
                if by_request.get(starts[length]) and is_reply(sent[length]):
                    echo = list(takewhile(is_reply, sent[length:]))
                    chain, sent = (
                        _taken(by_request[starts[length]], echo),
                        sent[length + len(echo) :],
                    )
                    break
            if chain is None:
                chains.append(chain := _Chain(call, call))
            _extend(chain, call, sent)
            by_request[starts[-1]].append(chain)
            by_name |= {name: chain for name in call.names if name}
        for chain in sorted(chains, key=lambda chain: chain.first.number):
            setup = chain.last.setup | {k: v for k, v in chain.first.setup.items() if v}
            yield setup | {"messages": [*setup["opening"], *chain.records]}


def _taken(chains: list[_Chain], echo: list[Fields]) -> _Chain:
    """Of those with the same request, the one whose reply this request repeats."""
    said = _words(echo)
    chain = next((each for each in chains if _words(each.last.reply) == said), chains[0])
    chains.remove(chain)
    if _calls_tools(echo) and not _calls_tools(chain.last.reply):
        chain.records[chain.reply_at :] = _as_reply(echo, chain.last)
    return chain


def _extend(chain: _Chain, call: _Call, new: Sequence[Fields]) -> None:
    for written, records in groupby(new, key=is_reply):
        # This reply's own call is not in the log, or is in another conversation.
        unbilled = {CALL: LoggedCall(input_tokens=0)} if written else {}
        chain.records += [record | unbilled for record in records]
    chain.last, chain.reply_at = call, len(chain.records)
    chain.records += _as_reply(call.reply, call)


def _as_reply(records: list[Fields], call: _Call) -> list[Fields]:
    labels = {CALL: call.logged, "timestamp": call.at}
    reply = [record | labels for record in records or [{"role": "assistant", "content": []}]]
    return reply + [{CALL: aside} for aside in call.asides]


def _role(record: Fields) -> str | None:
    return role_of(role_word(record) or "")


def _is_schema(record: Fields) -> bool:
    """Langfuse lists LangChain's tools among the messages."""
    return _role(record) == "tool" and "function" in fields(record.get("content"))


def _words(records: list[Fields]) -> list[Any]:
    parts = [part for record in records for part in read_item(record).parts]
    said = "".join(part.value for part in parts if part.kind == "text").strip()
    return [said, *(part.id for part in parts if part.kind == "call")]


def _calls_tools(records: list[Fields]) -> bool:
    return len(_words(records)) > 1
