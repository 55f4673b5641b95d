"""The sidebar's controls for the model."""

import zlib
from functools import partial

import streamlit as st

from memoire.lab.display import dollars
from memoire.lab.job import Job
from memoire.text.tokens import DEFAULT_MODEL
from memoire.ui.hosting import caps, host
from memoire.ui.hosting.failures import labelled
from memoire.ui.state.providers import (
    HOST,
    LONGEST_NAME,
    PRESETS,
    READER,
    READER_WINDOW,
    TYPED,
    ModelChoice,
    offered,
)
from memoire.ui.state.visit import Visit, bound, tied
from memoire.ui.widgets.text import escaped, language, t, told

WINDOWS = (2048, 4096, 8192, 16384, 32768, 131072, 1048576)
_LISTING_SECONDS = 1
_PRICED = (
    DEFAULT_MODEL,
    "gpt-5.4-mini",
    "gpt-5.6-terra",
    "gpt-5.6-sol",
    "claude-sonnet-5-5",
    "mistral-small-latest",
)


def model_controls(visit: Visit, *, window: bool = True) -> None:
    choice = visit.choice
    with st.expander(t("model"), icon=":material/smart_toy:"):
        labels = {name: _label(name) for name in offered()}
        st.selectbox(
            t("provider"), list(labels), format_func=labels.__getitem__, **bound(choice, "provider")
        )
        if choice.provider == READER:
            st.caption(t("help_reader", model=escaped(choice.priced_as)))
            priced_as_control(choice)
        elif choice.provider != HOST:
            _login(choice)
        elif (server := host.server()) and not choice.problem and (limits := caps.caps(server)):
            spent, cap = (
                dollars(d, language()) for d in (choice.access.spending.dollars, limits.visitor)
            )
            st.caption(escaped(t("spent_of_cap", spent=spent, cap=cap)))
        if not host.personal:
            st.caption(t("other_servers"))
        if window:
            _window(visit)


def stand_in_notice(choice: ModelChoice) -> None:
    """Why the reader answers in place of the chosen model, and the way back to it."""
    if choice.problem is None:
        return
    access = choice.access
    with st.container(horizontal=True, vertical_alignment="center", key="banner"):
        st.warning(t("instead_the_reader", cause=told(choice.problem)), icon=":material/info:")
        if choice.problem.code == "code_needed":
            with st.popover(t("unlock"), icon=":material/lock:"), st.form("code", border=False):
                st.text_input(t("class_code"), type="password", max_chars=200, key="class_code")
                st.form_submit_button(
                    t("try_code"), on_click=lambda: access.try_code(st.session_state["class_code"])
                )
                if access.code_problem:
                    st.error(told(access.code_problem))
        elif choice.provider == HOST and access.spending.refusal:
            st.button(t("model_again"), on_click=setattr, args=(access.spending, "refusal", None))


def priced_as_control(choice: ModelChoice, key: str | None = None) -> None:
    if choice.provider == READER:
        st.selectbox(
            t("priced_as"),
            list(dict.fromkeys([*_PRICED, choice.priced_as])),
            accept_new_options=True,
            **bound(choice, "priced_as", key),
        )


def _label(provider: str) -> str:
    if provider == HOST and (server := host.server()):
        return t("provider_host", model=server.model)
    return PRESETS[provider].label if provider in PRESETS else t(f"provider_{provider}")


def _login(choice: ModelChoice) -> None:
    if choice.provider == TYPED:
        example = "http://127.0.0.1:8080/v1"
        st.text_input(t("address"), placeholder=example, **bound(choice, "typed_address"))
    place = zlib.crc32(choice.address.encode(errors="replace"))
    st.text_input(
        t("api_key"),
        type="password",
        autocomplete="off",
        **bound(choice, "key", f"key_{place}"),
    )
    st.caption(t("help_api_key"))
    _model_name(choice)


def _model_name(choice: ModelChoice) -> None:
    field = st.container()
    if st.button(t("list_models"), icon=":material/list:", type="tertiary"):
        choice.list_models().done.wait(_LISTING_SECONDS)
    if choice.listing and choice.listing.running:
        _await_list(choice.listing)
    elif choice.listing:
        if problem := choice.listing.error:
            st.error(told(labelled(problem)))
        choice.listing = None
    if not choice.listed:
        tie = bound(choice, "name", f"name_{choice.provider}")
        field.text_input(t("model_name"), max_chars=LONGEST_NAME, **tie)
        return
    field.selectbox(
        t("model_name"),
        [name for name in dict.fromkeys([choice.name, *choice.listed]) if name],
        index=None,
        placeholder=t("choose_model"),
        accept_new_options=True,
        **tied(f"listed_{choice.provider}", choice.name or None, partial(setattr, choice, "name")),
    )
    if choice.name and choice.name not in choice.listed:
        field.caption(t("model_not_listed"))


@st.fragment(run_every=0.5)
def _await_list(listing: Job[None]) -> None:
    if not listing.running:
        st.rerun()
    st.caption(f":shimmer[{t('listing_models')}]")


def _window(visit: Visit) -> None:
    reading = visit.choice.provider == READER
    labels: dict[int | None, str] = {
        None: t("window_default", count=READER_WINDOW) if reading else t("window_own")
    }
    for size in sorted({*WINDOWS, visit.settings.window or WINDOWS[0]}):  # an address sets any
        labels[size] = t("n_tokens", count=size)
    st.selectbox(
        t("simulated_window"),
        list(labels),
        format_func=labels.__getitem__,
        placeholder=labels[None],
        **bound(visit.settings, "window"),
    )
    st.caption(t("help_simulated_window"))
