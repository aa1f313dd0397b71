"""Runs each entry as its editor would, and makes a real MCP handshake through it."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.base.launcher import PROGRAM, shell_line
from ctxup.base.terminal_text import plural
from ctxup.doctor import consent
from ctxup.doctor.checklist import CheckedEntry, Checklist
from ctxup.doctor.findings import Code, Diagnosis
from ctxup.doctor.probe import endpoint_for, run_helper
from ctxup.doctor.programs import ProgramFinder, as_started, from_desktop
from ctxup.doctor.secrets import has_credentials
from ctxup.doctor.variables import Expanded, expand
from ctxup.net.handshake import Endpoint, Handshake, RemoteEndpoint, handshake_all
from ctxup.secrets.store import how_to_sign_in
from ctxup.servers.builder import CONNECTORS_ADVICE
from ctxup.servers.copies import sends_nothing
from ctxup.servers.model import Remote, Server, Stdio, headers_or_env
from ctxup.servers.wrappers import started_by
from ctxup.state.context import Context

Answer = Handshake | CtxupError
Answers = dict[str, Answer]
"""The answers by what was run, so that nothing is run again for another project or after a repair."""

AT_ONCE = 4
_SECONDS = 30
_MANY = 40
# Masking a shorter value would only garble a message.
_SHORTEST_SECRET = 8
_CODES: dict[str, Code] = {
    "helper_failed": "helper_failed",
    "unauthorized": "key_rejected",
    "forbidden": "key_rejected",
    "no_command": "missing_command",
    "unreachable": "unreachable",
    "proxy": "unreachable",
    "tls": "unreachable",
}


class _Attempt(NamedTuple):
    server: Server
    host: Host
    folder: Path

    @property
    def identity(self) -> str:
        server = self.server
        if isinstance(server, Remote):
            return repr((server, self.host.env.get("PATH") if server.helper else ""))
        words = (word for word in (server.command, *server.args) if not os.path.isabs(word))
        uses_folder = any(os.path.exists(self.folder / word) for word in words)
        return repr((server, self.host.env.get("PATH"), uses_folder and self.folder))


def check_connections(
    found: Diagnosis,
    context: Context,
    checklist: Checklist,
    programs: ProgramFinder,
    answers: Answers,
    *,
    unusable: set[CheckedEntry],
    offline: bool,
) -> dict[CheckedEntry, Handshake]:
    attempts: dict[CheckedEntry, _Attempt] = {}
    for entry in checklist.entries:
        attempt = _prepare(found, context, checklist, programs, entry)
        if attempt and entry not in unusable:
            if offline and _needs_network(entry):
                found.skip("Not contacted, because of --offline.", entry.name, entry.where)
            else:
                attempts[entry] = attempt
    new = {attempt.identity: attempt for attempt in attempts.values() if attempt.identity not in answers}
    if new:
        with _progress(context, len(new)) as advance:
            answers |= zip(new, _run(context.host, list(new.values()), advance), strict=True)

    connected = {}
    for entry, attempt in attempts.items():
        answer = answers[attempt.identity]
        if isinstance(answer, Handshake):
            found.works(entry.name, [entry.editor.id], f"connected, {len(answer.tools)} tools")
            connected[entry] = answer
            if answer.refuses_initialize and entry.remote:
                found.note(
                    f"{entry.name} speaks only MCP 2026-07-28. An editor that is refused can reach it through "
                    "`ctxup bridge`: set it up with --auth bridge."
                )
        else:
            _report_failure(found, entry, answer)
    return connected


@contextmanager
def _progress(context: Context, count: int) -> Iterator[Callable[[], None]]:
    """A spinner for a few connections, and a bar for many."""
    steps = iter(context.track(range(count)) if count >= _MANY else ())

    def advance() -> None:
        next(steps, None)

    with nullcontext() if count >= _MANY else context.waiting(f"Trying {plural(count, 'connection')}"):
        advance()
        yield advance
    deque(steps, 0)  # Runs the bar to its end, which takes it off the screen.


def _needs_network(entry: CheckedEntry) -> bool:
    """A provider's stdio server, other than the built-in one, is a client of its service."""
    return entry.remote is not None or (entry.provider is not None and not entry.marked)


