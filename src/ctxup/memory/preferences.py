"""Reads the user's saved settings for the built-in memory. They are declared in `providers/local/settings.py`."""

from ctxup.base.known_projects import user_setting
from ctxup.base.provider_list import BUILT_IN_PROVIDER

DEFAULT_OPENING_BUDGET = 8000
MAX_OPENING_BUDGET = 8000


def opening_budget(state_dir: str) -> int:
    """Returns how many characters the notes at the start of a conversation may take."""
    budget = user_setting(state_dir, BUILT_IN_PROVIDER.server, "opening_budget")
    return min(budget, MAX_OPENING_BUDGET) if isinstance(budget, int) else DEFAULT_OPENING_BUDGET


def is_hybrid(state_dir: str) -> bool:
    return user_setting(state_dir, BUILT_IN_PROVIDER.server, "search") == "hybrid"


def model_dir(state_dir: str) -> str:
    """Returns the user's own folder with the embedding model, or "" if ctxup is to download it."""
    return str(user_setting(state_dir, BUILT_IN_PROVIDER.server, "model_dir") or "")


def shares_editor_memory(state_dir: str) -> bool:
    return user_setting(state_dir, BUILT_IN_PROVIDER.server, "editor_memory") is True
