"""Cut a document into titled passages."""

import re
from collections.abc import Sequence

from memoire.messages import Passage


def cut(pages: Sequence[str], file: str, *, paged: bool) -> list[Passage]:
    pieces = [file, *re.split(r"(?m)^#+ (.*)$", "\n".join(pages))]
    pairs = zip(pieces[::2], pieces[1::2], strict=True)
    return [Passage(title, text.strip()) for title, text in pairs if text.strip()]
