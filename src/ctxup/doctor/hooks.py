"""Runs each hook as its editor would, and looks for hooks that run twice."""

import os
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ctxup.base.host import Host
from ctxup.base.terminal_text import one_line, plural
from ctxup.doctor.checklist import Checklist
from ctxup.doctor.connections import AT_ONCE
from ctxup.doctor.findings import Diagnosis, Where
from ctxup.doctor.probe import bare_environment
from ctxup.doctor.programs import ProgramFinder, from_desktop, shell_folders, with_path
from ctxup.doctor.repair import Repairs
from ctxup.doctor.trust import check_hook_trust
from ctxup.editors.base import Editor
from ctxup.editors.hook_locations import InstalledHook, hook_locations, installed_hooks
from ctxup.editors.registry import EDITORS
from ctxup.hooks.turn import provider_hooks
from ctxup.intent.request import Request
from ctxup.intent.selection import requested_providers
from ctxup.parts.hooks import vendor_has_hook
from ctxup.providers.base import Provider
from ctxup.providers.registry import PROVIDERS
from ctxup.state.context import Context
from ctxup.state.editor_files import profiles_of

_TIMEOUT_SECONDS = 20
_NOT_AS_WRITTEN = "Not run: a project's file has a hook that is not exactly what ctxup writes."


class _Hook(NamedTuple):
    provider: Provider
    editor: Editor
    project: Path | None
    profile: Host
    hook: InstalledHook

    @property
    def server(self) -> str:
        return self.provider.server

    @property
    def where(self) -> Where:
        return Where(self.editor.id, self.project, self.hook.path)


def check_hooks(
    found: Diagnosis,
    context: Context,
    request: Request,
    checklist: Checklist,
    programs: ProgramFinder,
    repairs: Repairs,
) -> None:
    runnable = []
    in_use, strays = _installed(context, request, checklist)
    _report_strays(found, programs.host, strays)
    for each in in_use:
        provider, editor, project, profile, hook = each
        server = provider.server
        if hook.copies > 1 or _vendor_runs_too(each):
            message = "The editor runs more than one hook for this server on the same event."
            repairable = repairs.can_repair(server, "hooks", each.where)
            found.find("doubled_hooks", message, "Keep only one of them.", server, each.where, repairable=repairable)
        found.note(*editor.hook_notes(profile, project))
        check_hook_trust(found, profile, editor, server, hook, each.where)
        if project and not hook.as_written:
            found.skip(_NOT_AS_WRITTEN, server, each.where)
        # The command hides a missing ctxup, so that no editor is ever blocked. Running it would not show that.
        elif hook.as_written and not programs.check(hook.program, editor, server, "hooks", each.where, ours=True):
            continue
        elif request.offline and provider_hooks(provider.id).uses_network:
            found.skip("Hooks not run, because of --offline.", server, each.where)
        else:
            runnable.append(each)

    distinct = {each.hook.command: each for each in runnable}
    if not distinct:
        return
    with (
        context.waiting(f"Running {plural(len(distinct), 'hook')}"),
        TemporaryDirectory(prefix="ctxup-doctor-", ignore_cleanup_errors=True) as cache,
        ThreadPoolExecutor(AT_ONCE) as pool,
    ):
        # These variables make a hook print its errors, and keep its log out of the real cache.
        variables = {"CTXUP_HOOKS": "debug", "XDG_CACHE_HOME": cache}
        results = pool.map(partial(_run_hook, context, programs.host, variables), distinct.values())
        failures = dict(zip(distinct, results, strict=True))
    for each in runnable:
        if failure := failures[each.hook.command]:
            repairable = repairs.can_repair(each.server, "hooks", each.where)
            fix = "Run the hook's command in a terminal to see more. `ctxup uninstall --only hooks` removes it."
            found.find("hook_failed", f"A hook {failure}", fix, each.server, each.where, repairable=repairable)
    failed = {(each.server, each.editor.id) for each in runnable if failures[each.hook.command]}
    for each in runnable:
        if (each.server, each.editor.id) not in failed:
            found.works(each.server, [each.editor.id], "hooks ran")


