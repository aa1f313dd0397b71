"""The ContextStream provider. Modules that use the network are imported only when they are needed."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from ctxup.base.errors import CtxupError, UsageError, suggest
from ctxup.base.host import Host
from ctxup.base.settings import API_URL, TRANSPORT, Settings
from ctxup.engine.goal import Artifact
from ctxup.formats.blocks import Markers, OtherForm
from ctxup.providers.base import (
    DeviceLogin,
    EntryContext,
    Findings,
    KeyStyle,
    LinkAnswer,
    LinkQuestion,
    Lookup,
    Provider,
    as_data,
    as_identifier,
    check_identifier,
)
from ctxup.providers.contextstream import link
from ctxup.providers.contextstream import settings as own
from ctxup.providers.contextstream.entry import StdioMigration, installation_header, keeps_transcripts, remote, stdio
from ctxup.servers.model import Server

if TYPE_CHECKING:
    from ctxup.base.asking import Asker
    from ctxup.net.bridge_route import BridgeRoute

_VENDOR_BLOCK = OtherForm(
    "<contextstream>",
    "</contextstream>",
    ("<!-- contextstream-rules-hash:", "# Workspace ID: ", "# ContextStream Rules"),
)


class ContextStream(Provider):
    id = "contextstream"
    server = "contextstream"
    title = "ContextStream"
    pitch = "hosted memory and code search; needs an account"
    markers = Markers("<!-- BEGIN ContextStream -->", "<!-- END ContextStream -->", (_VENDOR_BLOCK,))
    settings = own.SETTINGS
    defaults = Settings(url=own.DEFAULT_MCP_URL, api_url=own.DEFAULT_API_URL, toolset="consolidated", transcripts=False)
    key_style = KeyStyle(own.KEY_VARIABLE, "X-ContextStream-API-Key", "", ("X-API-Key", "Authorization"), oauth=True)
    has_device_login = True
    account_link_title = "Workspace"
    indexes_code = True
    tool_names_vary = True
    rule_variants = (Settings(team=True), Settings(team=True, legacy_tools=True))
    router_tool = "execute_operation"
    router_settings = Settings(toolset="router")
    has_vendor_hooks = True
    migration = StdioMigration()
    unsupported: ClassVar[Mapping[str, str]] = {
        "--profile": "Commit a ctxup.toml (setup --save-manifest) and run `ctxup sync`.",
        "--profile-file": "Commit a ctxup.toml (setup --save-manifest) and run `ctxup sync`.",
        "--account-learning": "Change that setting with ContextStream's own tools.",
        "--keep-claude-auto-memory": "ctxup never turns Claude Code's own memory off, so leave the flag out.",
        "--switch-account": "Run `ctxup login`.",
        "--support": "Use `ctxup doctor --json`, which is safe to paste into a bug report.",
        "--git-hooks": "ctxup installs no git hooks.",
        "--deep-learning": "Change that setting with ContextStream's own tools.",
        "link": "Run `ctxup setup` in the project, with --workspace-id and --project-id.",
        "connect": "Run `ctxup setup`.",
        "install": "Run `ctxup setup`.",
        "verify-key": "Run `ctxup whoami`.",
        "clients": "Run `ctxup detect-editors`.",
        "about": "Run `ctxup --version`.",
        "update": "Run `ctxup self-update`.",
        "run": "Run `ctxup bridge --from-env`.",
        **dict.fromkeys(
            ("index", "ingest", "watch", "exclude", "git-hooks", "import-local-memory", "http"),
            "Run it with ContextStream's own program, `contextstream-mcp`.",
        ),
    }

    def server_for(self, settings: Settings, entry: EntryContext) -> Server:
        return stdio(settings, entry) if settings[TRANSPORT] == "local" else remote(settings, entry)

    def from_environment(self, host: Host) -> Settings:
        def variable(name: str) -> str | None:
            return host.env.get(f"CONTEXTSTREAM_{name}", "").strip() or None

        mode, modes = (variable("ACCOUNT_MODE") or "").lower(), own.ACCOUNT_MODE.kind.choices
        if mode and mode not in modes:
            raise UsageError(f"CONTEXTSTREAM_ACCOUNT_MODE is '{mode}'.", suggest(mode, modes))
        return Settings(url=variable("MCP_HTTP_URL"), api_url=variable("API_URL"), account_mode=mode or None)

    def normalize(self, chosen: Settings, saved: Settings) -> Settings:
        check_identifier("--workspace-id", chosen[own.WORKSPACE_ID])
        check_identifier("--project-id", chosen[own.PROJECT_ID])
        if chosen[own.PROJECT_ID] and chosen[own.PROJECT_NAME]:
            raise UsageError("--project-id and --project-name each name the project.", "Give only one.")
        if chosen[own.TRANSCRIPTS] is False and saved[own.HOOK_TRANSCRIPTS]:
            # Someone who opts out of transcripts means the hooks' transcripts too.
            return chosen.over(Settings(hook_transcripts=False))
        return chosen

    def local_transport_refusal(self, host: Host) -> CtxupError | None:
        allowed = host.env.get("CONTEXTSTREAM_ALLOW_LOCAL_MCP", "").strip().lower()
        if allowed in ("1", "true", "yes", "allow", "recovery"):
            return None
        return CtxupError(
            "ContextStream keeps its stdio server for recovery, so --transport local is off.",
            "Set CONTEXTSTREAM_ALLOW_LOCAL_MCP=1 to use it, or pass --transport remote.",
            code="local_not_allowed",
        )

    def machine_headers(self, host: Host) -> dict[str, str]:
        return installation_header(host)

    def entry_notes(self, server: Server, settings: Settings) -> list[str]:
        if keeps_transcripts(server) and not settings[own.TRANSCRIPTS]:
            return ["Transcripts stay on, as an entry had them. `ctxup configure --transcripts off` ends that."]
        return []

    def generated_config_fields(self, host: Host) -> dict[str, str]:
        return {"transport_marker_path": str(host.home / ".contextstream" / "setup-transport-mode")}

    def outside_key(self, host: Host) -> tuple[str, Settings] | None:
        from ctxup.providers.contextstream.saved_key import vendor_key

        found = vendor_key(host)
        return (found.key, Settings(api_url=found.api_url or own.DEFAULT_API_URL)) if found else None

    def check_key(self, host: Host, addresses: Settings, key: str | None) -> str:
        from ctxup.providers.contextstream.lookup import api_for

        return api_for(host, addresses, key).me().email

    def start_device_login(self, host: Host, addresses: Settings) -> DeviceLogin:
        from ctxup.providers.contextstream.device_login import finish_device_login, start_device_login

        api_url = str(addresses[API_URL])
        code = start_device_login(host, api_url)
        return DeviceLogin(code.user_code, code.url, partial(finish_device_login, host, api_url, code))

    def team_name(self, host: Host, addresses: Settings, key: str) -> str | None:
        from ctxup.providers.contextstream.lookup import api_for

        try:
            team = api_for(host, addresses, key).team()
        except CtxupError:
            return None
        return (team.name or "a team") if team else None

    def select_account(self, host: Host, settings: Settings, key: str) -> None:
        from ctxup.providers.contextstream.lookup import api_for, is_in_team

        if (mode := settings[own.ACCOUNT_MODE]) in ("team", "personal"):
            api = api_for(host, settings, key)
            is_in_team(api, settings, None)  # Refuses "team" for an account that has none.
            api.select_account(str(mode))

    def route_from_environment(
        self, host: Host, url: str | None, headers: Mapping[str, str], *, allow_http: bool
    ) -> "BridgeRoute":
        from ctxup.providers.contextstream.stand_in import route_from_environment

        return route_from_environment(host, url, headers, allow_http=allow_http)

    def look_up(self, lookup: Lookup) -> Findings:
        from ctxup.providers.contextstream.lookup import look_up

        return look_up(lookup)

    def link_at(self, project: Path, chosen: Settings, saved: Settings) -> Settings:
        in_file = link.read_link(project)
        return link.relinked(chosen, in_file.over(saved.only(own.INDEXED)) if in_file else saved)

    def describe_link(self, link: Settings) -> str:
        from ctxup.providers.contextstream.link_questions import describe_link

        return describe_link(link)

    def ask_link(self, asker: "Asker", question: LinkQuestion) -> LinkAnswer | None:
        from ctxup.providers.contextstream.link_questions import ask_link

        return ask_link(asker, question)

    def unchecked_link_notes(self, project: Path, settings: Settings) -> list[str]:
        if link.read_link(project)[own.WORKSPACE_ID] in (None, settings[own.WORKSPACE_ID]):
            return []
        return [
            f"{project} is linked anew, to a workspace that was not checked, and to no project. "
            "`ctxup setup` checks and completes the link."
        ]

    def link_files(self, host: Host, project: Path, settings: Settings) -> list[Artifact]:
        return link.link_files(host, project, settings)

    def template_values(self, settings: Settings, *, in_project: bool) -> dict[str, Any]:
        linked = settings if in_project else Settings()
        # The account mode is one person's choice, and a project's rules reach the whole team.
        account_mode = None if in_project else settings[own.ACCOUNT_MODE]
        return {
            "workspace_id": as_identifier(linked[own.WORKSPACE_ID]),
            "workspace_name": as_data(linked[own.WORKSPACE_NAME]),
            "project_id": as_identifier(linked[own.PROJECT_ID]),
            "project_name": as_data(linked[own.PROJECT_NAME]),
            "team": bool(settings[own.TEAM]),
            "account_mode": account_mode if account_mode in ("team", "personal") else "",
            "router": settings[own.TOOLSET] == "router",
            "progressive": settings[own.TOOLSET] == "progressive",
            "legacy_tools": bool(settings[own.LEGACY_TOOLS]),
            "repeat_rules": bool(settings[own.REPEAT_RULES]),
        }

    def from_tool_list(self, tools: Sequence[str]) -> Settings:
        return Settings(legacy_tools="session_init" in tools and "init" not in tools)

    def from_rules(self, block: str) -> Settings:
        found: dict[str, str | None] = {}
        for kind, name, identifier in re.findall(r'(?m)^(Workspace|Project)(?: "([^"\n]*)")?:\s+`([\w.:-]+)`', block):
            found |= {f"{kind.lower()}_id": identifier, f"{kind.lower()}_name": name or None}
        return Settings(**found)

    def is_vendor_hook(self, host: Host, command: str) -> bool:
        from ctxup.providers.contextstream.vendor_hooks import is_working_vendor_hook

        return is_working_vendor_hook(host, command)


PROVIDER = ContextStream()
