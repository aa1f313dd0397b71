"""The built-in memory: Markdown in the repository, in OpenContext's format."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ctxup.base.errors import CtxupError, UsageError
from ctxup.base.host import Host
from ctxup.base.settings import TRANSPORT, URL, Settings
from ctxup.engine.goal import Artifact
from ctxup.engine.slots import FileSlot
from ctxup.formats.blocks import Markers
from ctxup.providers.base import EntryContext, Findings, Lookup, Provider, Welcome
from ctxup.providers.capabilities import Accounts, LocalData, Tools, Track
from ctxup.providers.local.settings import CONVERSATIONS, EDITOR_MEMORY, MODEL_DIR, OPENING_BUDGET, SEARCH
from ctxup.servers.model import Remote, Server, Stdio, Value


class _Accounts(Accounts):
    """Only a memory that `ctxup serve --http` serves has a token."""

    def check_key(self, host: Host, addresses: Settings, key: str | None) -> str:
        from ctxup.net.handshake import RemoteEndpoint, handshake_all

        url = str(addresses[URL])
        (answer,) = handshake_all(host, [RemoteEndpoint(url, {"Authorization": f"Bearer {key}"})])
        if isinstance(answer, CtxupError) and answer.code == "unauthorized":
            fix = "Give the one that `ctxup serve --token-env` was started with."
            raise CtxupError(f"The memory server at {url} did not accept that token.", fix, code=answer.code)
        if isinstance(answer, CtxupError):
            raise answer
        return ""


class _Tools(Tools):
    load_up_front = True

    def writes_by_name(self, saved: Settings) -> dict[str, bool]:
        from ctxup.memory.mcp.conversations import READ_CONVERSATIONS
        from ctxup.memory.mcp.tools import TOOLS

        offered = [*TOOLS.values(), READ_CONVERSATIONS] if saved.has(CONVERSATIONS) else TOOLS.values()
        return {tool.name: tool.writes for tool in offered}


class _LocalData(LocalData):
    def starter_files(self, project: Path) -> list[Artifact]:
        from ctxup.memory.setup import starter_files

        return [
            Artifact(path, FileSlot(), text, recognises=text.__eq__, on_foreign="keep")
            for path, text in starter_files(project).items()
        ]

    def check_project(self, project: Path) -> tuple[list[tuple[Path, CtxupError]], list[str]]:
        from ctxup.memory.model.config import CONFIG_NAME, Config

        config = Config(str(project))
        notes = [f'The memory of {project} is paused: {CONFIG_NAME} sets "disabled".'] if config.disabled else []
        if not config.guard:
            notes.append(f'Saves in {project} are not checked for secrets: {CONFIG_NAME} turns "guard.enabled" off.')
        try:
            if config.problem:
                raise config.problem
            config.folder()
        except CtxupError as error:
            return [(project / CONFIG_NAME, error)], notes
        return [], notes

    def generated_files_in_git(self, host: Host, project: Path) -> list[Path]:
        from ctxup.memory.setup import tracked_index

        return [path] if (path := tracked_index(host, project)) else []

    def uninstall_notes(self, project: Path) -> list[str]:
        has_topics = any(file.name != "index.md" for file in (project / ".opencontext").glob("*.md"))
        return ["The memory in .opencontext is yours, and stays."] if has_topics else []

    def prepare_machine(
        self, host: Host, chosen: Settings, saved: Settings, track: Track, *, offline: bool
    ) -> list[Callable[[], list[str]]]:
        settings = chosen.over(saved)
        if not chosen.only(SEARCH, MODEL_DIR):
            return []
        if settings[SEARCH] != "hybrid":
            if chosen.has(MODEL_DIR):
                raise UsageError("--model-dir is for semantic search, which is off.", "Add --search hybrid.")
            return []
        from ctxup.memory.setup import prepare_semantic_search

        return [prepare_semantic_search(host, settings[MODEL_DIR], track, offline=offline)]

    def after_saving(self, host: Host, chosen: Settings, track: Track) -> list[str]:
        if chosen[CONVERSATIONS] is None:
            return []
        from ctxup.conversations.switch import turned_off, turned_on

        return turned_on(host, track) if chosen[CONVERSATIONS] else turned_off(host)

    def check_machine(self, host: Host, saved: Settings) -> list[str]:
        if saved[SEARCH] != "hybrid":
            return []
        from ctxup.memory.setup import check_semantic_search

        return check_semantic_search(host, saved[MODEL_DIR])


class Local(Provider):
    id = "local"
    server = "opencontext"
    title = "Built-in memory"
    pitch = "Markdown in each repository; no account"
    markers = Markers("<!-- OPENCONTEXT:START -->", "<!-- OPENCONTEXT:END -->")
    settings = (TRANSPORT, SEARCH, MODEL_DIR, OPENING_BUDGET, CONVERSATIONS, EDITOR_MEMORY)
    needs_account = False
    accounts = _Accounts()
    tools = _Tools()
    local_data = _LocalData()

    def server_for(self, settings: Settings, entry: EntryContext) -> Server:
        if (url := settings[URL]) and settings[TRANSPORT] != "local":
            return Remote(url)
        flags = () if entry.editor_opens_projects else ("--no-project",)
        command, *args = entry.launcher.argv("serve", *flags)
        # Some editors start servers with a bare environment, which must still lead to the personal memory.
        config_home = entry.launcher.config_home
        env: dict[str, Value] = {"XDG_CONFIG_HOME": config_home} if config_home else {}
        if isinstance(entry.existing, Stdio) and "PATH" in entry.existing.env:
            env["PATH"] = entry.existing.env["PATH"]  # Otherwise Claude Code's dialect would write its own over it.
        return Stdio(command, tuple(args), env)

    def normalize(self, chosen: Settings, saved: Settings) -> Settings:
        url = chosen[URL]
        if url and not urlsplit(url).path.strip("/"):
            return chosen.changed(URL, urlsplit(url)._replace(path="/mcp").geturl())
        return chosen

    def look_up(self, lookup: Lookup) -> Findings:
        note = "The hooks and `ctxup memory` read this checkout's memory, not the server's, if those differ."
        return Findings(notes=[note] if lookup.chosen[URL] else [])

    def welcome(self, host: Host, project: Path | None, settings: Settings) -> Welcome:
        if settings[URL]:
            return super().welcome(host, project, settings)
        return Welcome(f"Your memory is Markdown in .opencontext/, in {'this' if project else 'each'} project.")

    def template_values(self, settings: Settings, *, in_project: bool) -> dict[str, Any]:
        return {}


PROVIDER = Local()
