"""What many programs already run, as functions to compare with Mémoire's strategies.

    memoire compare chats/ --strategy examples/rivals.py:trim --max-tokens 4000
    memoire advise logs/ --strategy examples/rivals.py:clear_tool_results

They need `pip install langchain`.
"""

from collections.abc import Iterable
from typing import Any

from langchain.agents.middleware import ClearToolUsesEdit
from langchain_core.messages import (
    BaseMessage,
    convert_to_messages,
    convert_to_openai_messages,
    trim_messages,
)

from memoire import count_tokens

Messages = list[dict[str, Any]]


def trim(messages: Messages, max_tokens: int = 1200) -> Messages:
    """LangChain's trim_messages: the system prompt, and the latest messages that fit."""
    given = convert_to_messages(messages)
    framing = count_tokens([])
    sizes = {id(m): count_tokens([each]) - framing for m, each in zip(given, messages, strict=True)}

    def count(some: list[BaseMessage]) -> int:
        return framing + sum(sizes[id(message)] for message in some)

    kept = trim_messages(
        given, max_tokens=max_tokens, token_counter=count, strategy="last", include_system=True
    )
    return _for_openai(kept)


def clear_tool_results(messages: Messages, max_tokens: int = 1200, keep: int = 3) -> Messages:
    """LangChain's ClearToolUsesEdit: past the budget, all but the latest results are cleared."""
    edited: list[Any] = convert_to_messages(messages)
    size = count_tokens(messages)
    ClearToolUsesEdit(trigger=max_tokens, keep=keep).apply(edited, count_tokens=lambda _: size)
    return _for_openai(edited)


def _for_openai(messages: Iterable[BaseMessage]) -> Messages:
    return list(convert_to_openai_messages(list(messages)))
