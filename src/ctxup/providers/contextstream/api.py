"""ContextStream's account, workspaces and projects."""

import re
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from ctxup.base.errors import CtxupError
from ctxup.base.frozen import frozen
from ctxup.base.host import Host
from ctxup.base.terminal_text import one_line
from ctxup.net.faults import NetworkError, bad_reply
from ctxup.net.settings import retry_pauses
from ctxup.providers.contextstream.rest import Fields, Rest, text_in

_TEAM_PLANS = re.compile("team|enterprise|business", re.IGNORECASE)


@frozen
class User:
    email: str
    name: str


@frozen
class Team:
    name: str
    """Empty if the service does not say."""
    selected: bool
    """Whether the account now acts as the team, rather than as the person."""


@frozen
class Workspace:
    id: str
    name: str


@frozen
class Project:
    id: str
    name: str


class ContextStreamApi:
    def __init__(self, host: Host, api_url: str, key: str = "") -> None:
        self._host = host
        self._rest = Rest(host, api_url, {"X-API-Key": key} if key else {})

    def me(self) -> User:
        fields = self._rest.call("GET", "/auth/me")
        return User(one_line(self._rest.required(fields, "email")), one_line(text_in(fields, "name")))

    def team(self) -> Team | None:
        """The account's team. Raises, without a retry, only for a temporary fault. Any other answer means no team."""
        try:
            try:
                return _team_in(self._rest.call("GET", "/account/context", retry=False))
            except NetworkError as error:
                if error.status not in (404, 501):
                    raise
            me = self._rest.call("GET", "/auth/me", retry=False)
            if isinstance(me, dict) and isinstance(me.get("account_context"), dict):
                return _team_in(me["account_context"])
            plan = _plan_in(me) or _plan_in(self._rest.call("GET", "/credits/balance", retry=False))
        except CtxupError as error:
            if isinstance(error, NetworkError) and (error.temporary or error.may_have_run):
                raise
            return None
        return Team("", selected=False) if _TEAM_PLANS.search(plan) else None

    def select_account(self, mode: str) -> None:
        """Act as the "team" or as the "personal" account from now on."""
        try:
            self._rest.call("PUT", "/account/context", {"selection": mode})
        except NetworkError as error:
            if error.status not in (404, 405, 501):
                raise
            raise CtxupError(
                "This ContextStream server cannot switch between a team and a personal account.",
                "Leave out --account-mode.",
                code="unsupported",
            ) from error

    def workspaces(self) -> list[Workspace]:
        return [Workspace(*self._identity(item)) for item in self._rest.every_item("/workspaces")]

    def projects(self, workspace_id: str) -> list[Project]:
        return [Project(*self._identity(item)) for item in self._projects_in(workspace_id)]

    def is_indexed(self, project_id: str) -> bool:
        """Whether the project's code can be searched. False if the service does not say."""
        try:
            status = self._rest.call("GET", f"/projects/{project_id}/index/status", retry=False)
        except CtxupError:
            return False
        fields = status if isinstance(status, dict) else {}
        counts = (fields.get(name) for name in ("indexed_files", "indexed_file_count", "committed_generation"))
        states = {text_in(fields, name).lower() for name in ("project_index_state", "status")}
        return (
            fields.get("indexed") is True
            or any(isinstance(count, int) and count > 0 for count in counts)
            or not states.isdisjoint(("ready", "completed", "complete", "indexed"))
        )

    def create_workspace(self, name: str) -> Workspace:
        made = self._create("/workspaces", {"name": name}, lambda: self._rest.every_item("/workspaces"))
        return Workspace(*self._identity(made))

    def create_project(self, workspace_id: str, name: str, repository_url: str | None = None) -> Project:
        body = {"name": name, "workspace_id": workspace_id}
        if address := public_repository_url(repository_url or ""):
            body["repository_url"] = address
        return Project(*self._identity(self._create("/projects", body, lambda: self._projects_in(workspace_id))))

    def _projects_in(self, workspace_id: str) -> list[Fields]:
        items = self._rest.every_item("/projects", workspace_id=workspace_id)
        return [item for item in items if text_in(item, "workspace_id").lower() in ("", workspace_id.lower())]

    def _create(self, path: str, body: Fields, listing: Callable[[], list[Fields]]) -> Any:
        """A request that failed may have done its work, so look for the result before sending another."""
        known = {item["id"] for item in listing()}
        pauses = iter(retry_pauses(self._host))
        while True:
            try:
                return self._rest.call("POST", path, body, repeatable=False)
            except NetworkError as error:
                if not error.may_have_run:
                    raise
                pause = error.pause_before_retry(pauses, repeatable=True)
                time.sleep(pause or 0)
                for item in listing():
                    if item["id"] not in known and text_in(item, "name").strip() == body["name"].strip():
                        return item
                # After a timeout, ours or a gateway's, the server may still be at work.
                if pause is None or error.status == 504:
                    raise

    def _identity(self, item: Any) -> tuple[str, str]:
        # Ids go into headers, rules and config files.
        identifier = self._rest.required(item, "id")
        if not re.fullmatch(r"[\w.:-]{1,128}", identifier, re.ASCII):
            raise bad_reply(self._rest.base, f"answered with the invalid id '{self._rest.shown(identifier)}'")
        return identifier, one_line(text_in(item, "name")) or identifier


def _team_in(context: Any) -> Team | None:
    if not isinstance(context, dict):
        return None
    if context.get("has_team_membership") is not True and context.get("account_type") not in ("team", "dual"):
        return None
    return Team(one_line(text_in(context, "team_name")), selected=context.get("selected_context") == "team")


def _plan_in(fields: Any) -> str:
    return text_in(fields, "plan_name") or text_in(isinstance(fields, dict) and fields.get("plan"), "name")


def public_repository_url(remote: str) -> str | None:
    """A git remote as `https://host/path`, without any credentials. None for a local path."""
    remote = remote.strip()
    if "://" not in remote:
        scp_like = re.fullmatch(r"(?:[^/]*@)?([\w.-]{2,}):([^\\:@]+)", remote)
        remote = f"ssh://{scp_like[1]}/{scp_like[2].lstrip('/')}" if scp_like else ""
    try:
        parts = urlsplit(remote)
        port = f":{parts.port}" if parts.port and parts.scheme.startswith("http") else ""
    except ValueError:
        return None
    # An @ further on is the end of a password that holds a slash, a ? or a #.
    if parts.scheme == "file" or not parts.hostname or "@" in parts.path + parts.query + parts.fragment:
        return None
    name = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    return f"https://{name}{port}{parts.path}"
