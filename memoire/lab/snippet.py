"""The Python that sets up a strategy in the user's own program."""

from memoire.models.base import Model
from memoire.models.openai import OpenAIModel
from memoire.models.openai.endpoint import OPENAI_URL
from memoire.strategies import settings_of
from memoire.strategies.base import Strategy


def written(strategy: Strategy) -> str:
    """Such as `Window(max_tokens=1200)`: the budget, and what differs from the defaults."""
    usual = settings_of(type(strategy)())
    shown = [
        f"{name}={value!r}"
        for name, value in settings_of(strategy).items()
        if name == "max_tokens" or value != usual[name]
    ]
    return f"{type(strategy).__name__}({', '.join(shown)})"


def snippet(strategy: Strategy, system: str = "", model: Model | None = None) -> str:
    """The user's texts go in through `repr`, so they stay texts. A key never goes in."""
    names = {"Assistant", "Memory", type(strategy).__name__}
    lines = [f"{written(strategy)},", *([f"system={system!r},"] if system else [])]
    if isinstance(model, OpenAIModel):
        names.add("OpenAIModel")
        own = model.base_url.rstrip("/") != OPENAI_URL
        address = f", base_url={model.base_url!r}" if own else ""
        key = "add api_key= if it needs one" if own else "reads OPENAI_API_KEY"
        lines.append(f"model=OpenAIModel({model.name!r}{address}),  # {key}")
    else:
        lines.append('# For a real model, import it and add: model=OpenAIModel("gpt-4o-mini")')
    arguments = "".join(f"    {line}\n" for line in lines)
    return (
        f"from memoire import {', '.join(sorted(names))}\n\n"
        f"memory = Memory(\n{arguments})\n"
        'reply = Assistant(memory).ask("Hello!")\n'
        "print(reply.text, reply.usage)\n"
    )
