"""The limits on a file's size and content, past which it is refused."""

import math
from dataclasses import dataclass

from memoire.formats.conversation import FileError

MB = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The defaults suit a person's own machine. A shared server passes smaller ones."""

    file_size: int = 400 * MB
    """Bytes in one file, be it inside a ZIP. Its text may take four times as much memory."""
    unzipped_size: int = 800 * MB
    """Bytes in a folder, or in a ZIP with the ZIPs inside it. Pictures and sound don't count."""
    members: int = 100_000
    """Files in a ZIP or a folder."""
    nesting: int = 100
    """Lists and objects inside one another, in JSON."""
    messages: int = 500_000
    """Messages in all the conversations together."""

    def check_lines(self, count: int, file: str) -> None:
        """For a table or a dialogue, where each line takes time even if it opens no message."""
        if count > (limit := max(10 * self.messages, 100_000)):
            raise FileError("file_too_many_lines", file=file, limit=limit)

    def check_size(self, size: int, file: str) -> None:
        if size > self.file_size:
            raise FileError("file_too_big", file=file, **_in_megabytes(size, self.file_size))

    def check_unzipped(self, size: int, file: str) -> None:
        if size > self.unzipped_size:
            sizes = _in_megabytes(size, self.unzipped_size)
            raise FileError("file_too_big_unzipped", file=file, **sizes)

    def check_folder(self, size: int, folder: str) -> None:
        if size > self.unzipped_size:
            sizes = _in_megabytes(size, self.unzipped_size)
            raise FileError("folder_too_big", file=folder, **sizes)

    def check_members(self, count: int, file: str) -> None:
        if count > self.members:
            raise FileError("file_too_many_members", file=file, limit=self.members)

    def check_messages(self, count: int, file: str) -> None:
        if count > self.messages:
            raise FileError("file_too_many_messages", file=file, limit=self.messages)


DEFAULT_LIMITS = Limits()


def _in_megabytes(size: int, limit: int) -> dict[str, float]:
    # Rounded up, so that a size just past the limit doesn't read as equal to it.
    return {"size": math.ceil(size * 10 / MB) / 10, "limit": limit / MB}
