"""After a setup: reads each entry back, and makes a real MCP handshake through it."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.base.launcher import PROGRAM
from ctxup.doctor.findings import Verified
from ctxup.doctor.probe import endpoint_for
from ctxup.editors.registry import EDITORS
from ctxup.engine.changes import Plan
from ctxup.engine.goal import Owner
from ctxup.engine.reading import read_slot
from ctxup.net.handshake import Endpoint, Handshake, handshake_all
from ctxup.parts.base import ENTRY_PART
from ctxup.parts.proposal import Messages, Problem
from ctxup.providers.base import Provider
from ctxup.servers.inventory import read_entry
from ctxup.servers.model import Remote, Server, Stdio
from ctxup.servers.wrappers import is_ours, remote_of
from ctxup.state.choices import scope_from_key
from ctxup.state.context import Context
from ctxup.state.editor_files import config_files


class _Written(NamedTuple):
    server: Server
    folder: Path
    editors: list[str]

    @property
    def editor_names(self) -> str:
        return ", ".join(EDITORS[each].name for each in self.editors)


def verify(
    context: Context, plan: Plan, provider: Provider, not_loaded: Collection[Owner], *, offline: bool
) -> tuple[list[Verified], Messages]:
    """Says which entries reach a server that answers. It starts no editor, and leaves out those in `not_loaded`."""
    messages = Messages()
    host = _with_launcher_on_path(context, plan, messages)
    messages.steps += _hidden_entries(context, plan, provider.server)
    lacks_key = provider.needs_account and context.store.describe(provider.server) is None

    attempts: list[tuple[_Written, Endpoint]] = []
    for written in _written_entries(context, plan, provider.server, not_loaded, messages):
        server = written.server
        cannot_run = offline if remote_of(server) else not is_ours(host, server)
        if cannot_run or (lacks_key and _asks_ctxup_for_key(server)):
            messages.notes.append(f"Not verified: {written.editor_names}. `ctxup doctor` can do that later.")
            continue
        try:
            attempts.append((written, endpoint_for(host, server, written.folder)))
        except CtxupError as error:
            if error.code == "unset_variable":
                messages.notes.append(f"Not verified: {written.editor_names}. {error.cause}")
            else:
                messages.problems.append(_problem(written, error))

    verified = []
    answers = handshake_all(host, [endpoint for _, endpoint in attempts], timeout=30)
    for (written, _), answer in zip(attempts, answers, strict=True):
        editors, server = tuple(written.editors), written.server
        editor_signs_in = provider.key_style.oauth and isinstance(server, Remote) and not is_ours(host, server)
        if isinstance(answer, Handshake):
            verified.append(Verified(provider.server, editors, f"connected, {len(answer.tools)} tools"))
        elif answer.code == "unauthorized" and editor_signs_in:
            verified.append(Verified(provider.server, editors, "reachable, and waiting for your sign-in"))
        else:
            messages.problems.append(_problem(written, answer))
    return verified, messages


def _written_entries(
    context: Context, plan: Plan, name: str, not_loaded: Collection[Owner], messages: Messages
) -> list[_Written]:
    """Each distinct entry once, with the editors that have it."""
    distinct: dict[str, _Written] = {}
    for change in plan.changes:
        for owner, action, _ in change.outcomes:
            if (
                (owner.part, owner.server) != (ENTRY_PART, name)
                or action in ("kept", "failed", "removed")
                or owner in not_loaded
            ):
                continue
            editor, project = EDITORS[owner.editor], scope_from_key(owner.project)
            for config in config_files(context, editor, name, project):
                if config.path != change.path or not (server := read_entry(config, name)):
                    continue
                if config.dialect.is_switched_off(read_slot(config.path, config.dialect.slot(name))):
                    file = context.host.pretty(config.path)
                    messages.steps.append(f"{editor.name}: {name} is switched off in {file}. Switch it on to use it.")
                    continue
                written = distinct.setdefault(repr(server), _Written(server, project or context.host.home, []))
                if editor.id not in written.editors:
                    written.editors.append(editor.id)
    return list(distinct.values())


def _hidden_entries(context: Context, plan: Plan, server: str) -> list[str]:
    owners = {each.owner for change in plan.changes for each in change.outcomes if each.owner.server == server}
    projects = {Path(owner.project) for owner in owners if owner.project}
    return [
        f"{editor.name}: your own {server} entry for {context.host.pretty(project)}, in "
        f"{context.host.pretty(config.path)}, hides this one there. `ctxup doctor` says how to remove it."
        for editor in EDITORS.values()
        if projects and any(owner.editor == editor.id for owner in owners)
        for project, config in editor.private_configs(context.host, server).items()
        if project in projects and not is_ours(context.host, read_entry(config, server))
    ]


def _asks_ctxup_for_key(server: Server) -> bool:
    return "--no-key" not in server.args if isinstance(server, Stdio) else bool(server.helper)


def _with_launcher_on_path(context: Context, plan: Plan, messages: Messages) -> Host:
    """Project entries name bare `ctxup`. That must find this one, and not a file that came with the repository."""
    host, folder = context.host, os.path.dirname(context.launcher.command[0])
    owners = (outcome.owner for change in plan.changes for outcome in change.outcomes)
    if any(owner.project and owner.part == ENTRY_PART for owner in owners) and host.which(PROGRAM) is None:
        messages.steps.append(f"Put {folder} on your PATH: this project's files start `ctxup` by name.")
    return replace(host, env={**host.env, "PATH": os.pathsep.join((folder, host.env.get("PATH", "")))})


def _problem(written: _Written, error: CtxupError) -> Problem:
    cause = f"The entry for {written.editor_names} is written, but does not connect. {error.cause}"
    fix = "Run setup again with the server's key on --api-key-stdin." if error.code == "unauthorized" else error.fix
    return Problem(CtxupError(cause, fix or "Run `ctxup doctor`.", code=error.code))
