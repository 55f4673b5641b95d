"""Load conversations from files or pasted text, and ask what unknown columns and roles mean."""

from dataclasses import dataclass, field

import streamlit as st

from memoire.errors import MemoireError, Note
from memoire.formats.conversation import Conversation
from memoire.formats.reading import read_data
from memoire.formats.tables.columns import FIELDS
from memoire.messages import ROLES
from memoire.ui.excerpts import excerpt
from memoire.ui.hosting.limits import allowance
from memoire.ui.state.visit import Visit
from memoire.ui.widgets.text import escaped, t, told

_TO_MAP = ("file_unknown_columns", "table_two_columns", "table_no_column", "file_unknown_roles")
_MOST_SHOWN, _MOST_PROBLEMS = 12, 200


@dataclass
class Loading:
    """What was last given, kept only while it can't be read."""

    files: list[tuple[str, bytes]] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    error: Note | None = None
    problems: list[Note] = field(default_factory=list)


def loader(visit: Visit, *, into_chat: bool) -> None:
    """With `into_chat`, a lone conversation opens there. A failure leaves everything as it was."""
    st.file_uploader(
        t("load_file"),
        accept_multiple_files=not into_chat,
        help=f"{t('help_load_file')} {size_limit()}",
        key=f"upload_{into_chat}",
        on_change=_uploaded,
        args=(visit, into_chat),
    )
    with (
        st.expander(t("paste"), icon=":material/content_paste:", type="compact"),
        st.form("paste", border=False),
    ):
        st.text_area(t("paste_label"), placeholder=t("paste_example"), key="pasted", height=180)
        st.form_submit_button(t("read_pasted"), on_click=_pasted, args=(visit, into_chat))
    loading: Loading = st.session_state.get("loading") or Loading()
    if loading.error:
        st.error(_without_options(loading.error))
        _mapping(visit, loading, loading.error, into_chat)
    if problems := loading.problems:
        st.warning(t("some_unread", count=len(problems)))
        with st.container(height=200 if problems[2:] else "content", border=False):
            st.caption("\n\n".join(map(told, problems[:_MOST_PROBLEMS])))


def size_limit() -> str:
    return t("size_limit", size=st.get_option("server.maxUploadSize"))


def _without_options(error: Note) -> str:
    """The library's words for these name the command's options. Here there is a form."""
    if error.code in _TO_MAP:
        return t(
            "map_columns" if "header" in error.details else "map_roles",
            file=escaped(error.details["file"]),
        )
    return told(error)


def _uploaded(visit: Visit, into_chat: bool) -> None:
    given = st.session_state[f"upload_{into_chat}"]
    uploads = given if isinstance(given, list) else [given] if given else []
    _read(visit, Loading([(upload.name, upload.getvalue()) for upload in uploads]), into_chat)


def _pasted(visit: Visit, into_chat: bool) -> None:
    text = st.session_state["pasted"].encode(errors="replace")
    _read(visit, Loading([(t("pasted_text"), text)]), into_chat)


def _read(visit: Visit, loading: Loading, into_chat: bool) -> None:
    st.session_state["loading"] = loading
    limits = allowance()
    found: list[Conversation] = []
    errors: list[Note] = []
    loading.problems = []
    for name, data in loading.files:
        try:
            read = read_data(
                data, name, columns=loading.columns, roles=loading.roles, limits=limits.files
            )
            found += read
            errors += [each for each in read.problems if each.code in _TO_MAP]
            loading.problems += [each for each in read.problems if each.code not in _TO_MAP]
        except MemoireError as error:
            errors.append(error.note)
        if refusal := limits.too_many([message for each in found for message in each.messages]):
            found, errors = [], [refusal]
            break
    loading.error = errors[0] if errors else None
    loading.problems += errors[1:]
    loading.files = loading.files if errors else []
    if found:
        visit.comparison.load(found, compared=not into_chat or len(found) > 1)
        if into_chat and len(found) == 1:
            visit.open(found[0])


def _mapping(visit: Visit, loading: Loading, error: Note, into_chat: bool) -> None:
    asked: dict[str, tuple[str, dict[str, str]]]
    if error.code in _TO_MAP and "header" in error.details:
        header = {name: excerpt(name, 40) for name in error.details["header"]}
        asked, mapped = {name: (t(f"field_{name}"), header) for name in FIELDS}, loading.columns
    elif error.code == "file_unknown_roles":
        roles = {role: t(f"role_{role}") for role in ROLES}
        words = error.details["unknown"][:_MOST_SHOWN]
        asked, mapped = {w: (escaped(excerpt(w, 40)) or "–", roles) for w in words}, loading.roles
    else:
        return

    def submit() -> None:
        chosen = {name: st.session_state[f"map_{n}"] for n, name in enumerate(asked)}
        mapped.update({name: value for name, value in chosen.items() if value is not None})
        _read(visit, loading, into_chat)

    with st.form(f"mapping_{error.code}", border=False, clear_on_submit=True):
        for n, (label, options) in enumerate(asked.values()):
            st.selectbox(
                label,
                list(options),
                index=None,
                format_func=options.__getitem__,
                placeholder=t("choose"),
                key=f"map_{n}",
            )
        st.form_submit_button(t("read_mapped"), type="primary", on_click=submit)
