"""ContextStream's entry: the hosted server with settings as headers, or the stdio server with variables."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.base.settings import API_URL, URL, Settings, is_identifier
from ctxup.engine.reading import read_data
from ctxup.providers.base import EntryContext
from ctxup.providers.capabilities import Migration
from ctxup.providers.contextstream.settings import (
    ACCOUNT_MODE,
    DEFAULT_API_URL,
    DEFAULT_MCP_URL,
    HOOK_TRANSCRIPTS,
    INDEXING_NOTE,
    KEY_VARIABLE,
    PROJECT_ID,
    TOOLSET,
    TRANSCRIPTS,
    WORKSPACE_ID,
)
from ctxup.servers.model import Remote, Server, Stdio, Value

# CONTEXTSTREAM_API_URL and CONTEXTSTREAM_ACCOUNT_MODE have no header.
HEADER_FOR_VARIABLE = {
    "CONTEXTSTREAM_API_KEY": "X-ContextStream-API-Key",
    "CONTEXTSTREAM_WORKSPACE_ID": "X-ContextStream-Workspace-Id",
    "CONTEXTSTREAM_PROJECT_ID": "X-ContextStream-Project-Id",
    "CONTEXTSTREAM_TOOLSET": "X-ContextStream-Toolset",
    "CONTEXTSTREAM_CONSOLIDATED": "X-ContextStream-Consolidated",
    "CONTEXTSTREAM_PROGRESSIVE_MODE": "X-ContextStream-Progressive-Mode",
    "CONTEXTSTREAM_ROUTER_MODE": "X-ContextStream-Router-Mode",
    "CONTEXTSTREAM_TRANSCRIPTS_ENABLED": "X-ContextStream-Transcripts-Enabled",
    "CONTEXTSTREAM_HOOK_TRANSCRIPTS_ENABLED": "X-ContextStream-Hook-Transcripts-Enabled",
    "CONTEXTSTREAM_CONTEXT_PACK": "X-ContextStream-Context-Pack-Enabled",
    "CONTEXTSTREAM_AUTO_HIDE_INTEGRATIONS": "X-ContextStream-Auto-Hide-Integrations",
    "CONTEXTSTREAM_OUTPUT_FORMAT": "X-ContextStream-Output-Format",
    "CONTEXTSTREAM_SEARCH_LIMIT": "X-ContextStream-Search-Limit",
    "CONTEXTSTREAM_SEARCH_MAX_CHARS": "X-ContextStream-Search-Max-Chars",
    "CONTEXTSTREAM_CLIENT": "X-ContextStream-Client",
    "CONTEXTSTREAM_TOOL_SURFACE_PROFILE": "X-ContextStream-Tool-Surface-Profile",
    "CONTEXTSTREAM_INSTALLATION_ID": "X-ContextStream-Installation-Id",
    "CONTEXTSTREAM_TEACHING_VERSION": "X-ContextStream-Teaching-Version",
    "CONTEXTSTREAM_MANAGED_CONFIG_VERSION": "X-ContextStream-Managed-Config-Version",
}
# The vendor's program may rewrite any entry that has this variable, so we never carry it over.
_VENDOR_MARK = "CONTEXTSTREAM_MANAGED_CONFIG_VERSION"
_NPX = ("npx", "--prefer-online", "-y", "@contextstream/mcp-server@latest")


def remote(settings: Settings, entry: EntryContext) -> Remote:
    if isinstance(entry.existing, Stdio) and "CONTEXTSTREAM_TRANSCRIPTS_ENABLED" not in entry.existing.env:
        # Without the header the gateway keeps transcripts, which the user has not asked for.
        settings = settings.over(Settings(transcripts=False))
    headers = {HEADER_FOR_VARIABLE[name]: value for name, value in _variables(settings, entry).items()}
    return Remote(settings[URL] or DEFAULT_MCP_URL, headers)


def stdio(settings: Settings, entry: EntryContext) -> Stdio:
    env = _variables(settings, entry)
    if (api_url := settings[API_URL]) and api_url != DEFAULT_API_URL:
        env["CONTEXTSTREAM_API_URL"] = api_url
    if account_mode := settings[ACCOUNT_MODE]:
        env["CONTEXTSTREAM_ACCOUNT_MODE"] = account_mode
    if isinstance(entry.existing, Stdio):
        return entry.existing._replace(env=env)
    command, *args = _vendor_command(entry)
    return Stdio(command, tuple(args), env)


def _vendor_command(entry: EntryContext) -> tuple[str, ...]:
    host = entry.host
    name = "contextstream-mcp.exe" if host.system == "windows" else "contextstream-mcp"
    binary = host.home / ".contextstream" / "bin" / name
    if binary.is_file() and not entry.in_project:
        return (str(binary),)
    # On Windows npx is a .cmd shim, which only a shell can start.
    needs_shell = host.system == "windows" and PureWindowsPath(host.which("npx") or "").suffix.lower() != ".exe"
    return ("cmd", "/c", *_NPX) if needs_shell else _NPX


def _variables_in(existing: Server | None) -> dict[str, Value]:
    """The settings in an existing entry of either transport, by the name of their variable."""
    found: Mapping[str, Value] = existing.env if isinstance(existing, Stdio) else {}
    if isinstance(existing, Remote):
        headers = {name.lower(): value for name, value in existing.headers.items()}
        found = {name: headers.get(header.lower(), "") for name, header in HEADER_FOR_VARIABLE.items()}
    return {
        name: value
        for name, value in found.items()
        if name in HEADER_FOR_VARIABLE and name not in (KEY_VARIABLE, _VENDOR_MARK) and value != ""
    }


def _variables(settings: Settings, entry: EntryContext) -> dict[str, Value]:
    """The user's choices, over what the entry says already."""
    values = _variables_in(entry.existing)
    workspace, toolset, transcripts = settings[WORKSPACE_ID], settings[TOOLSET], settings[TRANSCRIPTS]
    if workspace not in (None, values.get("CONTEXTSTREAM_WORKSPACE_ID", workspace)):
        values.pop("CONTEXTSTREAM_PROJECT_ID", None)
        del values["CONTEXTSTREAM_WORKSPACE_ID"]
    switches = {
        "CONSOLIDATED": toolset and toolset != "router",
        "PROGRESSIVE_MODE": toolset and toolset == "progressive",
        "ROUTER_MODE": toolset and toolset == "router",
        "TRANSCRIPTS_ENABLED": transcripts,
        "HOOK_TRANSCRIPTS_ENABLED": transcripts if settings[HOOK_TRANSCRIPTS] is None else settings[HOOK_TRANSCRIPTS],
    }
    values |= {f"CONTEXTSTREAM_{name}": str(on).lower() for name, on in switches.items() if on is not None}
    ids = {"WORKSPACE_ID": workspace, "PROJECT_ID": settings[PROJECT_ID] if entry.in_project else None}
    values |= {f"CONTEXTSTREAM_{name}": value for name, value in ids.items() if value}
    # The order is fixed because a bridge's arguments are a list, which a refresh would otherwise shuffle.
    order = [f"CONTEXTSTREAM_{name}" for name in (*switches, *ids)]
    return {name: values[name] for name in (*order, *values) if name in values}


