"""Rewrite a follow-up for the search: by the model if there is one, or else by the rules."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

from memoire.documents import Documents
from memoire.documents.follow_up import checks, rules
from memoire.errors import Note
from memoire.messages import Message
from memoire.models.base import Model, Request, is_simulated
from memoire.models.calls import Call
from memoire.models.client import Client
from memoire.models.stopping import waiting_for
from memoire.prompt.context import Context
from memoire.text import blocks, escaping
from memoire.text.language import language_of_instructions
from memoire.words import say

Rewriter = Literal["", "rules", "model", "fallback", "earlier"]
"""Who wrote the standalone question. `fallback` is the rules, after the model's was refused.
`earlier` is nobody: the question stays as typed, and earlier ones are searched for with it."""

_LATEST = 10
_LONGEST = 400
_LIMIT, _ROOM_TO_REASON = 100, 2000


@dataclass(frozen=True)
class Standalone:
    text: str
    by: Rewriter = ""
    calls: list[Call] = field(default_factory=list)
    earlier: Sequence[str] = ()


def standalone(question: str, context: Context, model: Model, documents: Documents) -> Standalone:
    """The rewriter sees what `context` keeps of the conversation, and nothing else."""
    seen = [context.sent(i) for i in sorted(context.recalled) + context.past.sendable(context.kept)]
    if not context.summary and (not seen or context.past.last_user() is None):
        return Standalone(question)
    if is_simulated(model):
        return _by_rules(question, seen, documents, "rules", [])
    calls: list[Call] = []
    request = _request(question, seen[-_LATEST:], context)
    known = [Message("assistant", context.summary), *seen] if context.summary else seen
    if text := checks.accepted(_written(model, request, calls), question, known):
        return Standalone(text, "model", calls)
    return _by_rules(question, seen, documents, "fallback", calls)


def _by_rules(
    question: str, seen: Sequence[Message], documents: Documents, by: Rewriter, calls: list[Call]
) -> Standalone:
    query = rules.rewrite(question, seen, documents)
    by = "earlier" if query.earlier and query.text == question else by
    return Standalone(query.text, by, calls, query.earlier)


def _written(model: Model, request: Request, calls: list[Call]) -> str:
    """Blank if the model fails or is stopped: the answering call then meets the same end."""
    for limit in (request.max_tokens, (request.max_tokens or 0) + _ROOM_TO_REASON):
        calling = Client.of(model).call(replace(request, max_tokens=limit))
        with suppress(Exception), waiting_for(Note("waiting_rewrite")):
            calling.finish()
        if calling.call:
            calls.append(calling.call)
        if calling.end != "cut":
            return calling.text
    return ""


def _request(question: str, seen: Sequence[Message], context: Context) -> Request:
    asked = " ".join(m.text[:_LONGEST] for m in seen if m.role == "user")
    language = language_of_instructions(f"{question} {asked}")
    earlier = blocks.quoted(Message(m.role, m.text[:_LONGEST]) for m in seen)
    content = blocks.joined(
        blocks.block("summary", context.summary, language) if context.summary else "",
        earlier and blocks.block("earlier", earlier, language),
        say("rewriter_task", language, question=escaping.escaped(question)),
    )
    role = say("rewriter_role", language)
    messages = [{"role": "system", "content": role}, {"role": "user", "content": content}]
    return Request(messages, _LIMIT + context.parts["question"], "rewrite")
