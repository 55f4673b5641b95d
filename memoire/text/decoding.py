"""From a file's bytes to its text, whichever editor or system saved it."""

from charset_normalizer import from_bytes

from memoire.errors import MemoireError

# With more code pages to choose from, short French texts are read as Central European ones.
# The library gives UTF-8 priority only if "ascii" is listed too.
_ENCODINGS = "ascii utf_8 utf_16 utf_16_le utf_16_be utf_32 cp1252 mac_roman".split()


def decoded(data: bytes, file: str) -> str:
    """The text, without a byte order mark and with `\\n` for line ends. Binary data is refused."""
    best = from_bytes(
        data,
        cp_isolation=_ENCODINGS,
        steps=32,  # many short samples, so that one id or address doesn't pass for noise
        chunk_size=32,
        threshold=0.1,
        language_threshold=1.0,  # letter frequencies take short Windows files for Mac ones
        preemptive_behaviour=False,  # a "charset=" in a chat is only quoted
    ).best()
    if best is None:
        raise MemoireError("text_binary", file=file)
    return str(best).lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