def _installed(context: Context, request: Request, checklist: Checklist) -> tuple[list[_Hook], list[_Hook]]:
    """Returns the hooks of servers that are set up, and the strays: user-level hooks in an editor with no entry."""
    set_up = {(owner.server, owner.editor) for owner in context.receipt.owners}
    set_up |= {(entry.name, entry.editor.id) for entry in (*checklist.entries, *checklist.user_level)}
    in_use: list[_Hook] = []
    others: list[_Hook] = []
    for provider in requested_providers(request):
        for editor in (EDITORS[each] for each in request.editors or EDITORS):
            is_set_up = (provider.server, editor.id) in set_up
            for scope in (each for each in checklist.scopes if is_set_up or each is None):
                (in_use if is_set_up else others).extend(_hooks_at(context, provider, editor, scope))
    # One hook can serve several editors or providers, and it is a stray only if it serves none.
    served = (
        each
        for provider in PROVIDERS.values()
        for name, editor in set_up
        if others and name == provider.server and editor in EDITORS
        for each in _hooks_at(context, provider, EDITORS[editor], None)
    )
    seen = {(each.hook.path, each.hook.command) for each in served}
    strays = {(each.hook.path, each.hook.command): each for each in reversed(others) if each.hook.as_written}
    return in_use, [each for key, each in strays.items() if key not in seen]


def _hooks_at(context: Context, provider: Provider, editor: Editor, scope: Path | None) -> Iterator[_Hook]:
    for profile in profiles_of(context, editor, provider.server, scope):
        is_duplicate = partial(provider.vendor_program.is_hook, profile)
        for hook in installed_hooks(profile, editor, scope, provider=provider.id, is_duplicate=is_duplicate):
            yield _Hook(provider, editor, scope, profile, hook)


def _report_strays(found: Diagnosis, host: Host, strays: list[_Hook]) -> None:
    """Strays come with dotfiles from another machine. `--fix` leaves them, since it would have to guess the setup."""
    for each in strays:
        flags = f"--provider {each.provider.id} --editors {each.editor.id}"
        fix = f"Run `ctxup setup {flags}`, or remove the hooks with `ctxup uninstall {flags}`."
        if host.which(each.hook.program):
            found.find("missing", "The editor has ctxup's hooks, but no entry.", fix, each.server, each.where)
        else:
            message = (
                f"The hooks name {one_line(each.hook.program)}, which does not exist, and the editor has no entry."
            )
            found.find("missing_command", message, fix, each.server, each.where)


def _vendor_runs_too(each: _Hook) -> bool:
    """Whether the vendor's user-level hook runs beside a project's hook of ours.

    Two of ours, at user level and in a project, are not a problem: they agree on which of them answers.
    """
    provider = each.provider
    if each.project is None or not each.hook.as_written:
        return False
    locations = hook_locations(each.profile, each.editor, each.project, provider.id)
    same_event = (location for location in locations if location.name == each.hook.event)
    return any(vendor_has_hook(each.profile, provider, each.editor, location) for location in same_event)


def _program_path(host: Host, program: str) -> str:
    found = host.which(program)
    if not found and program == "sh" and host.system == "windows" and (git := host.which("git")):
        # Git for Windows puts only its cmd folder on PATH, and keeps its shell beside that.
        found = git.parent.parent / "bin" / "sh.exe"
    return str(found or program)


def _run_hook(context: Context, host: Host, variables: dict[str, str], each: _Hook) -> str | None:
    """Runs a hook on its sample payload. Returns None if it works, or else the end of the sentence "A hook ..."."""
    hook = each.hook
    # A project's hook names bare `ctxup`, which must be this one.
    with_ctxup_first = with_path(host, [os.path.dirname(context.launcher.command[0]), *shell_folders(host, [])])
    try:
        done = subprocess.run(
            [_program_path(host, hook.argv[0]), *hook.argv[1:]],
            input=hook.sample_payload,
            cwd=host.home,
            env=bare_environment(with_ctxup_first if each.project else from_desktop(host)) | variables,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"gave no answer in {_TIMEOUT_SECONDS} seconds."
    except (OSError, ValueError) as error:
        return f"cannot be started: {getattr(error, 'strerror', None) or error}."
    said = one_line(done.stderr.decode(errors="replace").strip().rpartition("\n")[2], 400)
    if done.returncode:
        return f"exited with code {done.returncode}." + (f" It last said: {said}" if said else "")
    # Our command line exits 0 even if ctxup fails, so stderr is the only sign of that.
    return f"failed, which the editor does not show. It last said: {said}" if said and hook.as_written else None
