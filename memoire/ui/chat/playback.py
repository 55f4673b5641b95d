"""Playback: a conversation turn by turn under several strategies. Only the reader is called."""

from collections.abc import Sequence
from html import escape

import streamlit as st

from memoire.lab import display
from memoire.lab.bill import Tariff
from memoire.lab.playback import Track, runs_of
from memoire.lab.probes import Case, ReadyProbe
from memoire.prompt.context import FATES
from memoire.strategies import key_of, name_of
from memoire.ui.chat.gauge import reading
from memoire.ui.compare.cost import sampled
from memoire.ui.compare.view import free_replayer, run_those_that_work, tariff_of
from memoire.ui.excerpts import excerpt
from memoire.ui.state.playback import SECONDS, Playback
from memoire.ui.state.visit import Visit, tied
from memoire.ui.widgets import charts, palette
from memoire.ui.widgets.controls import column_picker
from memoire.ui.widgets.request import parts_bar, strategy_title
from memoire.ui.widgets.text import escaped, language, strategy_word, t
from memoire.ui.widgets.tool_steps import in_one_line

PARAMETER = "play"
_FACTS = 6
_MOST_TICKS = 120


def is_asked_for() -> bool:
    return st.query_params.get(PARAMETER, "0").lower() not in ("0", "false")


def start_button(visit: Visit, key: str, source: str | None = None) -> None:
    def start() -> None:
        visit.comparison.source = source
        st.query_params[PARAMETER] = "1"
        visit.playback.go_to(1, playing=True)

    st.button(t(key), key=key, icon=":material/movie:", on_click=start, wrap=True)


