import io
import json
import tracemalloc
import zipfile

import pytest

from memoire import Limits, read_conversations
from memoire.formats.conversation import FileError
from memoire.formats.reading import read_data


def export(title):
    message = {"author": {"role": "user"}, "content": {"parts": ["Bonjour"]}}
    return json.dumps([{"title": title, "mapping": {"a": {"message": message}}}]).encode()


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


FILES = {
    "conversations-10.json": export("Ten"),
    "conversations-2.json": export("Two"),
    "conversations-3.json": export("Cut")[:-9],
    "more.zip": zipped({"conversations.json": export("Inner")}),
    "user.json": b'{"id": 1}',
    "chat.html": b"<html>",
    "picture": b"\x89PNG\r\n",
    "README.md": b"User: hi\nAssistant: hello",
    "__MACOSX/._conversations-2.json": b"\0\5",
}


@pytest.mark.parametrize("packed", [True, False])
def test_an_export_in_several_files_is_read_and_the_broken_one_named(packed, tmp_path):
    for name, content in ({"export": zipped(FILES)} if packed else FILES).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    with pytest.warns(UserWarning, match=r"conversations-3\.json is not valid JSON"):
        found = read_conversations(tmp_path / "export" if packed else tmp_path)
    assert [each.title for each in found] == ["Two", "Ten", "Inner"]
    assert len(found.problems) == 1


@pytest.mark.parametrize(
    ("data", "limits", "code"),
    [
        (export("A"), {"file_size": 10}, "file_too_big"),
        (zipped(FILES), {"members": 3}, "file_too_many_members"),
        (zipped(FILES), {"messages": 2}, "file_too_many_messages"),
        (export("A"), {"nesting": 3}, "file_too_deep"),
        (b"[" * 200_000, {}, "file_too_deep"),
        (zipped(FILES)[:-40], {}, "file_zip_damaged"),
        (zipped({"[Content_Types].xml": "<a/>"}), {}, "file_office"),
        (zipped({"user.json": "{}"}), {}, "file_no_conversation"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), {}, "text_binary"),
        (b" \n", {}, "file_empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_past_a_limit_or_no_conversation_is_refused(data, limits, code):
    with pytest.raises(FileError) as caught:
        read_data(data, "upload", limits=Limits(**limits))
    assert caught.value.code == code
    assert "upload" in caught.value.translated("fr")


def test_a_zip_too_large_is_refused_without_being_inflated():
    data = zipped({"conversations.json": b" " * 20_000_000})
    tracemalloc.start()
    try:
        with pytest.raises(FileError, match="20 MB once unzipped"):
            read_data(data, "upload", limits=Limits(unzipped_size=10**6))
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()
