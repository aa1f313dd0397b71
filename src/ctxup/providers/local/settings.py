"""The built-in memory's settings. Hooks and the server read their saved values through `memory/preferences.py`."""

from ctxup.base.settings import ON_OFF, PATH, Menu, Setting, one_of, whole_number
from ctxup.memory.preferences import DEFAULT_OPENING_BUDGET, MAX_OPENING_BUDGET

SEARCH = Setting[str](
    "search",
    one_of("keyword", "hybrid"),
    "keyword (the default), or hybrid to add semantic search.",
    ("configure",),
    "MODE",
    saved_for="machine",
    menu=Menu(
        "Search",
        "How should the memory find topics?",
        {"keyword": "by their words", "hybrid": "also by meaning, with a 23 MB model"},
        when_unset=lambda settings: "keyword",
    ),
)
MODEL_DIR = Setting[str](
    "model_dir",
    PATH,
    "Take the model for semantic search from this folder; '' undoes it.",
    ("configure",),
    "DIR",
    saved_for="machine",
)
EDITOR_MEMORY = Setting[bool](
    "editor_memory",
    ON_OFF,
    "Give the other editors Claude Code's auto-memory: on or off. On for a first setup.",
    ("setup", "configure"),
    "on|off",
    saved_for="machine",
    first_setup=True,
    menu=Menu(
        "Editor memory",
        "Should the other editors get the notes that Claude Code keeps for itself?",
        {True: "read where they are; never copied or committed", False: "only Claude Code sees them"},
        when_unset=lambda settings: False,
    ),
)
OPENING_BUDGET = Setting[int](
    "opening_budget",
    whole_number(0, MAX_OPENING_BUDGET),
    f"Characters of notes at the start of a conversation. Default: {DEFAULT_OPENING_BUDGET}.",
    ("configure",),
    "N",
    saved_for="machine",
)
CONVERSATIONS = Setting[bool](
    "conversations",
    ON_OFF,
    "Let each editor carry on and search the others' conversations. Default: off.",
    ("setup", "configure"),
    "on|off",
    saved_for="machine",
    menu=Menu(
        "Conversations",
        "May one editor's model read another's conversations in the same repository?",
        {True: 'say "go on" in any editor; a private index', False: "no hook reads them, and none is stored"},
        in_plan=True,
        when_unset=lambda settings: False,
    ),
)
