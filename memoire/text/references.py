"""Find the references in a text: the values that can't be guessed, and must be copied.

They are ids, numbers of three digits or more, dates, paths, and web or e-mail addresses. The text
may be prose, JSON, a log or code.
"""

import re

_LONGEST = 300
_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{4}|[\\/\"nrt])")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_PIECE = re.compile(
    r"""https?://[^\s"'<>()\[\]{}\\]*[\w/]
    | [\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+
    | \d{4}-\d\d-\d\d(?=T\d\d)
    | \d{1,3}(?:,\d{3})+(?:\.\d+)?(?![\w,])
    | (?:~?/|\.\.?/|[A-Z]:\\)?\w+(?:(?:[-.\\]|/\.?)\w+)*""",
    re.VERBOSE | re.ASCII,
)
_WIDE_LETTER = re.compile(r"(?![\u2e80-\ud7ff])[^\W\x00-\x7f]")
_PLACE = re.compile(
    r""".*(?:@|://).* | (?:~?/|\.\.?/|[A-Z]:\\).{3,} | .+[/\\].+[/\\].+ | .+[/\\].+\.\w+
    | .+\.(?:c|cc|cfg|com|conf|cpp|cs|css|csv|docx?|go|gz|h|html?|ini|ipynb|java|jpe?g|jsx?|jsonl?
        |kt|lock|log|md|net|org|pdf|php|png|pptx?|py|rb|rs|rst|sh|sql|svg|swift|toml|tsx?|txt
        |xlsx?|xml|ya?ml|zip)""",
    re.VERBOSE,
)
# A round number, an ordinal or a measure, a time of day, and the likes of utf-8 and sha256.
_GUESSABLE = re.compile(r"[1-9][0,]*|\d{1,3}-?[a-z]{1,7}|T\d\d|(?i:utf|sha|u?int|float|base)-?\d+")
_CODE = re.compile(r"[A-Z]{5,12}|[a-z]{2,6}_(?=.*[a-z][A-Z])[A-Za-z]{10,}")
_KEYWORDS = frozenset(
    """ALTER BEGIN COUNT CREATE DEBUG DELETE DISTINCT ERROR FAILED FALSE FATAL FIXME GROUP HAVING
    HTTPS IMPORTANT INNER INSERT LIMIT ORDER PASSED PATCH SELECT TABLE TRACE UPDATE VALUES WARNING
    WHERE""".split()
)


def references(text: str) -> list[str]:
    """Each one once, as it is written, in the order of the text."""
    text = _unescaped(text)
    # An accent is part of a word, but Chinese and Japanese put no space around an id.
    plain = text if text.isascii() else _WIDE_LETTER.sub("x", text)
    pieces = dict.fromkeys(text[found.start() : found.end()] for found in _PIECE.finditer(plain))
    return [piece for piece in pieces if _is_reference(piece)]


def searchable(text: str) -> str:
    """A text as `mentions` takes it."""
    return _unescaped(text).lower()


def mentions(text: str, reference: str) -> bool:
    """Whether a `searchable` text holds the reference whole: 4821 is not in 48213."""
    value = reference.lower()
    start = text.find(value)
    while start >= 0:
        end = start + len(value)
        before, after = text[start - 1 : start], text[end : end + 1]
        if not _joins(before, value[0]) and not _joins(after, value[-1]):
            return True
        start = text.find(value, start + 1)
    return False


def _joins(neighbour: str, edge: str) -> bool:
    """A letter may follow a number, as in 250EUR or 2024-05-20T10:00."""
    if not (neighbour.isascii() and neighbour.isalnum() and edge.isalnum()):
        return False
    return neighbour.isdigit() or not edge.isdigit()


def _is_reference(piece: str) -> bool:
    if not 3 <= len(piece) <= _LONGEST or _GUESSABLE.fullmatch(piece):
        return False
    digits = sum(map(str.isdigit, piece))
    if digits >= 3 or (digits and len(piece) >= 4 and any(map(str.isalpha, piece))):
        return True
    return bool(_PLACE.fullmatch(piece) or (_CODE.fullmatch(piece) and piece not in _KEYWORDS))


def _unescaped(text: str) -> str:
    """In JSON, a line break is written \\n, which would join the word that follows it."""
    if "\\" not in text or not re.search(r'[{\[,]\s*"|^"', text):
        return text

    def plain(escape: re.Match[str]) -> str:
        code = escape[0][1:]
        return chr(int(code[1:], 16)) if code[1:] else _ESCAPED.get(code, code)

    return _ESCAPE.sub(plain, text)
