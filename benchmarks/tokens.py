"""Compare our token counts with those that OpenAI billed.

    python -m benchmarks.tokens ../shared/data/usage/openai-calls.jsonl

Each line holds a request's `model`, `messages` and `tools`, and its billed `prompt_tokens`.
"""

import json
import sys
from pathlib import Path
from statistics import median

from memoire import count_tokens


def main(path: str) -> None:
    errors: dict[str, list[float]] = {"all": [], "with tools": [], "without": []}
    for line in Path(path).read_text(encoding="utf-8").splitlines():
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
    main(sys.argv[1])
