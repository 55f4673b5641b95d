"""From a file's bytes to its text, whichever editor or system saved it."""

import chardet

from memoire.errors import MemoireError

# With more code pages to choose from, short French texts are read as Central European ones.
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 mac-roman".split()


def decoded(data: bytes, file: str) -> str:
    """The text, without a byte order mark and with `\\n` for line ends. Binary data is refused."""
    return with_encoding(data, file)[0]


def with_encoding(data: bytes, file: str) -> tuple[str, str | None]:
    """The same, and the name of the encoding if it is not Unicode, and so was only guessed."""
    sample = data.replace(b"\x1b", b" ")  # a terminal's colours don't make a file binary
    encoding = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=len(data) or 1)[
        "encoding"
    ]
    if encoding is None:
        raise MemoireError("text_binary", file=file)
    text = data.decode(encoding, errors="replace")
    guessed = None if encoding.lower().startswith(("utf", "ascii")) else encoding
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n"), guessed