def keeps_transcripts(server: Server) -> bool:
    default = "true" if isinstance(server, Remote) else "false"
    return str(_variables_in(server).get("CONTEXTSTREAM_TRANSCRIPTS_ENABLED", default)).lower() in ("true", "1")


def installation_header(host: Host) -> dict[str, str]:
    """The id of the vendor's own installation, by which the gateway finds the checkouts that it has indexed."""
    found: object = host.env.get("CONTEXTSTREAM_INSTALLATION_ID", "").strip()
    with contextlib.suppress(CtxupError):  # Another program's damaged file stops nothing.
        found = found or read_data(host.home / ".contextstream" / "installation.json", "json").get("installation_id")
    return {HEADER_FOR_VARIABLE["CONTEXTSTREAM_INSTALLATION_ID"]: str(found)} if is_identifier(found) else {}


class StdioMigration(Migration):
    note = INDEXING_NOTE
    api_url_variable = "CONTEXTSTREAM_API_URL"
    carried_variables = frozenset({*HEADER_FOR_VARIABLE, api_url_variable, "CONTEXTSTREAM_ACCOUNT_MODE"})

    def agreed_settings(self, servers: Sequence[Stdio]) -> Settings:
        first, *others = [_settings_in(server).values for server in servers] or [{}]
        agreed = Settings(
            **{name: value for name, value in first.items() if all(other.get(name) == value for other in others)}
        )
        # Left unset, it goes on following --transcripts.
        return agreed.without(HOOK_TRANSCRIPTS) if agreed[HOOK_TRANSCRIPTS] == agreed[TRANSCRIPTS] else agreed


def _settings_in(server: Stdio) -> Settings:
    def switch(name: str) -> bool | None:
        word = str(server.env.get(f"CONTEXTSTREAM_{name}")).lower()
        return {"true": True, "1": True, "false": False, "0": False}.get(word)

    account_mode = server.env.get("CONTEXTSTREAM_ACCOUNT_MODE")
    return Settings(
        toolset="router" if switch("ROUTER_MODE") else "progressive" if switch("PROGRESSIVE_MODE") else None,
        transcripts=switch("TRANSCRIPTS_ENABLED"),
        hook_transcripts=switch("HOOK_TRANSCRIPTS_ENABLED"),
        account_mode=account_mode if account_mode in ("team", "personal") else None,
    )
