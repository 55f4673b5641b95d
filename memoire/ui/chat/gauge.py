"""The live gauge: the next request against its budget and the model's window."""

from html import escape
from itertools import islice

import streamlit as st

from memoire.assistant import Reply
from memoire.lab import display
from memoire.lab.rules_of_thumb import BAND, FULL_TURNS
from memoire.memory import Memory
from memoire.models.base import context_window
from memoire.prompt.context import Context
from memoire.strategies import is_built_in, settings_for, settings_of
from memoire.strategies.settings import LIMITS
from memoire.ui.state.preview import Preview
from memoire.ui.state.providers import has_simulated_window
from memoire.ui.widgets import palette
from memoire.ui.widgets.answer import other_calls
from memoire.ui.widgets.controls import label_of
from memoire.ui.widgets.request import parts_bar, shown_parts
from memoire.ui.widgets.text import escaped, figure, language, t, told
from memoire.words import catalogue


def reading(context: Context) -> str:
    """Such as "≤ 830 / 1,200 tokens"."""
    sign = "≈ " if context.estimated else "≤ " if context.summary_pending else ""
    budget = f" / {figure(context.budget)}" if context.budget else ""
    return f"{sign}{figure(sum(shown_parts(context).values()))}{budget} tokens"


def gauge(memory: Memory, preview: Preview) -> None:
    context = preview.next
    st.metric(t("next_request"), reading(context))
    st.html(parts_bar(context) + _window_bar(memory, context))
    notes = [_what_cuts(memory, context)]
    notes += [t("summary_at_cap")] if context.summary_pending else []
    notes += [t("recall_waits")] if preview.last.recalled else []
    notes += [f"≈ {told(context.estimate_reason)}"] if context.estimate_reason else []
    if context.tools:
        notes.append(t("gauge_schemas_unsent"))
    elif any(message.tool_calls for message in memory.messages):
        notes.append(t("gauge_schemas_missing"))
    st.caption("  \n".join(notes))
    for warning in context.warnings:
        if warning is not context.estimate_reason:
            st.warning(told(warning), icon=":material/warning:")


def _window_bar(memory: Memory, context: Context) -> str:
    window = context_window(memory.model)
    if not window:
        return f'<div class="gauge-note">{escape(t("window_unknown"))}</div>'
    share = sum(shown_parts(context).values()) / window
    key = "share_of_simulated" if has_simulated_window(memory.model) else "share_of_window"
    sentence = t(key, share=display.share(share, language()), window=window)
    sentence += f" {t('will_overflow')}" if share > 1 else ""
    colour = palette.RED if share > 1 else palette.SLATE
    fill = f'<span style="width:{100 * min(share, 1):.2f}%;background:{colour}"></span>'
    band = f'<i class="band" style="left:{BAND[0]:.0%};right:{1 - BAND[1]:.0%}"></i>'
    note = f'<div class="gauge-note">{escape(sentence)}</div>'
    return f'{note}<div class="gauge thin">{fill}{band}</div><small>{escape(t("band"))}</small>'


def hint(memory: Memory, context: Context) -> None:
    """A quiet word when a strategy with no budget passes a rule of thumb."""
    if context.budget is not None:
        return
    window = context_window(memory.model)
    questions = (message for message in memory.messages if message.role == "user")
    if window and context.tokens > BAND[1] * window:
        st.caption(f":material/lightbulb: {t('hint_share')}")
    elif next(islice(questions, FULL_TURNS, None), None):
        st.caption(f":material/lightbulb: {t('hint_turns')}")


def last_search(reply: Reply) -> None:
    """Passages depend on the question, so only a request that has gone out can show them."""
    st.caption(t("last_request", tokens=reply.context.tokens))
    st.html(parts_bar(reply.context, listed=()))
    if calls := other_calls(reply.record):
        st.caption("\\+ " + " · ".join(calls))


def _what_cuts(memory: Memory, context: Context) -> str:
    if not context.reading_lines:
        return t("cut_by_shortening" if context.shortened else "cut_by_nothing")
    strategy, limit = memory.strategy, context.limit or ""
    value = settings_of(strategy).get(limit)
    if value is None:
        return t("cut_by_strategy")
    if context.summarized and limit == "k" and isinstance(value, int) and len(context.kept) < value:
        return t("cut_by_folding", k=value, count=len(context.kept))
    ours = is_built_in(strategy) or (limit in LIMITS and isinstance(value, int))
    if ours and f"cut_by_{limit}" in catalogue():
        return t(f"cut_by_{limit}", k=value, budget=value)
    label = label_of(settings_for(strategy)[limit])
    return t("cut_by_setting", name=label, value=escaped(str(value)) or "–")
