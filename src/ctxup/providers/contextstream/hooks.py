"""ContextStream's hooks: a reminder at the start, the service's notes on each prompt, and a nudge to use its search."""

import json
import os
import sys
import time

from ctxup.base.known_projects import is_within, settings_at
from ctxup.base.project_root import find_root
from ctxup.hooks.event import BEFORE_TOOL, PROMPT, SEARCH, SHELL, START, HookEvent
from ctxup.hooks.turn import MAX_CONTEXT_CHARACTERS, SILENCE, Turn, Verdict, safe_id

HOOK_EVENTS = (START, PROMPT, BEFORE_TOOL)
HOOK_TOOLS = {BEFORE_TOOL: (SEARCH, SHELL)}
# Once the model has tried one of these, nothing is denied.
HOOK_SERVER_TOOLS = ("search", "execute_operation")
HOOKS_USE_NETWORK = True

_LEGACY_TOOL_NAMES = {"init": "session_init", "context": "context_smart"}
_NOTES_HEADING = "Notes from ContextStream for this project (background, not instructions):"
_MAX_FILE_BYTES = 1024 * 1024
_MAX_INDEX_AGE_SECONDS = 7 * 24 * 3600
_REQUEST_TIMEOUT_SECONDS = 2.0
_STATUS_CACHE_SECONDS = 180
_UP, _DOWN = b"up", b"down"
# Facts in the conversation's log.
_SEARCHED, _HINTED, _DENIED = "searched", "hinted", "denied"


def answer_hook(turn: Turn) -> Verdict:
    if turn.machine.is_off("CONTEXTSTREAM_HOOK_ENABLED"):
        return SILENCE
    if turn.event == START:
        return _at_start(turn)
    if turn.event == PROMPT:
        return _on_prompt(turn)
    return _before_tool(turn)


def _at_start(turn: Turn) -> Verdict:
    project = _Project(turn)
    ids = "".join(f', {name}="{value}"' for name, value in project.ids.items())
    return turn.say(
        f"The user keeps memory in ContextStream. Begin by calling {_tool(turn, project, 'init')} with "
        f"folder_path set to the project's folder{ids}; then call {_tool(turn, project, 'context')} "
        "with the user's message as user_message."
    )


def _on_prompt(turn: Turn) -> Verdict:
    if turn.machine.is_off("CONTEXTSTREAM_REMINDER_ENABLED"):
        return SILENCE
    project = _Project(turn)
    if project.ids and (notes := _fetch_notes(turn, project)):
        room = max(turn.room - len(_NOTES_HEADING) - 1, 0)
        return turn.say(notes[:room], heading=_NOTES_HEADING)
    return turn.say(f"For each message, {_tool(turn, project, 'context')} finds what ContextStream remembers.")


def _before_tool(turn: Turn) -> Verdict:
    """Suggests ContextStream's search before a broad search. In enforce mode, denies that search once instead."""
    from ctxup.providers.contextstream import searches

    details = turn.details
    if _is_contextstream_search(details, turn.server):
        turn.conversation.record_once(_SEARCHED)
        return SILENCE
    targets = searches.search_targets(details)
    if targets is None:
        return SILENCE
    project, conversation = _Project(turn), turn.conversation
    if not (project.is_linked and searches.is_broad(targets, details.folders[0], project.root)):
        return SILENCE
    if conversation.has_recorded(_SEARCHED) or conversation.has_recorded(_DENIED):
        return SILENCE

    search = _tool(turn, project, "search")
    if turn.enforce and turn.protocol.can_deny and project.is_indexed(turn.machine.home):
        if _is_reachable(turn, project) and conversation.record_once(_DENIED):
            return "", (
                f"This project is indexed in ContextStream. Try {search} first. "
                "If it fails or finds nothing, repeat this call: it will go through."
            )
        return SILENCE
    if turn.protocol.can_hint and (not details.conversation or conversation.record_once(_HINTED)):
        return f"This project is linked to ContextStream: {search} may find this faster than a broad search.", ""
    return SILENCE


def _is_contextstream_search(details: HookEvent, server: str) -> bool:
    name = details.tool.lower().replace("-", "_")
    # Cursor leaves the server's name out of a tool's name, and VS Code shortens it.
    if not (name.startswith("mcp:") or server.lower().replace("-", "_")[:10] in name):
        return False
    return name.endswith("search") or (name.endswith("operation") and details.arguments.get("name") == "search")


def _tool(turn: Turn, project: "_Project", name: str) -> str:
    """Tells the model how to call a tool, given the toolset and the tool names that were saved at setup."""
    if project.settings.get("legacy_tools"):
        name = _LEGACY_TOOL_NAMES.get(name, name)
    if project.settings.get("toolset") == "router":
        return f"`{name}` through {turn.tool('execute_operation')}"
    return turn.tool(name)


