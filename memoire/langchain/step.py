"""Any strategy as a step between a prompt and a chat model."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import Any

from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import Runnable, RunnableLambda

from memoire.fitting.cache import ConversationCache
from memoire.langchain.conversion import from_langchain, listed, says_the_same
from memoire.langchain.history import stored_conversation
from memoire.langchain.model import as_model
from memoire.memory import require_protocol
from memoire.models.base import Model
from memoire.prompt.build import build_context
from memoire.prompt.context import Context
from memoire.prompt.summarizer import Summarizer
from memoire.shapes.items import read_item
from memoire.shapes.langchain import SHAPE
from memoire.shapes.writing import with_text
from memoire.strategies.base import Strategy
from memoire.text import blocks
from memoire.text.tokens import tokenizer_of
from memoire.transcript import Derived, Transcript

_logger = logging.getLogger("memoire.langchain")


def memory_step(
    strategy: Strategy, *, model: Model | Runnable[Any, Any] | None = None
) -> Runnable[LanguageModelInput, list[BaseMessage]]:
    """A step that takes a whole prompt, and gives the messages that `strategy` would send.

    `model` writes the summaries and picks the tokenizer: one of ours, or a LangChain chat model.
    One step serves any number of sessions and threads.
    """
    require_protocol("strategy", strategy)
    writer, cache = as_model(model), ConversationCache()

    def apply(prompt: LanguageModelInput) -> list[BaseMessage]:
        instructions, opening, past, question = _split(_messages_of(prompt))
        system = blocks.joined(*(from_langchain(m).text for m in instructions))
        if stored := _stored(opening, past, question, writer):
            transcript, summarizer, past = stored
        else:
            transcript, summarizer = cache.find(
                [from_langchain(m) for m in past + question], writer
            )
        context = build_context(transcript, strategy, None, summarizer=summarizer, system=system)
        for warning in context.warnings:
            _logger.warning("%s", warning)
        return _system(instructions, context) + _conversation(past + question, context)

    return RunnableLambda(apply, name="memory_step")


def _messages_of(prompt: LanguageModelInput) -> list[BaseMessage]:
    if isinstance(prompt, PromptValue):
        return prompt.to_messages()
    return [HumanMessage(prompt)] if isinstance(prompt, str) else listed(prompt)


def _split(
    given: list[BaseMessage],
) -> tuple[list[BaseMessage], list[BaseMessage], list[BaseMessage], list[BaseMessage]]:
    """All the instructions; those of them that open the prompt; the past; and the question.

    Templates put system messages before the past or around the question, never inside the past.
    """
    roles = [read_item(message).role for message in given]
    start = next((i for i, role in enumerate(roles) if role != "system"), len(given))
    stop = next((i for i in reversed(range(len(given))) if roles[i] == "user"), len(given))
    while stop > start and roles[stop - 1] == "system":
        stop -= 1
    rest = range(stop, len(given))
    closing = [given[i] for i in rest if roles[i] == "system"]
    question = [given[i] for i in rest if roles[i] != "system"]
    return given[:start] + closing, given[:start], given[start:stop], question


def _stored(
    opening: list[BaseMessage], past: list[BaseMessage], question: list[BaseMessage], model: Model
) -> tuple[Transcript, Summarizer, list[BaseMessage]] | None:
    """If the past is the start of a `ChatHistory`, unchanged, its summaries are the store's."""
    for position, first in enumerate(opening + past[:1]):
        if (origin := stored_conversation(first)) is None:
            continue
        log, generation = origin
        given = opening[position:] + past
        known = generation.messages[: len(given)]
        unchanged = len(known) == len(given) and all(map(says_the_same, given, known))
        if unchanged and log.read() is generation:
            messages = known + [from_langchain(m) for m in question]
            # What is derived holds for the store's copy too, but tool steps may never be stored.
            derived = generation.derived if messages[-1].role == "user" else Derived()
            transcript = Transcript(messages, len(messages), tokenizer_of(model), derived)
            save = partial(log.add_summary, generation)
            return transcript, Summarizer(model, generation.summaries, save=save), given
    return None


def _system(instructions: Sequence[BaseMessage], context: Context) -> list[BaseMessage]:
    """The first system message, joined by the others and by the summary."""
    text = context.system_text
    if not text:
        return []
    if not instructions:
        return [SystemMessage(text)]
    added = text.removeprefix(from_langchain(instructions[0]).text)
    return [with_text(instructions[0], SHAPE, after=added) if added else instructions[0]]


def _conversation(given: Sequence[BaseMessage], context: Context) -> list[BaseMessage]:
    """The very objects that came in, but for those shortened and a question that gains quotes."""

    def sent(position: int) -> BaseMessage:
        text = context.shortened.get(position)
        message = given[position]
        return message if text is None else message.model_copy(update={"content": text})

    asked = [given[len(context.past)]] if context.question else []
    if context.recalled:
        text = context.question_text()
        quotes = text.removesuffix(context.question.text) if context.question else text
        asked = [with_text(asked[0], SHAPE, before=quotes) if asked else HumanMessage(text)]
    kept = context.past.in_request_order(context.kept)
    steps = context.transcript.in_request_order(context.steps)
    return [*map(sent, kept), *asked, *map(sent, steps)]
