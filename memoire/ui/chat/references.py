"""Under a tool call: the ids that it copies, and whether this strategy would have sent them."""

from collections.abc import Sequence

import streamlit as st

from memoire.errors import MemoireError
from memoire.lab.probes.tool_calls import Use, uses
from memoire.messages import Message
from memoire.strategies.failures import strategy_errors
from memoire.text.references import mentions, searchable
from memoire.ui.excerpts import excerpt
from memoire.ui.state.chat import Chat
from memoire.ui.widgets.text import t

_LISTED = 4
_BADGES = {"lost": "red-badge[:material/link_off:", "sent": "green-badge[:material/link:"}


def references_used(messages: Sequence[Message], shown: range) -> list[Use]:
    """By the calls that are shown. It reads all that comes before, so call it once for a page."""
    calls = any(messages[position].tool_calls for position in shown)
    return list(uses(messages[: shown.stop], shown.start)) if calls else []


def reference_lines(chat: Chat, position: int, on_page: Sequence[Use]) -> None:
    if not (used := [use for use in on_page if use.position == position]):
        return
    try:
        with strategy_errors():
            context = chat.memory.as_of(position).preview(None)
    except MemoireError:  # the inspector names the strategy's failure
        return
    request = searchable("\n".join(Message.from_json(each).text for each in context.messages))
    found: dict[str, list[str]] = {"lost": [], "sent": []}
    for use in used:
        # As code, or an address would become a link. No reference holds a space or a line break.
        fence = "`" * (1 + use.value.count("`"))
        value = f"{fence} {excerpt(use.value, 60)} {fence}"
        said = t("reference_from", value=value, number=use.source + 1)
        found["sent" if mentions(request, use.value) else "lost"].append(said)
    if context.summary_pending:  # that summary may yet hold them
        found["lost"] = []
    for verdict, values in found.items():
        if values:
            listed = " · ".join(values[:_LISTED]) + (" …" if len(values) > _LISTED else "")
            st.caption(f":{_BADGES[verdict]} {t(f'reference_{verdict}')}] {listed}")