def playback(visit: Visit) -> None:
    case, state = visit.comparison.cases(visit.chat, language())[0], visit.playback
    with st.container(horizontal=True, vertical_alignment="center", key="above_chat"):
        st.button(
            t("play_leave"),
            icon=":material/arrow_back:",
            on_click=st.query_params.__delitem__,
            args=(PARAMETER,),
        )
        column_picker(visit)
        title = escaped(excerpt(case.conversation.title, 60) or t("source_chat"))
        st.caption(f"**{title}** · {t('play_is_free')}")
    if not any(message.role == "user" for message in case.conversation.messages):
        st.info(t("nothing_to_replay"), icon=":material/forum:")
        return
    questions = [probe for probe in case.probes if not probe.is_need]
    facts = questions[:: max(1, -(-len(questions) // _FACTS))]
    tariff = tariff_of(visit, [case])
    tracks = _tracks(visit, case, tariff, facts)
    if state.of != (shown := case.example[0] if case.example else case):
        state.of = shown
        state.go_to(1, playing=state.playing)
    state.hold()
    if tracks:
        timer = SECONDS if state.playing else None
        st.fragment(_frame, run_every=timer)(state, tracks, facts, tariff, timer)


def _tracks(visit: Visit, case: Case, tariff: Tariff, facts: list[ReadyProbe]) -> list[Track]:
    replayer, state = free_replayer(visit, [case]), visit.playback
    with visit.comparison.lock:
        working = run_those_that_work(replayer, [case], list(visit.settings.shown().values()))
        replays = [replayer.get(case, strategy) for strategy in working]
        replayer.forget_old()
    keys = [(case, replayer, key_of(each.strategy), tariff, *facts) for each in replays]
    state.tracks = {
        key: state.tracks.get(key) or Track.of(replay, tariff, facts)
        for key, replay in zip(keys, replays, strict=True)
    }
    return list(state.tracks.values())


def _frame(
    state: Playback,
    tracks: list[Track],
    facts: list[ReadyProbe],
    tariff: Tariff,
    timer: float | None,
) -> None:
    replay = tracks[0].replay
    state.tick(len(replay.steps))
    if state.playing != bool(timer):  # only a run of the whole page starts or stops the timer
        st.rerun()
    _controls(state, len(replay.steps), replay.loops)
    call, messages = state.call - 1, replay.case.conversation.messages
    said = in_one_line(messages, replay.steps[call].position)
    left, right = st.columns([5, 3], gap="medium")
    lanes = [_lane(track, call, facts, tariff) for track in tracks]
    fates = {"kept", "summarized", "dropped"}.union(*(seen for _, seen in lanes))
    legend = "".join(
        f'<span><i class="{fate}"></i>{t(f"fate_{fate}")}</span>' for fate in FATES if fate in fates
    )
    left.html(
        f'<div class="playback"><p class="said">{escape(said)}</p>{"".join(x for x, _ in lanes)}'
        f'<div class="legend">{t("play_messages")} {legend}</div></div>'
    )
    with right:
        _costs(tracks, call, tariff)


def _controls(state: Playback, last: int, loops: bool) -> None:
    def toggle() -> None:
        state.go_to(state.call if state.call < last else 1, playing=not state.playing)

    def step(by: int) -> None:
        state.go_to(state.call + by)

    word, icon = ("play_pause", "pause") if state.playing else ("play_play", "play_arrow")
    with st.container(horizontal=True, vertical_alignment="center", key="player"):
        st.button(
            t(word),
            key="play",
            icon=f":material/{icon}:",
            type="primary",
            on_click=toggle,
            width=110,
        )
        st.button(
            t("play_back"),
            key="play_back",
            icon=":material/skip_previous:",
            on_click=step,
            args=(-1,),
            disabled=state.call == 1,
        )
        st.button(
            t("play_step"),
            key="play_step",
            icon=":material/skip_next:",
            on_click=step,
            args=(1,),
            disabled=state.call == last,
        )
        if last > 1:
            label = t("model_call" if loops else "turn")
            st.slider(
                label,
                1,
                last,
                label_visibility="collapsed",
                format=f"{label} %d",
                **tied("play_call", state.call, state.go_to),
            )


def _lane(
    track: Track, call: int, facts: Sequence[ReadyProbe], tariff: Tariff
) -> tuple[str, set[str]]:
    """One strategy at this call, and the fates that it shows."""
    replay, context = track.replay, track.context(call)
    name, total = name_of(replay.strategy), len(replay.case.conversation.messages)
    runs, spent = runs_of(context), track.spent[call]
    strip = "".join(
        f'<span class="{fate}" style="width:{count / total:.3%}"></span>' for fate, count in runs
    )
    chips = ""
    for fact in (each for each in facts if max(each.evidence) < len(context.fates)):
        answer = escape(excerpt(fact.answer, 24))
        if (at := track.lost.get(fact, call + 1)) <= call:
            turn = t("play_lost", turn=replay.steps[at].turn)
            chips += (
                f'<span class="lost{" now" if at == call else ""}">✗ <s>{answer}</s> {turn}</span>'
            )
            strip += f'<b style="left:{(fact.evidence[0] + 0.5) / total:.3%}">✗</b>'
        else:
            chips += f"<span>✓ {answer}</span>"
    cost = t("n_tokens", count=round(spent))
    if tariff.price:
        cost = display.dollars(spent, language())
    ticks = f"{1 / total:.4%}" if total <= _MOST_TICKS else "200%"
    figures = f'<span class="figures">{reading(context)} · <b>{cost}</b></span>'
    html = (
        f"<section>{strategy_title(name, replay.strategy, figures)}"
        f"{parts_bar(context, scale=replay.largest)}"
        f'<div class="strip" style="--tick:{ticks}">{strip}</div>'
        f'<div class="facts">{chips}</div></section>'
    )
    return html, {fate for fate, _ in runs}


def _costs(tracks: list[Track], call: int, tariff: Tariff) -> None:
    """The axes are those of the end, so that the lines draw apart within them."""
    most = max(track.spent[-1] for track in tracks)
    scale, title = charts.running_cost(most if tariff.price else None)
    lines = []
    for track in tracks:
        name = name_of(track.replay.strategy)
        points = sampled([scale * spent for spent in track.spent[: call + 1]], most=40)
        colour, symbol = palette.strategy_colour(name), palette.strategy_symbol(name)
        lines.append(charts.line(strategy_word(name), points, colour, symbol=symbol))
        if (first := min(track.lost.values(), default=call + 1)) <= call:
            lines[-1] |= charts.mark(t("play_first_loss"), first + 1, scale * track.spent[first])
    st.markdown(f"**{title}**")
    replay = tracks[0].replay
    last, top = max(2, len(replay.steps)), 1.05 * scale * most
    charts.by_turn(
        lines, alt=title, key="play_cost", height=380, last=last, top=top, calls=replay.loops
    )
