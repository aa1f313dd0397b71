"""The ContextStream provider. Modules that use the network are imported only when they are needed."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ctxup.base.errors import CtxupError, UsageError
from ctxup.base.host import Host
from ctxup.base.settings import API_URL, TRANSPORT, Settings
from ctxup.engine.goal import Artifact
from ctxup.formats.blocks import Markers, OtherForm
from ctxup.providers.base import EntryContext, Findings, Lookup, Provider, as_data, as_identifier, check_identifier
from ctxup.providers.capabilities import Accounts, DeviceLogin, LinkAnswer, Linking, LinkQuestion, Tools
from ctxup.providers.contextstream import link
from ctxup.providers.contextstream import settings as own
from ctxup.providers.contextstream.entry import remote, stdio
from ctxup.providers.contextstream.vendor_program import ContextStreamProgram
from ctxup.secrets.api_key import KeyStyle
from ctxup.servers.model import Server, Stdio

if TYPE_CHECKING:
    from ctxup.base.asking import Asker

_TOOLS_RENAMED_IN = (0, 4, 45)
_VENDOR_BLOCK = OtherForm(
    "<contextstream>",
    "</contextstream>",
    ("<!-- contextstream-rules-hash:", "# Workspace ID: ", "# ContextStream Rules"),
)


class _Accounts(Accounts):
    has_device_login = True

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


class _Linking(Linking):
    user_level_title = "Workspace"

    def describe(self, link: Settings) -> str:
        from ctxup.providers.contextstream.link_questions import describe_link

        return describe_link(link)

    def ask(self, asker: "Asker", question: LinkQuestion) -> LinkAnswer | None:
        from ctxup.providers.contextstream.link_questions import ask_link

        return ask_link(asker, question)

    def files(self, host: Host, project: Path, settings: Settings) -> list[Artifact]:
        return link.link_files(host, project, settings)

    def unchecked_notes(self, project: Path, settings: Settings) -> list[str]:
        if link.read_link(project)[own.WORKSPACE_ID] in (None, settings[own.WORKSPACE_ID]):
            return []
        return [
            f"{project} is linked anew, to a workspace that was not checked, and to no project. "
            "`ctxup setup` checks and completes the link."
        ]


class _Tools(Tools):
    search_code = True
    names_vary = True
    rule_variants = (Settings(team=True), Settings(team=True, legacy_tools=True))
    router = "execute_operation"
    router_settings = Settings(toolset="router")

    def settings_from(self, tool_names: Sequence[str]) -> Settings:
        return Settings(legacy_tools="session_init" in tool_names and "init" not in tool_names)

    def settings_from_command(self, server: Stdio) -> Settings | None:
        line = " ".join((server.command, *server.args))
        if named := re.search(r"@contextstream/mcp-server@(?:latest\b|[v=]?(\d+)\.(\d+)\.(\d+))", line):
            return Settings(legacy_tools=bool(named[1]) and tuple(map(int, named.groups())) < _TOOLS_RENAMED_IN)
        return None


class ContextStream(Provider):
    id = "contextstream"
    server = "contextstream"
    title = "ContextStream"
    pitch = "hosted memory and code search; needs an account"
    markers = Markers("<!-- BEGIN ContextStream -->", "<!-- END ContextStream -->", (_VENDOR_BLOCK,))
    settings = own.SETTINGS
    defaults = Settings(url=own.DEFAULT_MCP_URL, api_url=own.DEFAULT_API_URL, toolset="consolidated", transcripts=False)
    key_style = KeyStyle(own.KEY_VARIABLE, "X-ContextStream-API-Key", "", ("X-API-Key", "Authorization"), oauth=True)
    accounts = _Accounts()
    linking = _Linking()
    tools = _Tools()
    vendor_program = ContextStreamProgram()

    def server_for(self, settings: Settings, entry: EntryContext) -> Server:
        return stdio(settings, entry) if settings[TRANSPORT] == "local" else remote(settings, entry)

    def normalize(self, chosen: Settings, saved: Settings) -> Settings:
        check_identifier("--workspace-id", chosen[own.WORKSPACE_ID])
        check_identifier("--project-id", chosen[own.PROJECT_ID])
        if chosen[own.PROJECT_ID] and chosen[own.PROJECT_NAME]:
            raise UsageError("--project-id and --project-name each name the project.", "Give only one.")
        if chosen[own.TRANSCRIPTS] is False and saved[own.HOOK_TRANSCRIPTS]:
            # Someone who opts out of transcripts means the hooks' transcripts too.
            return chosen.over(Settings(hook_transcripts=False))
        return chosen

    def look_up(self, lookup: Lookup) -> Findings:
        from ctxup.providers.contextstream.lookup import look_up

        return look_up(lookup)

    def link_at(self, project: Path, chosen: Settings, saved: Settings) -> Settings:
        in_file = link.read_link(project)
        return link.relinked(chosen, in_file.over(saved.only(own.INDEXED)) if in_file else saved)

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

    def from_rules(self, block: str) -> Settings:
        found: dict[str, str | None] = {}
        for kind, name, identifier in re.findall(r'(?m)^(Workspace|Project)(?: "([^"\n]*)")?:\s+`([\w.:-]+)`', block):
            found |= {f"{kind.lower()}_id": identifier, f"{kind.lower()}_name": name or None}
        return Settings(**found)


PROVIDER = ContextStream()
