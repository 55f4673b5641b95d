"""Documents, cut into titled passages and searched with the engine of Recall.

documents = Documents.read("handbook.pdf", "notes/")
documents.search("What is the hotel ceiling in Paris?")[0].title
"""

import os
import warnings
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import resources
from typing import Self

from memoire.documents.files import files_at, passages_of
from memoire.documents.ranking import Ranking
from memoire.errors import BadArgumentError, Note, UnreadWarning, require_count
from memoire.messages import Passage
from memoire.words import LANGUAGES

__all__ = ["Documents", "policy"]

_Path = str | os.PathLike[str]


class Documents:
    """Searchable passages. They never change, so threads may share them."""

    def __init__(self, passages: Iterable[Passage]) -> None:
        given: tuple[object, ...] = (
            tuple(passages) if isinstance(passages, Iterable) else (passages,)
        )
        self._passages = tuple(each for each in given if isinstance(each, Passage))
        if len(self._passages) < len(given):
            odd = next(each for each in given if not isinstance(each, Passage))
            raise BadArgumentError("document_not_passages", value=type(odd).__name__)
        self._ranking = Ranking(self._passages)
        self._problems: tuple[Note, ...] = ()

    @classmethod
    def read(cls, *paths: _Path | Iterable[_Path]) -> Self:
        """Markdown, text and PDF files, or folders or lists of them. A bad one is named."""
        unread: list[Note] = []
        passages, problems = passages_of(files_at(paths, unread))
        documents = cls(passages)
        documents._problems = (*problems, *unread)
        for problem in documents.problems:
            warnings.warn(problem, UnreadWarning, stacklevel=2)
        return documents

    @classmethod
    def from_data(cls, files: Iterable[tuple[str, bytes]]) -> Self:
        """The same, from each file's name and bytes, and without the warnings."""
        passages, problems = passages_of(files)
        documents = cls(passages)
        documents._problems = tuple(problems)
        return documents

    @staticmethod
    def example(language: str = "en") -> "Documents":
        """The expense policy that ships with Mémoire, in "en" or "fr"."""
        return policy(language)

    @property
    def passages(self) -> tuple[Passage, ...]:
        return self._passages

    @property
    def problems(self) -> tuple[Note, ...]:
        """What couldn't be read: a PDF's scanned pages, and a folder's files in other formats."""
        return self._problems

    def __len__(self) -> int:
        return len(self._passages)

    def __repr__(self) -> str:
        return f"<Documents: {len(self)} passages>"

    def search(self, query: str, limit: int = 3, *, earlier: Sequence[str] = ()) -> list[Passage]:
        """The passages that match the query, best first. There may be none.

        For a follow-up, the `earlier` questions, latest first, are searched for at lower weight.
        """
        require_count("limit", limit, least=0)
        return [self._passages[number] for number in self._ranking.best(query, limit, earlier)]


@cache
def policy(language: str) -> Documents:
    if language not in LANGUAGES:
        raise BadArgumentError("document_no_policy", language=repr(language))
    file = resources.files("memoire") / "data" / "policy" / f"{language}.md"
    _, _, articles = file.read_bytes().partition(b"\n")  # its name would open every title
    return Documents.from_data([(file.name, articles)])
