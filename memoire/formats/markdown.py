"""Write text so that Markdown shows it as typed, and read it back."""

import re

from memoire.formats.invisible import MARKS

# Blanks at either end and control characters would not survive an editor or a renderer.
_AS_NUMBER = re.compile(rf"\A\s|\s\Z|[\x00-\x08\x0a-\x1f\x85\u200c\u200d\u2028\u2029{MARKS}]")
_MARKUP = re.compile(r"[\\`*_\[\]#|~${}]|\A[-+=>]|(?<=\d)[.)](?= |\Z)")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])|&(amp|lt);|&#(\d{1,5});")


def escaped(line: str, also: str = "") -> str:
    """The characters of `also` are written as numbers, so that no reader splits on them."""
    line = _MARKUP.sub(lambda found: found[0] if found[0] in also else f"\\{found[0]}", line)
    line = line.replace("&", "&amp;").replace("<", "&lt;")
    line = line.translate({ord(sign): f"&#{ord(sign)};" for sign in also})
    return _AS_NUMBER.sub(lambda found: f"&#{ord(found[0])};", line)


def unescaped(line: str) -> str:
    named = {"amp": "&", "lt": "<"}
    return _ESCAPE.sub(lambda found: found[1] or named.get(found[2]) or chr(int(found[3])), line)


def quoted(text: str) -> str:
    """A block quote, in which no line can pass for a speaker. Two spaces keep a line's end."""
    return "  \n".join(f"> {escaped(line)}".rstrip() for line in text.split("\n"))


def unquoted(text: str) -> str:
    """The text of a block quote. Anything else is returned as it is."""
    lines = text.split("\n")
    if not all(line.startswith(">") for line in lines):
        return text
    return "\n".join(unescaped(line[1:].removeprefix(" ").rstrip()) for line in lines)
