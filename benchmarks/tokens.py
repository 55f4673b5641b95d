"""Compare our token counts with those that OpenAI billed.

    python -m benchmarks.tokens [--data FOLDER] [FILE]

Each line holds a request's `model`, `messages` and `tools`, and its billed `prompt_tokens`.
"""

import json
import sys
from pathlib import Path
from statistics import median

from benchmarks.measure import DATA, parser
from memoire import count_tokens


def main() -> None:
    options = parser(__doc__)
    options.add_argument("file", nargs="?", type=Path, default=DATA / "usage/openai-calls.jsonl")
    if not (path := options.parse_args().file).is_file():
        sys.exit(f"This benchmark needs {path}.")
    errors: dict[str, list[float]] = {"all": [], "with tools": [], "without": []}
    for line in path.read_text(encoding="utf-8").splitlines():
        call = json.loads(line)
        counted = count_tokens(call["messages"], call["model"], tools=call.get("tools"))
        used = call.get("tools") or any(each["role"] == "tool" for each in call["messages"])
        for group in ("all", "with tools" if used else "without"):
            errors[group].append(abs(counted / call["prompt_tokens"] - 1))
    for group, found in errors.items():
        if found:
            close = sum(error <= 0.05 for error in found)
            spread = f"median error {median(found):.1%}, worst {max(found):.1%}"
            print(f"{group:<11}{close} of {len(found)} within 5 %, {spread}")
    if sum(error <= 0.05 for error in errors["all"]) < len(errors["all"]) * 5 / 6:
        sys.exit("Missed: five counts in six within 5 %.")


if __name__ == "__main__":
    main()
