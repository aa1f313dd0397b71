"""`doctor --ask-editors`: runs each installed editor's own listing command, and reports what it says."""

import os
import re
import signal
import subprocess
import sys
from collections import defaultdict
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from ctxup.base.host import Host
from ctxup.base.terminal_text import one_line
from ctxup.doctor.checklist import CheckedEntry, Checklist
from ctxup.doctor.connections import AT_ONCE
from ctxup.doctor.findings import Diagnosis, Where
from ctxup.doctor.hiding import by_strength
from ctxup.doctor.trust import report_pending_entry
from ctxup.editors.base import Editor, ListCommand
from ctxup.secrets.recognition import mask
from ctxup.state.context import Context

SECONDS = 90
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[a-zA-Z]")


class _Question(NamedTuple):
    editor: Editor
    listing: ListCommand
    program: Path
    project: Path | None


class _Answer(NamedTuple):
    text: str
    failure: str = ""
    """Completes a sentence that begins with the command."""


def ask_editors(
    found: Diagnosis,
    context: Context,
    checklist: Checklist,
    host: Host,
    blocked: Collection[tuple[CheckedEntry, Path | None]],
) -> None:
    """`host` must have no folder of a project on its PATH. Entries in `blocked` have been reported already."""
    questions: dict[_Question, list[CheckedEntry]] = defaultdict(list)
    for (_, _, project), (entry, *_) in by_strength(checklist).items():
        editor, listing = entry.editor, entry.editor.listing
        if (
            entry.switched_off
            or (entry, project) in blocked
            or project not in _scopes_to_ask(context, checklist, editor)
        ):
            continue
        if listing is None:
            found.skip("Not asked: the editor has no command that lists its servers.", "", Where(editor.id))
        elif program := host.which(listing.command[0]):
            questions[_Question(editor, listing, program, project)].append(entry)
        else:
            found.skip(f"Not asked: `{listing.command[0]}` is not on PATH.", "", Where(editor.id))

    with context.waiting("Asking the editors"), ThreadPoolExecutor(AT_ONCE) as pool:
        answers = list(pool.map(lambda question: _ask(host, question), questions))
    for (question, entries), answer in zip(questions.items(), answers, strict=True):
        for entry in entries:
            _report(found, question, entry, answer)


def _scopes_to_ask(context: Context, checklist: Checklist, editor: Editor) -> list[Path | None]:
    """The projects if there are any, since user-level entries load there too, and else the home folder."""
    # An editor without a trust step would start whatever a stranger's repository names.
    safe = [each for each in checklist.scopes if each and (editor.trust_step or each in context.projects)]
    return [*safe] or [None]


def _ask(host: Host, question: _Question) -> _Answer:
    # A file, because a server that outlives the editor would hold a pipe open.
    with TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                [question.program, *question.listing.command[1:]],
                cwd=question.project or host.home,
                env={**host.env, "NO_COLOR": "1"},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except OSError as error:
            return _Answer("", f"cannot be started: {error.strerror}.")
        try:
            failure = f"exited with code {code}." if (code := process.wait(SECONDS)) else ""
        except subprocess.TimeoutExpired:
            failure = f"gave no answer in {SECONDS} seconds."
        finally:
            _end(process)
        output.seek(0)
        return _Answer(_COLOURS.sub("", output.read().decode(errors="replace")), failure)


def _end(process: "subprocess.Popen[bytes]") -> None:
    """Ends the command, and on POSIX the servers that it started."""
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _report(found: Diagnosis, question: _Question, entry: CheckedEntry, answer: _Answer) -> None:
    editor, listing, _, project = question
    command, where = f"`{' '.join(listing.command)}`", Where(editor.id, project, entry.config.path)
    match = re.search(rf"(?m)^[^\w\n]*{re.escape(entry.name)}(?=[: ]|$)(.*)", answer.text)
    # What comes before the dash is the entry's command or URL, which may hold a secret or look like a status.
    status = match[1].partition(" - ")[2] or match[1] if match else ""
    said = one_line(mask(status).strip(":- "), 200)
    if match is None:
        last_line = one_line(mask(answer.text.strip().rpartition("\n")[2]), 200)
        problem = f"{answer.failure} It last said: {last_line or 'nothing'}" if answer.failure else "does not list it."
        if not answer.failure and entry.in_project_file and editor.trust_step:
            report_pending_entry(found, entry)  # Several editors leave a project's file unread until then.
        else:
            found.find("editor_not_connected", f"{command} {problem}", f"Run {command} to see more.", entry.name, where)
    elif not listing.connected:
        found.works(entry.name, [editor.id], f"{command} lists it, but does not try to connect")
    elif listing.waiting and re.search(listing.waiting, status):
        if entry.in_project_file and editor.trust_step:
            report_pending_entry(found, entry)
        else:
            found.unseen_approvals[f"{command} says of {entry.name}: {said}. Trust the folder or sign in there."] = None
    elif re.search(listing.connected, status):
        found.works(entry.name, [editor.id], f"{command} says that the editor connected")
    else:
        found.find("editor_not_connected", f"{command} says: {said}", f"Run {command} to see more.", entry.name, where)
