"""From a file's bytes to its text, whichever editor or system saved it."""

from charset_normalizer import from_bytes

from memoire.errors import MemoireError

# With more code pages to choose from, short French texts are read as Central European ones.
_ENCODINGS = "ascii utf_8 utf_16 utf_32 cp1252 mac_roman utf_16_le utf_16_be".split()


def decoded(data: bytes, file: str) -> str:
    """The text, without a byte order mark and with `\\n` for line ends. Binary data is refused."""
    # Valid Unicode wins however odd it looks, since people do type arrows and emoji inside words.
    readings = [
        (-1 if each.bom or each.encoding in ("ascii", "utf_8") else each.chaos, str(each))
        for each in from_bytes(
            data,
            cp_isolation=_ENCODINGS,
            threshold=100,
            language_threshold=1,  # letter frequencies take short Windows files for Mac ones
            preemptive_behaviour=False,  # a "charset=" in a chat is only quoted
        )
    ]
    texts = [
        (odd, text) for odd, text in readings if odd < 0.1 and text.count("\0") <= len(text) / 20
    ]
    if not texts:
        raise MemoireError("text_binary", file=file)
    text = min(texts, key=lambda reading: reading[0])[1]
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
