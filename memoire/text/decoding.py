"""From a file's bytes to its text, whichever editor or system saved it."""

import codecs
import re

from memoire.errors import MemoireError

# UTF-32 comes first: its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_SIGNATURES = (b"%PDF-", b"PK\x03\x04", b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a")
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")
_SAMPLE = 65_536


def decoded(data: bytes, file: str) -> str:
    """The text, without a byte order mark and with `\\n` for line ends. Binary data is refused."""
    if data.startswith(_SIGNATURES):
        raise MemoireError("text_binary", file=file)
    text = _text(data)
    sample = text[:_SAMPLE]
    # Text pasted from a PDF has a few control characters; anything else has them throughout.
    if len(_CONTROL.findall(sample)) > max(len(sample) / 50, 2 if sample.strip("\0") else 0):
        raise MemoireError("text_binary", file=file)
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _text(data: bytes) -> str:
    marked = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    if encoding := marked or _unmarked_utf16(data[:_SAMPLE]):
        return data.decode(encoding, "replace")
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        # One stray byte in UTF-8 must not garble every accent of the file.
        text = data.decode("utf-8", "replace")
        bad = text.count("\ufffd")
        good = len(text) - len(text.encode("ascii", "ignore")) - bad
        return text if good > bad else data.decode("cp1252", "replace")


def _unmarked_utf16(sample: bytes) -> str | None:
    """In Latin script, every other byte of UTF-16 is zero."""
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) > len(sample) / 5 and min(even, odd) < max(even, odd) / 5:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None
