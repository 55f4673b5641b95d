"""The state of one call to read files: its options, the conversations found, and the errors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from memoire.formats.conversation import Conversation, Conversations, FileError
from memoire.formats.limits import Limits
from memoire.formats.roles import unknown_roles
from memoire.formats.sides import missing_side

Check = Callable[[int, int], None]
"""Told how many lines and likely messages have been read, it raises past the limits."""
_DOUBTED = 5000


@dataclass
class Progress:
    source: str
    columns: Mapping[str, str]
    roles: Mapping[str, str]
    limits: Limits
    found: list[Conversation] = field(default_factory=list)
    failures: list[FileError] = field(default_factory=list)
    messages: int = 0

    def expect(self, messages: int) -> None:
        """Refuse now if that many more messages would be too many."""
        self.limits.check_messages(self.messages + messages, self.source)

    def check(self, lines: int, likely: int) -> None:
        # Some will turn out not to be messages. `count` applies the exact limit, but takes time.
        self.expect(likely - min((likely + 1) // 2, _DOUBTED))
        self.limits.check_lines(lines, self.source)

    def count(self, conversation: Conversation) -> Conversation:
        self.expect(len(conversation.messages))
        self.messages += len(conversation.messages)
        return conversation

    def result(self) -> Conversations:
        if not self.found:
            raise self._why_nothing()
        found = (replace(each, notes=each.notes + missing_side(each)) for each in self.found)
        return Conversations(found, (failure.note for failure in self.failures))

    def _why_nothing(self) -> FileError:
        if not self.failures:
            return FileError("file_no_conversation", file=self.source)
        if len(self.failures) == 1:
            return self.failures[0]
        # What a mapping can mend comes first.
        strange = [each for each in self.failures if each.code == "file_unknown_roles"]
        if strange:
            words = (word for each in strange for word in each.details["unknown"])
            return unknown_roles(self.source, dict.fromkeys(words))
        for failure in self.failures:
            if failure.code == "file_unknown_columns":
                return failure
        count, first = len(self.failures), self.failures[0]
        return FileError("file_nothing_read", file=self.source, count=count, cause=first)


def ends_the_reading(error: FileError) -> bool:
    """Any other error costs only the file or the conversation that it is about."""
    return error.code == "file_too_many_messages"
