"""A file that a visitor gave: what was read from it, what was not, and how they mapped it."""

import secrets
from dataclasses import dataclass, field

from memoire.errors import MemoireError, Note
from memoire.formats.conversation import Conversation
from memoire.formats.reading import read_data
from memoire.ui.hosting.limits import allowance

TO_MAP = ("file_unknown_columns", "table_two_columns", "table_no_column", "file_unknown_roles")


@dataclass(eq=False)
class Upload:
    name: str
    data: bytes
    """Kept only while a mapping can change what is read."""
    columns: dict[str, str] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    found: list[Conversation] = field(default_factory=list)
    problems: list[Note] = field(default_factory=list)
    opens: bool = False
    """It is a lone conversation for the chat."""
    key: str = field(default_factory=lambda: secrets.token_hex(4))

    @property
    def mapped(self) -> bool:
        return bool(self.columns or self.roles)

    @property
    def question(self) -> Note | None:
        """The first problem that a mapping can mend."""
        return next((problem for problem in self.problems if problem.code in TO_MAP), None)

    def read(self, beside: list[Conversation], into_chat: bool) -> None:
        """`beside` are those compared, which share the limits unless this one opens in the chat."""
        limits = allowance()
        try:
            read = read_data(
                self.data, self.name, columns=self.columns, roles=self.roles, limits=limits.files
            )
            self.found, self.problems = list(read), read.problems
        except MemoireError as error:
            self.found, self.problems = [], [error.note]
        self.opens = into_chat and len(self.found) == 1
        beside = [] if self.opens else beside
        loaded = {(each.title, *each.messages): (each.probes, each.tools) for each in beside}
        new = [c for c in self.found if loaded.get((c.title, *c.messages)) != (c.probes, c.tools)]
        if refusal := limits.too_many([m for each in beside + new for m in each.messages]):
            new, self.problems = [], [Note("file_refused", file=self.name, cause=refusal)]
        self.found = new
        if not self.mapped and not self.question:
            self.data = b""
