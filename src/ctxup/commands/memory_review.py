"""`memory review`: gives the review what lies outside the memory, which is the user's rule files and conversations.

Setup loads this module, so the memory itself is imported only when it is needed.
"""

import os
import time
from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.base.known_projects import keeps_conversations
from ctxup.base.launcher import shell_line
from ctxup.base.terminal_text import one_line, plural
from ctxup.editors.registry import EDITORS
from ctxup.providers.loaded import BUILT_IN
from ctxup.providers.registry import PROVIDERS

if TYPE_CHECKING:
    from ctxup.commands.execute import Report
    from ctxup.memory.library import Library, Review, ReviewFinding
    from ctxup.memory.model.command_trigger import Commands
    from ctxup.providers.capabilities import Track

_MAX_PROMPTS = 5000
_MAX_COMMANDS = 20_000
_EXAMPLES = 3


class Pauses(NamedTuple):
    """What some triggers would have done to the commands of past conversations."""

    matching: int
    total: int
    examples: list[str]


class Past:
    """This repository's recent prompts and commands. Both are empty while conversations are off."""

    def __init__(self) -> None:
        self.is_known = False
        self.prompts: list[tuple[str, str]] = []
        """Each with its editor and date."""
        self.commands: list[str] = []
        self._parsed: dict[str, Commands] = {}

    def pauses(self, triggers: Sequence[str]) -> Pauses | None:
        from ctxup.memory.model.command_trigger import Commands, CommandTrigger

        if not (self.is_known and triggers):
            return None
        own = [CommandTrigger(each) for each in triggers]
        programs = {each.program for each in own}
        matching = []
        for line in (line for line in self.commands if any(program in line for program in programs)):
            commands = self._parsed.get(line) or self._parsed.setdefault(line, Commands(line))
            if any(each.matches(commands) for each in own):
                matching.append(line)
        examples = dict.fromkeys(one_line(line, 120) for line in matching)
        return Pauses(len(matching), len(self.commands), list(examples)[:_EXAMPLES])


def read_past(library: "Library", track: "Track") -> Past:
    from ctxup.base.project_root import find_root

    past, primary = Past(), library.primary
    host = primary.host
    folder = primary.root if primary.scope == "project" else find_root(host.cwd, host.home)
    if not (folder and keeps_conversations(str(host.state_dir))):
        return past
    from ctxup.conversations.history import open_history
    from ctxup.conversations.model import COMMAND, PROMPT

    try:
        with open_history(host, folder) as history:
            if not library.dry_run:
                history.update(track)
            for conversation, entry in islice(history.all_entries(PROMPT), _MAX_PROMPTS):
                day = time.strftime("%Y-%m-%d", time.localtime(entry.time or conversation.updated))
                past.prompts.append((entry.text, f"{conversation.editor_name}, {day}"))
            past.commands = [entry.text for _, entry in islice(history.all_entries(COMMAND), _MAX_COMMANDS)]
        past.is_known = True
    except CtxupError as error:
        library.warnings.append(f"Past conversations were not read. {error}")
    return past


def open_review(library: "Library") -> "Review":
    return library.review(_user_rules(library.primary.host), [provider.markers for provider in PROVIDERS.values()])


def _user_rules(host: Host) -> list[Path]:
    """Returns each editor's user-level rule files. Where ctxup's is one of many in a folder, it is the folder."""
    paths = [rules.path for editor in EDITORS.values() for rules in editor.rules(host, None, BUILT_IN.server)]
    paths += [folder for path in paths if path.name == "CLAUDE.md" if (folder := path.parent / "rules")]
    return list(dict.fromkeys(path.parent if path.name.startswith(BUILT_IN.server) else path for path in paths))


def rules_to_offer(host: Host, project: Path | None, *, dry_run: bool) -> "tuple[Library, Review, list[ReviewFinding]]":
    """Returns the bans in a project's and the user's rule files that no lesson pauses yet."""
    from ctxup.commands.memory_runs import journaled_author
    from ctxup.memory.library import open_memory

    folders = [os.path.realpath(project)] if project else []
    library = open_memory(host, folders, quick=True, dry_run=dry_run, author=journaled_author(host, "memory review"))
    review = open_review(library)
    return library, review, review.findings(["rule"])


def mention_rules_to_pause(host: Host, report: "Report", projects: Collection[Path]) -> None:
    """Says how many bans could pause their command. Of many projects, none is read: that would slow their setup."""
    project = next(iter(projects)) if len(projects) == 1 else None
    try:
        findings = rules_to_offer(host, project, dry_run=True)[2]
    except CtxupError:
        return  # Setup reports a memory that cannot be used.
    if not findings:
        return
    where = ("--personal",) if project is None else () if host.cwd == project else ("--project-path", str(project))
    command = shell_line(host, ("ctxup", "memory", "review", *where))
    files = list(dict.fromkeys(each.source.rpartition(":")[0] for each in findings))
    named = one_line(" and ".join(files) if len(files) < 3 else f"{files[0]} and {len(files) - 1} other files")
    report.notes.append(
        f"Found {plural(len(findings), 'rule')} against a command in {named}, such as "
        f"`{one_line(findings[0].commands[0], 60)}`. To pause those before they run: `{command}`."
    )
    report.reviewable.append(project)
