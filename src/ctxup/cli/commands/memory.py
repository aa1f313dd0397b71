"""The `memory` commands that only read: show, search, log and check."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ctxup.base.errors import UsageError
from ctxup.base.frozen import frozen
from ctxup.base.terminal_text import one_line, plural
from ctxup.cli.session import Line, Session

if TYPE_CHECKING:
    from ctxup.memory.library import Library, Store
    from ctxup.memory.model.summary import Summary
    from ctxup.memory.model.topic import Topic

ProjectPath = Annotated[
    str | None, Option(metavar="DIR", help="The project. Default: the one that holds the current folder.")
]
TopicName = Annotated[str, Argument(help="The topic's name.")]


@frozen
class MemoryFlags:
    project_path: ProjectPath = None
    personal: Annotated[bool, Option("--personal", help="Use your own memory, which every project sees.")] = False
    workspace: Annotated[bool, Option("--workspace", help="Use the memory in a folder above the repository.")] = False

    def as_arguments(self) -> list[str]:
        scope = ["--personal"] if self.personal else ["--workspace"] if self.workspace else []
        return scope + (["--project-path", self.project_path] if self.project_path else [])

    def open(
        self, session: Session, *, with_personal: bool = False, dry_run: bool = False, command: str = "memory"
    ) -> "Library":
        """`command` names the run in `ctxup history`, if it changes anything."""
        from ctxup.commands.memory import open_library

        return open_library(
            session.host,
            self.project_path,
            personal=self.personal,
            workspace=self.workspace,
            with_personal=with_personal,
            dry_run=dry_run,
            command=command,
        )


def show(
    session: Session,
    topic: TopicName,
    where: MemoryFlags,
    previous: Annotated[int, Option(min=0, metavar="N", help="Show it as it was N versions ago.")] = 0,
) -> int:
    """Print one topic.

    \b
    Examples:
      ctxup memory show api-contracts
      ctxup memory show api-contracts --previous 1
    """
    library, name = where.open(session, with_personal=True), topic.strip()
    name = name.removesuffix(".md") if previous else name
    store = library.store_with_history(name) if previous else library.store_of(name)
    loaded = library.read_previous(store, name, previous) if previous else library.read(store, name)
    if store is not library.primary and not session.wants_json:
        session.warn((f"From {store.title}: {library.display_path(store, loaded.topic.name)}", "dim"))
    session.say(loaded.text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n"))
    listed = _fields(library, store, loaded.topic, "; ".join(loaded.topic.problems))
    return finish(session, library, topic={**listed, "content": loaded.text})


def search(
    session: Session,
    words: Annotated[list[str], Argument(help="What to look for, in any language.")],
    where: MemoryFlags,
    limit: Annotated[int, Option(min=1, max=10_000, help="How many matches at most.")] = 10,
) -> int:
    """Search the topics and lessons of every store.

    \b
    Example:
      ctxup memory search token refresh
    """
    query = " ".join(words)
    if not query.strip():
        raise UsageError("There is nothing to search for.", "Give a word or two.")
    library = where.open(session, with_personal=True)
    results = []
    for store, summary, snippet in library.search(query, limit):
        session.say(*_line(library, store, summary))
        if snippet and not store.withholds(summary, snippet):
            session.say("    ", (snippet, "dim"))
        results.append({**described(library, store, summary), "snippet": snippet})
    if not results:
        session.say("No topic matches.")
    return finish(session, library, results=results)


def log(
    session: Session,
    where: MemoryFlags,
    topic: Annotated[str, Argument(help="Only this topic.", show_default=False)] = "",
    limit: Annotated[int, Option(min=1, help="How many changes at most.")] = 50,
    since: Annotated[str, Option(metavar="WHEN", help="A date, or a span such as 3d.", show_default=False)] = "",
) -> int:
    """Show what was added, changed, retired or removed, when, by whom and in which editor.

    \b
    Examples:
      ctxup memory log
      ctxup memory log api-contracts --since 2w
    """
    from ctxup.commands.memory import parse_since

    start = parse_since(since) if since else 0
    library, name = where.open(session), topic.strip().removesuffix(".md")
    found = library.log(name, limit, start)
    for store, change in found:
        who = f"{one_line(change.author or '')} in {change.commit[:7]}" if change.commit else "not committed"
        who += f", from {one_line(change.editor)}" if change.editor else ""
        named = (one_line(change.name, 260), "bold")
        session.say(f"{change.date}  {change.action:<7}  ", named, _label(library, store), (f"  {who}", "dim"))
    if not found:
        session.say("No change is recorded.")
    listed = [
        {"name": each.name, "path": library.display_path(store, each.name), "action": each.action, "date": each.date}
        | {"author": each.author, "commit": each.commit, "editor": each.editor, "scope": store.scope}
        for store, each in found
    ]
    return finish(session, library, changes=listed)


def check(
    session: Session,
    where: MemoryFlags,
    strict: Annotated[bool, Option("--strict", help="Also fail on a topic that cites a deleted file.")] = False,
) -> int:
    """Fail on a secret, conflict markers, a prompt injection, bad frontmatter or a broken `supersedes`.

    It also checks the packages below the project. It is meant for CI and pre-commit.

    \b
    Example:
      ctxup memory check --strict
    """
    library = where.open(session)
    findings, count = library.check()
    listed = []
    for finding in findings:
        level = "error" if finding.is_error or strict else "warning"
        path = _shown(session, library, finding.path)
        session.warn((f"{level}: ", "bold red" if level == "error" else "yellow"), f"{path}: {finding.message}")
        listed.append({"path": path, "level": level, "code": finding.code, "message": finding.message})
    if problem := library.primary.config.problem:  # It was just reported as a finding.
        library.warnings[:] = [warning for warning in library.warnings if warning != str(problem)]
    errors = sum(each["level"] == "error" for each in listed)
    outcome = f"{plural(errors, 'error')}, {plural(len(findings) - errors, 'warning')}" if findings else "no problem"
    session.say(f"Checked {plural(count, 'topic')}: {outcome}.")
    return finish(session, library, ok=not errors, checked=count, findings=listed)


def _shown(session: Session, library: "Library", path: Path) -> str:
    if library.primary.is_personal:
        return session.host.pretty(path)
    return Path(os.path.relpath(path, library.primary.root)).as_posix()


def _line(library: "Library", store: "Store", summary: "Summary") -> list[Line]:
    parts: list[Line] = [(summary.name, "bold")]
    if summary.status != "active":
        parts.append((f" [{summary.status.upper()}]", "yellow"))
    if summary.severity:
        parts.append((f" [{summary.severity.upper()} LESSON]", "magenta"))
    if summary.pinned:
        parts.append((" [PINNED]", "cyan"))
    if store.withholds(summary):
        return [*parts, _label(library, store), (" (warning: holds text that reads as an order to a model)", "red")]
    parts += [f"  {summary.description}", _label(library, store)]
    if summary.superseded_by:
        parts.append(f" (superseded by {summary.superseded_by})")
    if problem := problem_of(summary):
        parts.append((f" (warning: {problem})", "red"))
    return parts


def _label(library: "Library", store: "Store") -> Line:
    return (f" ({library.label(store)})", "dim") if store is not library.primary else ""


def problem_of(summary: "Summary") -> str:
    orders = "holds text that reads as an order to a model" if summary.has_injection else ""
    return "; ".join(filter(None, (summary.problem, orders)))


def described(library: "Library", store: "Store", summary: "Summary") -> dict[str, object]:
    return _fields(library, store, summary, problem_of(summary))


def _fields(library: "Library", store: "Store", topic: "Summary | Topic", problem: str) -> dict[str, object]:
    return {
        "name": topic.name,
        "path": library.display_path(store, topic.name),
        "scope": store.scope,
        "store": store.kind,
        "description": topic.description,
        "status": topic.status,
        "pinned": topic.pinned,
        "supersedes": topic.supersedes or None,
        "superseded_by": topic.superseded_by or None,
        "severity": topic.severity or None,
        "category": topic.category or None,
        "problem": problem or None,
    }


def finish(session: Session, library: "Library", *, ok: bool = True, **result: object) -> int:
    """Prints the warnings and the JSON. A broken config is a failure, since the wrong folder may have been used."""
    warnings = list(dict.fromkeys(library.warnings))
    for warning in warnings:
        session.show_warning(warning)
    primary = library.primary
    ok = ok and primary.config.problem is None
    if session.wants_json:
        project = None if primary.is_personal else primary.config.project
        session.emit_json({"ok": ok, "project": project, **result, "warnings": warnings})
    return 0 if ok else 1