def _prepare(
    found: Diagnosis, context: Context, checklist: Checklist, programs: ProgramFinder, entry: CheckedEntry
) -> _Attempt | None:
    if entry.is_incomplete:
        return None
    if entry.switched_off:
        found.skip("Not run: it is switched off in the editor.", entry.name, entry.where)
        return None
    expanded = expand(context.host, entry, entry.server)
    if refusal := consent.refusal(context, checklist, entry, expanded):
        found.skip(refusal, entry.name, entry.where)
        return None
    server = expanded.server
    values = headers_or_env(server).values()
    given = (word for value in (*expanded.used.values(), *map(str, values)) for word in value.split()[-1:])
    found.secrets |= {word for word in given if len(word) >= _SHORTEST_SECRET and not os.path.isabs(word)}
    if not _variables_are_set(found, entry, expanded):
        return None
    if expanded.needs_editor or (isinstance(server, Remote) and server.transport == "sse"):
        reason = "needs a value that only its editor has" if expanded.needs_editor else "uses the older SSE transport"
        found.skip(f"Not run: it {reason}.", entry.name, entry.where)
        return None

    words, arguments = started_by(context.host, server)
    ours = arguments is not None
    # Somebody else's helper is a shell's text, of which only the shell can say what it starts.
    if (ours or isinstance(server, Stdio)) and not programs.check(
        words[0], entry.editor, entry.name, "configs", entry.where, ours=ours
    ):
        return None
    if arguments is None:
        host = programs.host if entry.project else as_started(programs.host, entry.editor)
        folder = entry.project or host.home
        return _Attempt(server, host, folder / server.cwd if isinstance(server, Stdio) else folder)
    if words[0] == PROGRAM:
        # By its full path and away from the project, so that no file of the project's can stand in for it.
        words = context.launcher.argv(*arguments)
    if isinstance(server, Stdio):
        server = server._replace(command=words[0], args=words[1:])
        if arguments[:1] == ("launch",):  # It starts another program, which needs its editor's PATH and folder.
            return _Attempt(server, as_started(programs.host, entry.editor), entry.project or context.host.home)
    elif entry.in_project_file:
        server = server._replace(helper=shell_line(context.host, words))
    return _Attempt(
        server, from_desktop(programs.host) if os.path.isabs(words[0]) else programs.host, context.host.home
    )


def _variables_are_set(found: Diagnosis, entry: CheckedEntry, expanded: Expanded) -> bool:
    for name in expanded.unset:
        message = f"The entry takes {name} from the environment, where it is not set."
        found.find("unset_variable", message, f"Set {name} where the editor starts.", entry.name, entry.where)
    for name in expanded.unknown_form:
        spelling = entry.config.dialect.variable.replace("NAME", name)
        fix = f"Write it as {spelling}." if spelling else "Set the server up with ctxup, which needs no variable."
        message = f"The editor does not fill in {name} as it is written there, and sends the text as it stands."
        found.find("unset_variable", message, fix, entry.name, entry.where)
    return not (expanded.unset or expanded.unknown_form)


def _run(host: Host, attempts: list[_Attempt], advance: Callable[[], None]) -> list[Answer]:
    def helper_of(attempt: _Attempt) -> str:
        return attempt.server.helper if isinstance(attempt.server, Remote) else ""

    def ask(attempt: _Attempt) -> dict[str, str] | CtxupError:
        try:
            return run_helper(attempt.host, Remote("", helper=helper_of(attempt)), attempt.folder)
        except CtxupError as error:
            return error

    def endpoint_of(attempt: _Attempt) -> Endpoint | CtxupError:
        if isinstance(attempt.server, Stdio):
            return endpoint_for(attempt.host, attempt.server, attempt.folder)
        more = helped.get(attempt.server.helper, {})
        headers = {name: str(value) for name, value in attempt.server.headers.items()}
        return more if isinstance(more, CtxupError) else RemoteEndpoint(attempt.server.url, headers | more)

    helpers = {helper_of(attempt): attempt for attempt in attempts if helper_of(attempt)}
    with ThreadPoolExecutor(AT_ONCE) as pool:
        helped = dict(zip(helpers, pool.map(ask, helpers.values()), strict=True))
    endpoints = list(map(endpoint_of, attempts))
    greeted = iter(
        handshake_all(
            host, [each for each in endpoints if not isinstance(each, CtxupError)], timeout=_SECONDS, on_done=advance
        )
    )
    return [each if isinstance(each, CtxupError) else next(greeted) for each in endpoints]


def _is_bridge_without_credentials(entry: CheckedEntry) -> bool:
    server, remote = entry.server, entry.remote
    return isinstance(server, Stdio) and "--no-key" in server.args and remote is not None and sends_nothing(remote)


def _report_failure(found: Diagnosis, entry: CheckedEntry, error: CtxupError) -> None:
    name = entry.name
    if error.code == "unauthorized" and _is_bridge_without_credentials(entry):
        message = "The server wants a sign-in. The entry has no key, and `ctxup bridge` cannot sign in with OAuth."
        fix = f"If the server uses OAuth, run `ctxup remove {name} --editors {entry.editor.id}`. {CONNECTORS_ADVICE}"
        found.find("missing_key", message, f"{fix} If it takes a key: {how_to_sign_in(name)}", name, entry.where)
        return
    if error.code == "unauthorized" and not has_credentials(entry):
        if entry.config.dialect.oauth:
            found.works(name, [entry.editor.id], "reachable; the editor signs in by itself")
        else:
            message = "The server wants a sign-in. The entry has no key, and this editor cannot sign in by itself."
            found.find("missing_key", message, how_to_sign_in(name), name, entry.where)
        return
    code = _CODES.get(error.code, "unreachable" if error.code == "timeout" and entry.remote else "server_failed")
    fix = error.fix or "Run its command in a terminal to see more, and correct the entry."
    if error.code == "unauthorized":
        fix = f"The key may have expired. {how_to_sign_in(name)}"
    elif entry.remote and code != "helper_failed":
        fix = error.fix or "Check the entry's URL, and that the server is running."
    found.find(code, error.cause, fix, name, entry.where)
