"""How values are spelled in every store. Changing any of it takes a new `FORMAT`."""

import hashlib
import json
import re
from typing import Any

from memoire.stores.backend import StoreError

FORMAT = 1

_UNSTORABLE = re.compile("[\x00\x1b\ud800-\udfff]")
_ESCAPED = re.compile("\x1b([0-9a-f]{4})")
_SURROGATE = re.compile("[\ud800-\udfff]")


def escape(text: str) -> str:
    """Ordinary text is left as it is, backslashes too, so that SQL can join on it."""
    return _UNSTORABLE.sub(lambda found: f"\x1b{ord(found[0]):04x}", text)


def unescape(text: str) -> str:
    return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), text)


def digest(escaped: str) -> str:
    """A key of one length and alphabet, which no collation or key pattern can confuse."""
    return hashlib.sha256(escaped.encode()).hexdigest()


def dump(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return _SURROGATE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def require_format(found: str | None, where: str) -> None:
    if found == str(FORMAT):
        return
    if found is not None and found.isdecimal() and int(found) > FORMAT:
        raise StoreError("store_newer", where=where, found=found, known=FORMAT)
    raise StoreError("store_damaged", where=where)
