"""Write a file whole or not at all."""

import os
import secrets
import stat
from pathlib import Path


def write_whole(file: Path, data: bytes, mode: int = 0o666) -> None:
    """A failure, such as a full disk, leaves any older file as it was. `mode` is a new file's."""
    if file.exists() and not file.is_file():  # a pipe or a device can't be replaced
        file.write_bytes(data)
        return
    file = file.resolve()
    draft = file.with_name(f".memoire-{secrets.token_hex(8)}")
    try:
        draft.touch(stat.S_IMODE(file.stat().st_mode) if file.exists() else mode)
        with draft.open("wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
