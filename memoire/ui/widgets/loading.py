"""Load conversations from files or pasted text, and ask what unknown columns and roles mean."""

import streamlit as st

from memoire.errors import Note
from memoire.formats.tables.columns import FIELDS
from memoire.messages import ROLES
from memoire.ui.excerpts import excerpt
from memoire.ui.state.uploads import Upload
from memoire.ui.state.visit import Visit
from memoire.ui.widgets.text import escaped, t, told

_MOST_SHOWN, _MOST_PROBLEMS, _MOST_KEPT = 12, 200, 20


def loader(visit: Visit, *, into_chat: bool) -> None:
    """With `into_chat`, a lone conversation opens there. Any others join those compared."""
    # A new key empties the widget, so that each file is read once.
    key = f"upload_{st.session_state.get('loads', 0)}"
    st.file_uploader(
        t("load_file"),
        accept_multiple_files=not into_chat,
        help=f"{t('help_load_file')} {size_limit()}",
        key=key,
        on_change=_uploaded,
        args=(visit, key, into_chat),
    )
    with (
        st.expander(t("paste"), icon=":material/content_paste:", type="compact"),
        st.form("paste", border=False),
    ):
        st.text_area(t("paste_label"), placeholder=t("paste_example"), key="pasted", height=180)
        st.form_submit_button(t("read_pasted"), on_click=_pasted, args=(visit, into_chat))
    for upload in visit.comparison.uploads:
        with st.container(key=f"unread_{upload.key}"):
            _outcome(visit, upload, into_chat)


def unread_warning(visit: Visit) -> None:
    """For a page whose figures leave out what could not be read."""
    if names := [upload.name for upload in visit.comparison.uploads if upload.problems]:
        files = escaped(excerpt(", ".join(names), 300))
        st.warning(t("files_unread", files=files, panel=t("load_files")), icon=":material/warning:")


def size_limit() -> str:
    return t("size_limit", size=st.get_option("server.maxUploadSize"))


def _uploaded(visit: Visit, key: str, into_chat: bool) -> None:
    given = st.session_state[key]
    files = given if isinstance(given, list) else [given] if given else []
    st.session_state["loads"] = st.session_state.get("loads", 0) + 1
    _add(visit, [Upload(file.name, file.getvalue()) for file in files], into_chat)


def _pasted(visit: Visit, into_chat: bool) -> None:
    text = st.session_state["pasted"].encode(errors="replace")
    comparison, upload = visit.comparison, Upload(t("pasted_text"), text)
    before = comparison.pasted
    _add(visit, [upload], into_chat)
    if upload.found and not upload.opens:
        # A text that shares a message with the last one is a correction of it.
        said = {message.text for each in upload.found for message in each.messages}
        old = {id(each) for each in before if any(m.text in said for m in each.messages)}
        comparison.load([each for each in comparison.files if id(each) not in old], compared=True)
        comparison.pasted = upload.found


def _add(visit: Visit, uploads: list[Upload], into_chat: bool) -> None:
    """A file given again, mended, takes the place of its failure."""
    for upload in uploads:
        _read(visit, upload, into_chat)
    names = {upload.name for upload in uploads}
    earlier = [upload for upload in visit.comparison.uploads if upload.name not in names]
    failed = [upload for upload in uploads if upload.problems]
    for upload in failed[_MOST_KEPT:]:  # named, but with no form
        upload.data = b""
    visit.comparison.uploads = earlier[-_MOST_KEPT:] + failed


def _read(visit: Visit, upload: Upload, into_chat: bool) -> None:
    """What the file gives takes the place of what it gave under another mapping."""
    comparison, before = visit.comparison, set(map(id, upload.found))
    others = [each for each in comparison.files if id(each) not in before]
    changed = len(others) < len(comparison.files)
    upload.read(others, into_chat)
    if upload.opens and upload.found:
        visit.open(upload.found[0])
        comparison.load(upload.found, compared=False)
    elif upload.found or changed:
        again = {(each.title, *each.messages) for each in upload.found}
        others = [each for each in others if (each.title, *each.messages) not in again]
        comparison.load(others + upload.found, compared=True)


def _outcome(visit: Visit, upload: Upload, into_chat: bool) -> None:
    question = upload.question if upload.data else None
    if question:
        # The library's words name the command's options. Here there is a form.
        asking = "map_columns" if "header" in question.details else "map_roles"
        st.error(t(asking, file=escaped(question.details["file"])))
        _mapping(visit, upload, question, into_chat)
    problems = [problem for problem in upload.problems if problem is not question]
    if len(problems) == 1:
        (st.warning if upload.found else st.error)(told(problems[0]))
    elif problems:
        st.warning(t("some_unread", count=len(problems)))
        with st.container(height=200 if problems[2:] else "content", border=False):
            st.caption("\n\n".join(map(told, problems[:_MOST_PROBLEMS])))

    def undo() -> None:
        upload.columns, upload.roles = {}, {}
        _read(visit, upload, into_chat)

    name = escaped(excerpt(upload.name, 40))
    for shown, label, icon, action in (
        (upload.mapped, "undo_mapping", "undo", undo),
        (upload.problems, "dismiss_file", "close", lambda: visit.comparison.uploads.remove(upload)),
    ):
        if shown:
            st.button(
                t(label, file=name),
                key=f"{label}_{upload.key}",
                icon=f":material/{icon}:",
                type="tertiary",
                on_click=action,
                wrap=True,
            )


def _mapping(visit: Visit, upload: Upload, error: Note, into_chat: bool) -> None:
    asked: dict[str, tuple[str, dict[str, str]]]
    if "header" in error.details:
        header = {name: excerpt(name, 40) for name in error.details["header"]}
        asked, mapped = {name: (t(f"field_{name}"), header) for name in FIELDS}, upload.columns
    else:
        roles = {role: t(f"role_{role}") for role in ROLES}
        words = error.details["unknown"][:_MOST_SHOWN]
        asked, mapped = {w: (escaped(excerpt(w, 40)) or "–", roles) for w in words}, upload.roles
    form = f"map_{upload.key}_{error.code}"

    def submit() -> None:
        chosen = {name: st.session_state[f"{form}_{n}"] for n, name in enumerate(asked)}
        mapped.update({name: value for name, value in chosen.items() if value is not None})
        _read(visit, upload, into_chat)

    with st.form(form, border=False, clear_on_submit=True):
        for n, (label, options) in enumerate(asked.values()):
            st.selectbox(
                label,
                list(options),
                index=None,
                format_func=options.__getitem__,
                placeholder=t("choose"),
                key=f"{form}_{n}",
            )
        st.form_submit_button(t("read_mapped"), type="primary", on_click=submit)
