"""Name the markup of a text, such as HTML or RTF, so that it is not read as plain words."""

import re

_OPENINGS = {
    "RTF": r"\{\\rtf",
    "HTML": r"(?:<\?xml[^>]*>\s*)?(?:<!--.*?-->\s*)?<(?:!doctype\s+html|html|head|body|meta)[\s>]",
    "XML": r"<\?xml\s",
    "MHTML": r"(?:[\w-]+:[^\n]*\n){0,8}MIME-Version:[^\n]*\nContent-Type:\s*multipart",
    "LaTeX": r"(?:%[^\n]*\n\s*)*+\\documentclass",
    "PostScript": r"%!PS",
    "PDF": r"%PDF-\d",
}


def markup_of(text: str) -> str | None:
    """`None` for plain text and for Markdown, which may hold a few tags."""
    head = text[:2000].lstrip()
    for name, opening in _OPENINGS.items():
        if re.match(opening, head, re.IGNORECASE | re.DOTALL):
            return name
    in_tags = re.match(r"<\w+[\s>]", head) and re.search(r"</\w+>\s*\Z", text[-200:])
    return "HTML/XML" if in_tags and not re.search(r"\n#{1,6} ", text) else None
