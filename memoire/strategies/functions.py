"""Any function from OpenAI messages to messages, as a strategy.

What it returns is matched with what it was given. A copy counts as the message itself, a tool
result with another text as shortened, and anything else as text of its own.
"""

import inspect
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from typing import Any, ClassVar

from memoire.errors import BadArgumentError, MemoireError, Note
from memoire.messages import ChatMessage, Message, call_parts, strings_in
from memoire.shapes.reading import read_list
from memoire.strategies.base import Rewritten, Selection, Turn
from memoire.strategies.failures import described, place_of

Function = Callable[..., Any]
_SYSTEM = -1


class OfFunction:
    """Each function gets a class of its own, which bears its name and its settings."""

    function: ClassVar[Function]

    def __init__(self, **settings: Any) -> None:
        bound = inspect.signature(type(self)).bind_partial(**settings)
        bound.apply_defaults()
        self._settings = settings
        vars(self).update(bound.arguments)

    def select(self, turn: Turn) -> Selection:
        whole, asked = turn.whole, len(turn.transcript)
        given = {_SYSTEM: Message("system", turn.system)} if turn.system else {}
        given |= {i: whole.as_sent(i) for i in turn.transcript.in_request_order(range(asked))}
        if turn.question:
            given[asked] = Message("user", turn.question)
        given |= {i: whole.as_sent(i) for i in whole.in_request_order(turn.steps)}
        return _selection(self._returned(list(given.values())), given, turn)

    def _returned(self, given: list[Message]) -> list[Message]:
        function, messages = type(self).function, [message.for_request() for message in given]
        own = dict(zip(map(id, messages), given, strict=True))
        alive = list(messages)  # so that no new object takes the id of one of these

        def failure(wrong: Note) -> BadArgumentError:
            call = 1 + sum(message.role == "assistant" for message in given)
            return BadArgumentError(
                "function_failed", name=type(self).__name__, call=call, wrong=wrong
            )

        try:
            returned = function(messages, **self._settings)
        except Exception as error:
            file = getattr(getattr(function, "__code__", None), "co_filename", "?")
            wrong = Note("function_raised", place=place_of(error, file), cause=described(error))
            raise failure(wrong) from error
        if inspect.iscoroutine(returned):
            returned.close()
        if not isinstance(returned, list | tuple):
            raise failure(Note("function_returned", got=type(returned).__name__))
        if messages != alive or alive != [message.for_request() for message in given]:
            raise failure(Note("function_changed_input"))
        try:
            return [m for item in returned for m in _read(item, own)]
        except MemoireError as error:
            raise failure(Note("function_not_messages", cause=error.note)) from None


def _read(item: ChatMessage, own: dict[int, Message]) -> list[Message]:
    return [own[id(item)]] if id(item) in own else [p.message for p in read_list([item])[1]]


def _selection(returned: Sequence[Message], given: dict[int, Message], turn: Turn) -> Selection:
    system = returned[0].text if returned and returned[0].role == "system" else None
    rest = returned if system is None else returned[1:]
    given = {position: message for position, message in given.items() if position != _SYSTEM}
    matched, asked, end = _matched(rest, given), len(turn.transcript), len(turn.whole) + 1
    added: list[tuple[int, Message]] = []
    for message, position in zip(reversed(rest), reversed(matched), strict=True):
        if position is None:
            added.insert(0, (end, _counted_once(message)))
        else:
            end = position
    sent = {i: message for i, message in zip(matched, rest, strict=True) if i is not None}
    changed = {i: m.text for i, m in sent.items() if m.role == "tool" and m.text != given[i].text}
    return Selection(
        kept=[position for position in sent if position < asked],
        steps=[position for position in sent if position > asked],
        shortened=changed,
        rewritten=Rewritten(system or "", asked in sent, added),
    )


def _matched(returned: Sequence[Message], given: dict[int, Message]) -> list[int | None]:
    """For each message, the position of the one that it is, or is a copy of. They stay in order.

    Of several that are alike, the latest is taken, unless it is the very object of an earlier one.
    """
    order = list(given)
    exact = {id(message): place for place, message in enumerate(given.values())}
    alike: dict[Hashable, deque[int]] = defaultdict(deque)
    for place, message in enumerate(given.values()):
        alike[_likeness(message)].append(place)
    found: list[int | None] = []
    before = len(order)
    for message in reversed(returned):
        places = alike[_likeness(message)]
        while places and places[-1] >= before:
            places.pop()
        place = exact.get(id(message), before)
        place = place if place < before else places[-1] if places else before
        found.append(order[place] if place < before else None)
        before = place
    found.reverse()
    # The results of a call that was rewritten go with it, as the function's own text.
    own: set[str] = set()
    for n, message in enumerate(returned):
        if message.tool_calls:
            own = {call["id"] for call in message.tool_calls} if found[n] is None else set()
        elif message.tool_call_id in own:
            found[n] = None
    return found


def _likeness(message: Message) -> Hashable:
    if message.role == "tool":
        return message.tool_call_id
    # A library that parses a call's arguments writes them back with other spaces and escapes.
    calls = [(call["id"], *strings_in(call_parts(call)[1])) for call in message.tool_calls or ()]
    return message.role, message.content or "", *calls


@lru_cache(maxsize=64)
def _counted_once(message: Message) -> Message:
    """The equal message of an earlier call, whose tokens are known."""
    return message


def class_of(function: Function, taken: Sequence[str]) -> type[OfFunction]:
    """Its arguments after the first are its settings. It may not take one of the `taken` names."""
    named = getattr(function, "func", function)  # that of a `partial`
    name = getattr(named, "__name__", type(named).__name__).replace("<lambda>", "function")
    try:
        signature = inspect.signature(function, eval_str=True)
    except NameError:  # an annotation names something that only a type checker imports
        signature = inspect.signature(function)
    except ValueError:  # it is written in C, as `list` is
        signature = inspect.Signature()
    plain = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY
    settings = [each for each in list(signature.parameters.values())[1:] if each.kind in plain]
    members = {
        "function": staticmethod(function),
        "__signature__": inspect.Signature(settings),
        "__doc__": named.__doc__,
        "__module__": getattr(named, "__module__", None) or "?",
    }
    return type(f"{name}_function" if name.lower() in taken else name, (OfFunction,), members)
