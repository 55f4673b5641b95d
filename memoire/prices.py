"""Context sizes, from the offline data of genai-prices."""

from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo


def window_of(model: str) -> int | None:
    listed = _listed(model)
    return listed.context_window if listed else None


@lru_cache(maxsize=64)
def _listed(model: str) -> "ModelInfo | None":
    from genai_prices.data_snapshot import get_snapshot  # slow to import

    provider, _, name = model.rpartition("/")
    try:
        return get_snapshot().find_provider_model(name, None, provider or None, None)[1]
    except LookupError:
        return None