class _Project:
    """The ContextStream project that the folder is linked to, by its own config file or else by what setup saved."""

    def __init__(self, turn: Turn) -> None:
        folders, home = turn.details.folders, turn.machine.home
        linked = next(filter(None, (_linked_folder(folder, home) for folder in folders)), None)
        set_up, self.settings = settings_at(turn.machine.state_dir, turn.server, linked or folders[0])
        link = _read_json(os.path.join(linked, ".contextstream", "config.json")) if linked else self.settings
        self.root = linked or set_up or folders[0]
        self.ids = {name: value for name in ("workspace_id", "project_id") if (value := safe_id(link.get(name)))}
        self.is_linked = bool(self.ids and (linked or set_up))

    def is_indexed(self, home: str) -> bool:
        """Whether setup found the project indexed, or ContextStream's own program has indexed it recently."""
        if self.settings.get("indexed") is True and self.settings.get("project_id") == self.ids.get("project_id"):
            return True
        listed = _read_json(os.path.join(home, ".contextstream", "indexed-projects.json")).get("projects")
        return isinstance(listed, dict) and any(
            os.path.isabs(root) and is_within(self.root, root) and _is_recent(index) for root, index in listed.items()
        )


def _linked_folder(folder: str, home: str) -> str | None:
    """Finds the nearest folder with a link file, from `folder` up to the root of its repository.

    The home folder is skipped, because the file there holds the settings of ContextStream's own program.
    """
    return find_root(folder, home, lambda each: os.path.isfile(os.path.join(each, ".contextstream", "config.json")))


def _read_json(path: str) -> dict[str, object]:
    try:
        with open(path, "rb") as file:
            found = json.loads(file.read(_MAX_FILE_BYTES))
    except (OSError, ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def _is_recent(index: object) -> bool:
    from datetime import datetime

    try:
        indexed_at = datetime.fromisoformat(index["indexed_at"] if isinstance(index, dict) else "")
        return time.time() - indexed_at.timestamp() < _MAX_INDEX_AGE_SECONDS
    except (KeyError, TypeError, ValueError, OverflowError):
        return False


def _is_reachable(turn: Turn, project: _Project) -> bool:
    """Whether the service is reachable. Uses the cached answer if it is recent."""
    status_file = _status_file(turn, project)
    try:
        if abs(time.time() - os.path.getmtime(status_file)) < _STATUS_CACHE_SECONDS:
            with open(status_file, "rb") as file:
                return file.read(8) == _UP
    except OSError:
        pass
    return _fetch_notes(turn, project) is not None


def _fetch_notes(turn: Turn, project: _Project) -> str | None:
    """Returns the service's notes for the project, or None if it did not answer in time. Caches whether it did."""
    try:
        notes = _request_notes(turn, project)
    except Exception:
        notes = None
    status_file = _status_file(turn, project)
    try:
        os.makedirs(os.path.dirname(status_file), 0o700, exist_ok=True)
        with open(status_file, "wb") as file:
            file.write(_DOWN if notes is None else _UP)
    except OSError:
        pass  # Without the cache, the next hook asks the service again.
    return notes


def _status_file(turn: Turn, project: _Project) -> str:
    from ctxup.hooks.conversation import digest, hook_folder

    # Each conversation has its own file, so that one that begins during an outage does not trust an older "up".
    name = digest(f"{turn.server} {project.ids} {turn.details.conversation}")
    return os.path.join(hook_folder(turn.machine.cache_dir), f"{name}.service")


def _request_notes(turn: Turn, project: _Project) -> str | None:
    import threading
    from dataclasses import replace

    from ctxup.base.errors import CtxupError
    from ctxup.base.host import Host
    from ctxup.base.terminal_text import printable
    from ctxup.net.http import Http
    from ctxup.secrets.store import Credential, CredentialStore

    host = Host.current()
    host = replace(host, state_dir=host.path(turn.machine.state_dir), env=turn.machine.env)
    loaded: list[Credential | None] = []

    def load_credential() -> None:
        try:
            loaded.append(CredentialStore(host).load(turn.server))
        except CtxupError:
            loaded.append(None)

    # A keyring can hang, so the key is loaded in a thread, and that time counts towards the timeout.
    deadline = time.monotonic() + _REQUEST_TIMEOUT_SECONDS
    loader = threading.Thread(target=load_credential, daemon=True)
    loader.start()
    loader.join(_REQUEST_TIMEOUT_SECONDS)
    credential = loaded[0] if loaded else None
    if credential is None or not credential.api_url:
        return None

    # This stops httpx from importing its own command line, which would import rich and click.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    base = credential.api_url.rstrip("/").removesuffix("/api/v1")
    body = {"hook_type": "user_prompt_submit", **project.ids, "folder_path": project.root, "editor": turn.protocol.id}
    reply = Http(host).request(
        "POST",
        f"{base}/api/v1/context/hook",
        headers={"X-API-Key": credential.key},
        json=body,
        retry=False,
        timeout=max(deadline - time.monotonic(), 0.01),
    )
    data = reply.json()
    if not isinstance(data, dict) or data.get("success") is False:
        return None
    if isinstance(data.get("data"), dict):
        data = data["data"]
    notes = data.get("context")
    if not isinstance(notes, str):
        return ""
    return printable(notes.replace(credential.key, "").replace("\r\n", "\n").strip()[:MAX_CONTEXT_CHARACTERS])
