"""The day on which OpenAI shuts a model down, as the installed openai package lists it."""

import re
from datetime import date
from functools import cache
from importlib.resources import files

_ENTRY = re.compile(r'- ("[^:]+):\s+Announced\s+shutdown\s+date:\s+(\d{4}-\d\d-\d\d)')


@cache
def shutdown_dates() -> dict[str, date]:
    source = files("openai") / "types" / "chat" / "completion_create_params.py"
    entries = _ENTRY.findall(source.read_text(encoding="utf-8")) if source.is_file() else []
    return {
        name: date.fromisoformat(day)
        for names, day in entries
        for name in re.findall(r'"(.+?)"', names)
    }
