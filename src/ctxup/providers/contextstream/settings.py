"""ContextStream's addresses and settings."""

from typing import Any

from ctxup.base.settings import (
    API_URL,
    FLAG,
    FLAG_PAIR,
    IDENTIFIER,
    ON_OFF,
    RULES_COMMANDS,
    TEXT,
    TRANSPORT,
    Menu,
    Setting,
    one_of,
)

DEFAULT_API_URL = "https://api.contextstream.io"
DEFAULT_MCP_URL = "https://mcp.contextstream.io/mcp?default_context_mode=fast"
KEY_VARIABLE = "CONTEXTSTREAM_API_KEY"
INDEXING_NOTE = (
    "The hosted server cannot read your files: indexing a local checkout takes ContextStream's own program "
    "(`contextstream-mcp index`), which ctxup leaves as it is."
)

REPEAT_RULES = Setting[bool](
    "repeat_rules",
    FLAG_PAIR,
    "Restate the rules in every reply, until --no-repeat-rules.",
    RULES_COMMANDS,
    in_manifest=True,
    under_any_provider=True,
)
TOOLSET = Setting[str](
    "toolset",
    one_of("consolidated", "progressive", "router"),
    "consolidated (the default), progressive or router.",
    ("setup", "configure", "generate-configs"),
    "SET",
    in_manifest=True,
    menu=Menu(
        "Toolset",
        "Which tools should the model see?",
        {
            "consolidated": "every tool, grouped by subject",
            "progressive": "the core tools only",
            "router": "a few that reach the rest; fewest tokens",
        },
        in_plan=True,
    ),
)
TRANSCRIPTS = Setting[bool](
    "transcripts",
    ON_OFF,
    "Let the service keep transcripts. Default: off.",
    ("setup", "configure"),
    in_manifest=True,
    menu=Menu(
        "Transcripts",
        "Should the service keep transcripts?",
        {False: "the service keeps none", True: "the service keeps conversations"},
    ),
)
HOOK_TRANSCRIPTS = Setting[bool](
    "hook_transcripts",
    ON_OFF,
    "Let the vendor's hooks keep transcripts. Default: as --transcripts.",
    ("configure",),
    in_manifest=True,
    menu=Menu(
        "Hook transcripts",
        "Should the vendor's hooks keep transcripts?",
        {False: "the vendor's hooks keep none", True: "the vendor's hooks keep conversations"},
        when_unset=lambda settings: settings[TRANSCRIPTS],
    ),
)
# It lists no commands, because --account-mode is one of the flags that every command takes.
ACCOUNT_MODE = Setting[str](
    "account_mode",
    one_of("auto", "team", "personal"),
    saved_for="account",
    menu=Menu(
        "Account",
        "Which account should the editors act as?",
        {"auto": "as the service has it", "team": "your team's", "personal": "your own"},
        when_unset=lambda settings: "auto",
    ),
)
TEAM = Setting[bool](
    "team", FLAG, "The account belongs to a team.", saved_for="account", in_manifest=True, under_any_provider=True
)
LEGACY_TOOLS = Setting[bool](
    "legacy_tools",
    FLAG,
    "The gateway still has `session_init` and `context_smart`.",
    saved_for="account",
    in_manifest=True,
    under_any_provider=True,
)
# At user level this is the empty string once the projects are in different workspaces.
WORKSPACE_ID = Setting[str](
    "workspace_id",
    IDENTIFIER,
    "The workspace.",
    ("setup", "update-configs", "update-rules", "generate-configs"),
    "ID",
    is_link=True,
    in_manifest=True,
)
WORKSPACE_NAME = Setting[str](
    "workspace_name", TEXT, "The workspace's name.", ("update-rules",), "NAME", is_link=True, in_manifest=True
)
PROJECT_ID = Setting[str](
    "project_id",
    IDENTIFIER,
    "The project.",
    ("setup", "generate-configs"),
    "ID",
    saved_for="project",
    is_link=True,
    in_manifest=True,
)
PROJECT_NAME = Setting[str](
    "project_name",
    TEXT,
    "The project, by name. It is created if there is none.",
    ("setup",),
    "NAME",
    saved_for="project",
    is_link=True,
    in_manifest=True,
)
INDEXED = Setting[bool]("indexed", FLAG, "The service has indexed the code.", saved_for="project", is_link=True)

WORKSPACE = (WORKSPACE_ID, WORKSPACE_NAME)
LINK = (*WORKSPACE, PROJECT_ID, PROJECT_NAME)
SETTINGS: tuple[Setting[Any], ...] = (
    *(API_URL, TRANSPORT, REPEAT_RULES, TOOLSET, TRANSCRIPTS, HOOK_TRANSCRIPTS),
    *(ACCOUNT_MODE, TEAM, LEGACY_TOOLS, *LINK, INDEXED),
)
