"""The room's challenge on the page: a learner's tries, and the trainer's board."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from memoire.formats.conversation import Probe
from memoire.lab import display
from memoire.strategies import name_of, suited_to
from memoire.strategies.settings import LIMITS
from memoire.ui.state.address import is_free_text
from memoire.ui.state.settings import settings_in
from memoire.ui.state.visit import bound
from memoire.ui.state.workshop import WorkshopState
from memoire.ui.widgets import palette
from memoire.ui.widgets.controls import sidebar_control
from memoire.ui.widgets.tables import table
from memoire.ui.widgets.text import escaped, language, strategy_word, t
from memoire.ui.workshop.room import TRAINER_SECONDS, act, reset_button
from memoire.workshop.challenge import Try, conversation, final_questions
from memoire.workshop.room import CHALLENGE, MOST_TRIES, Member, Room


def challenge(state: WorkshopState, room: Room) -> None:
    talk, over = conversation(room.language), CHALLENGE in room.revealed
    st.header(t("stage_challenge"), anchor=False)
    said = {"title": escaped(talk.title), "count": len(talk.probes)}
    st.markdown(t("challenge_moral") if over else t("challenge_intro", **said))
    if room.is_trainer(state.seat):
        _live_board(room)
        with st.container(horizontal=True):
            if not over:
                st.button(
                    t("challenge_end"),
                    type="primary",
                    icon=":material/visibility:",
                    on_click=act,
                    args=(state, room.reveal, CHALLENGE),
                )
            reset_button(state, room, CHALLENGE)
    elif over:
        _board(room)
    elif member := room.member(state.seat):
        _tries(state, room, member)
    if over:
        member = room.member(state.seat)
        with st.expander(t("challenge_final_questions"), expanded=bool(member)):
            best = member.best if member else None
            _questions(final_questions(room.language), best.unseen if best else ())
    else:
        with st.expander(t("challenge_read")):
            st.text("\n\n".join(m.text for m in talk.messages if m.role == "user"))


def _tries(state: WorkshopState, room: Room, member: Member) -> None:
    settings, names = state.challenge, suited_to()
    left, right = st.columns([2, 3], gap="medium")
    with left.container(border=True):
        words = {name: strategy_word(name) for name in names}
        tie = bound(settings, "strategy", "challenge_strategy")
        st.segmented_control(
            t("strategy"), names, format_func=words.__getitem__, required=True, wrap=True, **tie
        )
        declared = settings_in(settings.strategy)
        limits = [declared[name] for name in LIMITS if name in declared]
        for setting in limits:
            sidebar_control(settings, settings.strategy, setting)
        if others := [
            each for each in declared.values() if each not in limits and not is_free_text(each)
        ]:
            with st.expander(t("more_settings"), type="compact"):
                for setting in others:
                    sidebar_control(settings, settings.strategy, setting)
        label = t("challenge_try", count=MOST_TRIES - len(member.tries))
        st.button(
            label,
            key="try",
            type="primary",
            on_click=lambda: act(state, room.attempt, settings.built()),
        )
    with right:
        if member.tries and (best := member.best):
            latest = member.tries[-1]
            (st.success if latest is best else st.info)(f"{t('challenge_latest')} {_said(latest)}")
            if latest is not best:
                st.markdown(f"{t('challenge_best')} {_said(best)}")
        _questions(
            conversation(room.language).probes, member.tries[-1].seen if member.tries else ()
        )


def _said(each: Try) -> str:
    setting, cost = (
        display.described(each.strategy, language()),
        display.dollars(each.cost, language()),
    )
    return escaped(
        t("challenge_score", setting=setting, count=sum(each.seen), total=len(each.seen), cost=cost)
    )


def _questions(probes: Sequence[Probe], kept: Sequence[bool]) -> None:
    rows = [[t("probe_question"), t("figure_evidence_kept")]]
    for n, probe in enumerate(probes):
        mark = ("✓ " if kept[n] else "✗ ") if kept else ""
        rows.append([probe.question, f"{mark}{probe.answer}" if kept else "?"])
    table(rows, figures=False)


def _board(room: Room) -> None:
    """Each learner's best try. At the end, a line joins its practice score to its final one."""
    over = CHALLENGE in room.revealed
    best = [(each.nickname, found) for each in room.members if (found := each.best)]
    best.sort(key=lambda each: each[1].rank(final=over))
    if not best:
        st.info(t("challenge_no_try"), icon=":material/hourglass_empty:")
        return
    left, right = st.columns(2, gap="medium")
    with left:
        _plot(best, over)
    with right, st.container(height=380 if best[8:] else "content", border=False, key="ranking"):
        scores = [t("challenge_seen"), *([t("challenge_unseen")] if over else [])]
        rows = [[t("nickname"), *scores, t("ranking_cost")]]
        for nickname, each in best:
            rank = 1 + sum(other.rank(final=over) < each.rank(final=over) for _, other in best)
            kept = [f"{sum(marks)} / {len(marks)}" for marks in (each.seen, each.unseen)]
            setting = f" · {display.described(each.strategy, language())}" if over else ""
            cost = display.dollars(each.cost, language())
            rows.append([f"{rank}. {nickname}{setting}", *kept[: len(scores)], cost])
        table(rows, [palette.strategy_colour(name_of(each.strategy)) for _, each in best])


_live_board = st.fragment(_board, run_every=TRAINER_SECONDS)


def _plot(best: list[tuple[str, Try]], over: bool) -> None:
    at_one_place: dict[Try, list[str]] = {}
    for nickname, each in best:
        at_one_place.setdefault(each, []).append(nickname)
    series: list[dict[str, Any]] = []
    for rank, (each, names) in enumerate(at_one_place.items()):
        name, more = name_of(each.strategy), f" +{len(names) - 1}" if names[1:] else ""
        label = {
            "show": True,
            "formatter": "{b}",
            "position": "right",
            "color": "inherit",
            "fontSize": 14,
        }
        point = {"name": names[0] + more, "symbolSize": 15, "label": label}
        data = (
            [{"value": [each.cost, sum(each.seen)], "symbol": "emptyCircle", "symbolSize": 7}]
            if over
            else []
        )
        series.append(
            {
                "type": "line",
                "name": strategy_word(name),
                "color": palette.strategy_colour(name),
                "symbol": palette.strategy_symbol(name),
                "lineStyle": {"type": "dotted"},
                "labelLayout": {"hideOverlap": True},
                "z": 200 - rank,
                "data": [*data, point | {"value": [each.cost, -each.rank(final=over)[0]]}],
            }
        )
    title = t("challenge_unseen" if over else "challenge_seen")
    cost = t("in_dollars", title=t("figure_cost_per_1000"))
    st.echarts_chart(
        {
            "animation": False,
            "grid": {"left": 4, "right": 70, "top": 60, "bottom": 4},
            "legend": {"top": 0, "left": 0},
            "tooltip": {"confine": True, "formatter": "{b}"},
            "xAxis": {
                "type": "value",
                "name": cost,
                "nameLocation": "middle",
                "nameGap": 26,
                "axisLabel": {"formatter": "localized"},
            },
            "yAxis": {
                "name": title,
                "nameTextStyle": {"align": "left"},
                "min": 0,
                "max": len(best[0][1].seen),
                "minInterval": 1,
            },
            "series": series,
        },
        height=380,
        key="board",
        alt=title,
    )
