"""Give a model a smaller context window than its own, to demonstrate an overflow."""

from dataclasses import replace

from memoire.errors import require_count
from memoire.models.base import Model
from memoire.models.client import Client


def Narrowed(model: Model, context_window: int) -> Client:
    """The same model, which refuses a larger request with the error `context_overflow`."""
    require_count("context_window", context_window, least=1)
    return replace(Client.of(model), window=context_window)
