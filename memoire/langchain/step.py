"""Any strategy as a step between a prompt and a chat model."""

import logging
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any, Self

from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import BaseMessage, ChatMessage, HumanMessage, SystemMessage
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import Runnable, RunnableLambda

from memoire.fitting import fitted
from memoire.fitting.cache import ConversationCache
from memoire.langchain.conversion import from_langchain, listed, says_the_same
from memoire.langchain.history import stored_conversation
from memoire.langchain.model import as_model
from memoire.memory import checked_strategy
from memoire.messages import Message, RollingSummary
from memoire.models.base import Model
from memoire.prompt.summarizer import Summarizer
from memoire.shapes.items import read_item
from memoire.shapes.langchain import SHAPE
from memoire.shapes.writing import with_text
from memoire.stores.log import Generation, Log
from memoire.strategies.base import Strategy
from memoire.strategies.functions import Function
from memoire.text import blocks
from memoire.transcript import Summaries, Transcript

_logger = logging.getLogger("memoire.langchain")


def memory_step(
    strategy: Strategy | Function, *, model: Model | Runnable[Any, Any] | None = None
) -> Runnable[LanguageModelInput, list[BaseMessage]]:
    """A step that takes a whole prompt, and gives the messages that `strategy` would send.

    `model` writes the summaries and picks the tokenizer: one of ours, or a LangChain chat model.
    One step serves any number of sessions and threads.
    """
    chosen = checked_strategy(strategy)
    writer, cache = as_model(model), ConversationCache()

    def apply(prompt: LanguageModelInput) -> list[BaseMessage]:
        given = _messages_of(prompt)
        is_system = [isinstance(m, SystemMessage) or _role_is_system(m) for m in given]
        system = _one_system_message(list(compress(given, is_system)))
        rest = [message for message, flag in zip(given, is_system, strict=True) if not flag]
        finder = _Stored.opening(given, cache) or cache
        return fitted([*system, *rest], chosen, writer, finder, log=_logger)

    return RunnableLambda(apply, name="memory_step")


def _messages_of(prompt: LanguageModelInput) -> list[BaseMessage]:
    if isinstance(prompt, PromptValue):
        return prompt.to_messages()
    return [HumanMessage(prompt)] if isinstance(prompt, str) else listed(prompt)


def _role_is_system(message: BaseMessage) -> bool:
    return isinstance(message, ChatMessage) and read_item(message).role == "system"


def _one_system_message(given: Sequence[BaseMessage]) -> list[BaseMessage]:
    """The first, joined by the others: some chat templates reject a second one."""
    texts = list(dict.fromkeys(from_langchain(message).text for message in given))
    if added := blocks.joined(*texts[1:]):
        return [with_text(given[0], SHAPE, after=f"\n\n{added}" if texts[0] else added)]
    return list(given[:1]) if any(texts) else []


@dataclass(frozen=True)
class _Stored:
    """A prompt whose past is an unchanged `ChatHistory`, and so has the store's summaries."""

    log: Log
    generation: Generation
    positions: Sequence[int]
    """For each message that a strategy sees, its position in the store."""
    cache: ConversationCache

    @classmethod
    def opening(cls, given: Sequence[BaseMessage], cache: ConversationCache) -> Self | None:
        asked = [i for i, message in enumerate(given) if isinstance(message, HumanMessage)]
        end = asked[-1] if asked else len(given)
        while end and isinstance(given[end - 1], SystemMessage):  # a template's, by the question
            end -= 1
        for start, first in enumerate(given[:end]):
            if origin := stored_conversation(first):
                log, generation = origin
                past, known = given[start:end], generation.messages[: end - start]
                same = len(known) == len(past) and all(map(says_the_same, past, known))
                if same and log.read() is generation:
                    positions = [i for i, message in enumerate(known) if message.role != "system"]
                    return cls(log, generation, [*positions, len(known)], cache)
            if not isinstance(first, SystemMessage):
                break
        return None

    def find(self, messages: Sequence[Message], model: Model) -> tuple[Transcript, Summarizer]:
        stored, positions = self.generation.summaries, self.positions
        summaries = Summaries(
            each.moved(partial(bisect_left, positions))
            for each in stored
            if each.covers <= positions[-1]
        )
        summaries.writers = stored.writers

        def save(summary: RollingSummary) -> bool:
            summaries.add(summary)
            return self.log.add_summary(self.generation, summary.moved(positions.__getitem__))

        return self.cache.find(messages, model)[0], Summarizer(model, summaries, save=save)
