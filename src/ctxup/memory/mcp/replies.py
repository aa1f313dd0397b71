"""Runs the memory's MCP tools and words their replies.

Every reply has a bounded length and has its tags escaped, except for the text of a topic that was asked for by name.
"""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ctxup.base.errors import CtxupError
from ctxup.base.terminal_text import one_line, without_tags
from ctxup.memory.library import EDITOR, PERSONAL, PROJECT, WORKTREE, Author, Library, open_memory
from ctxup.memory.mcp.client import Client
from ctxup.memory.mcp.tools import Tool
from ctxup.memory.model.config import CONFIG_NAME
from ctxup.memory.model.index_file import badge, succession_note
from ctxup.memory.model.injection import name_is_injection
from ctxup.memory.model.lesson import Lesson, Triggers
from ctxup.memory.model.summary import Summary
from ctxup.memory.model.topic import Topic, amended, short
from ctxup.memory.projects import Projects

if TYPE_CHECKING:
    from ctxup.memory.library import Store

PAUSED = f'OpenContext is paused for this project: {CONFIG_NAME} sets "disabled". Nothing was read or written.'
_LISTING_NAMES = ("", "index", "index.md")
_PAGE_TOPICS = 100
_PAGE_CHARACTERS = 12_000
_HOW_TO_READ = "Call read_context with a topic's name to read it."


def reply(
    tool: Tool, arguments: Mapping[str, Any], projects: Projects, roots: Sequence[Path], client: Client
) -> tuple[str, bool]:
    """Runs a tool. Returns the text of its reply, and whether that is an error."""
    try:
        given = tool.checked(arguments)
        scope, project_path = given.pop("scope", ""), given.pop("project_path", "").strip()
        library, no_project = _open(tool, scope, project_path, projects, roots, client)
        if library.primary.config.disabled:
            return PAUSED, False
        if no_project and _needs_project(tool, library, client, given.get("topic", "").strip()):
            raise no_project
        text = _RUN[tool.name](library, client, **given)
        client.follow(library)
        library.update_vectors()
    except _Refusal as refusal:
        return str(refusal), True
    except CtxupError as error:
        return without_tags(f"Error: {error}"), True
    warnings = _warnings(library)
    return "\n\n".join(filter(None, (text, warnings) if tool.writes else (warnings, text))), False


class _Refusal(Exception):
    """An error whose text is ready to send, because it holds a topic's text unescaped."""


def _warnings(library: Library) -> str:
    return "\n".join(without_tags(f"[Warning: {warning}]") for warning in dict.fromkeys(library.warnings))


def _open(
    tool: Tool, scope: str, project_path: str, projects: Projects, roots: Sequence[Path], client: Client
) -> tuple[Library, CtxupError | None]:
    """Opens the stores for a call. If only the personal one opens since no project could be chosen, also says why."""
    host, author, shared = projects.host, Author(client.name), not projects.serves_personal
    if scope == PERSONAL:
        if shared:
            fix = "The user can save it with `ctxup memory add --personal`."
            raise CtxupError("This server is shared, so it has no personal memory.", fix, code="no_personal_memory")
        return open_memory(host, author=author), None
    try:
        project = projects.choose(project_path, roots)
    except CtxupError as error:
        if error.code != "project_needed" or shared:
            raise
        library = open_memory(host, author=author)
        cause = f"{error.cause} For the user's own preferences, pass scope personal."
        refusal = CtxupError(cause, error.fix, code=error.code)
        if scope or not library.page(0, 0)[1]:
            raise refusal from None
        if not tool.writes:
            library.warnings.append(f"Only the personal memory was read. {error}")
        return library, refusal if tool.writes else error
    return open_memory(host, [project], scope=scope, shared=shared, quick=tool.writes, author=author), None


def _needs_project(tool: Tool, library: Library, client: Client, name: str) -> bool:
    """Whether a call cannot be answered from the personal store alone."""
    if tool.writes:
        return client.origin(library, name) is None
    return name not in _LISTING_NAMES and not library.stores_with(name)


def read_context(library: Library, client: Client, topic: str = "", offset: int = 0) -> str:
    name = topic.strip()
    if name in _LISTING_NAMES:
        return without_tags(_listing(library, offset))
    store, *others = library.stores_with(name) or [library.primary]
    for other in others:
        way = f"scope {other.scope}" if other.scope != PROJECT else f"project_path {one_line(other.root, 1000)}"
        how = "" if other.kind in (EDITOR, WORKTREE) else f" Read it with {way}."
        library.warnings.append(f"Another topic has this name, in {other.title}.{how}")
    loaded = library.read(store, name)
    name = loaded.topic.name
    library.record_read(store, name, loaded.text)
    client.saw_name(store, name)
    client.saw_text(store, name, loaded.text)
    if store is library.primary and store.scope == PROJECT:
        return loaded.text
    if library.is_orphan(store, name):
        library.warnings.append(f"Its worktree is gone. To commit it, run `ctxup memory move {name} --to project`.")
    return without_tags(f"[From {store.title}: {library.display_path(store, name)}]") + f"\n\n{loaded.text}"


def _listing(library: Library, offset: int) -> str:
    library.refresh_indexes()
    library.warn_of_unread_notes()
    found, total = library.page(offset, _PAGE_TOPICS)
    if not total:
        return "No context topics are saved yet. Use save_context to create one."
    lines: list[str] = []
    room = _PAGE_CHARACTERS
    for store, summary in found:
        line = without_tags(_line(library, store, summary, bare=not store.config.auto_index))
        room -= len(line) + 1
        if room < 0:
            break
        lines.append(line)
    shown = offset + len(lines)
    ending = _HOW_TO_READ
    if shown < total:
        ending += (
            f" {total - shown} more of {total} topics are not shown: find them with search_context, "
            f"or call read_context with offset={shown}."
        )
    listing = "\n".join(lines) or f"There are only {total} topics."
    return f"# Project Context Index\n\n{listing}\n\n{ending}"


def save_context(library: Library, client: Client, topic: str, content: str, supersedes: str = "") -> str:
    name = topic.strip()
    content = amended(content, supersedes=supersedes)
    store = client.store_for_save(library, name, content)
    path, seen = library.display_path(store, name), client.seen(store, name)
    with _over_seen_text(library, client, store, name):
        retired = library.save(name, content, store=store, seen=seen)
    change = next(((before, after) for _, each, before, after in library.author.changes if each == name), None)
    before, after = change or (None, None)
    if after is not None:
        client.wrote_text(store, name, after)
    client.saw_name(store, name)
    text = f"Saved context '{name}' to {path}{_in_store(library, store)}."
    if before is not None:
        text += " It replaced the earlier text" + ("." if seen and seen.text == before else ", which you had not read.")
        text += _how_to_restore(store, name)
    return without_tags(text + "".join(f" Retired '{older}'." for older in retired))


def delete_context(library: Library, client: Client, topic: str) -> str:
    name = library.store_of(topic.strip()).find(topic.strip()) or topic.strip()
    store = client.origin(library, name) or library.store_of(name)
    if store.scope != library.primary.scope and store.kind != EDITOR and client.seen(store, name) is None:
        raise CtxupError(f"'{name}' is in {store.title}.", f"To delete it there, pass scope {store.scope}.")
    path = library.display_path(store, name)
    with _over_seen_text(library, client, store, name):
        name = library.delete(store, name, seen=client.seen(store, name))
    client.saw_text(store, name, None)
    return without_tags(f"Deleted context '{name}' ({path}){_in_store(library, store)}.")


@contextlib.contextmanager
def _over_seen_text(library: Library, client: Client, store: "Store", name: str) -> Iterator[None]:
    """Answers a write over text that the client has not seen with that text. Its next try then goes through."""
    try:
        yield
    except CtxupError as error:
        if error.code != "changed":
            raise
        library.warnings.clear()
        if not store.has(name):
            client.saw_text(store, name, None)
            fix = "Nothing was written. If it should exist, call this again."
            raise CtxupError(f"'{name}' was deleted since you read it.", fix, code=error.code) from None
        text = library.read(store, name).text
        client.saw_text(store, name, text)
        cause = f"Error: '{name}' has changed since you read it, so nothing was written."
        heading = without_tags(f"{cause} Start from its current text, which follows, and call this again.")
        raise _Refusal("\n\n".join(filter(None, (heading, _warnings(library), text)))) from None


def _in_store(library: Library, store: "Store") -> str:
    return "" if store.root == library.primary.root and store.scope == PROJECT else f", in {store.title}"


def _how_to_restore(store: "Store", name: str) -> str:
    flag = "" if store.scope == PROJECT else f" --{store.scope}"
    return f" `ctxup memory restore {name}{flag}` brings that back." if store.config.history else ""


def search_context(library: Library, client: Client, query: str, limit: int = 10) -> str:
    if not query.strip():
        raise CtxupError("The query is empty.", "Call read_context to list the topics.", code="invalid_argument")
    lines = []
    for store, summary, snippet in library.search(query, limit):
        client.saw_name(store, summary.name, in_list=True)
        lines.append(_line(library, store, summary))
        if snippet and not store.withholds(summary, snippet):
            lines.append(f"  > {snippet}")
    if not lines:
        return "No topic matches. Try other words, or call read_context for the index."
    return without_tags("\n".join([*lines, "", _HOW_TO_READ]))


def capture_lesson(
    library: Library,
    client: Client,
    title: str,
    prevention: str,
    severity: str = "",
    category: str = "",
    trigger: str = "",
    impact: str = "",
    keywords: tuple[str, ...] = (),
    commands: tuple[str, ...] | None = None,
    paths: tuple[str, ...] | None = None,
) -> str:
    if not title.strip() or not prevention.strip():
        raise CtxupError("A lesson needs a title and a prevention.", code="invalid_argument")
    lesson = Lesson(title, severity, category, trigger.strip(), impact.strip(), prevention, keywords, commands, paths)
    store, name = library.lesson_with_title(lesson) or (library.primary, lesson.names()[0])
    client.check_audience(library, store, Topic(name, lesson.text()))
    seen = client.seen(store, name)
    with _over_seen_text(library, client, store, name):
        saved = library.save_lesson(lesson, seen=seen)
    if not saved.updated:
        client.wrote_text(saved.store, saved.name, library.load(saved.store, saved.name).text)
    path = library.display_path(saved.store, saved.name)
    text = f"Saved {saved.severity} lesson '{saved.name}' to {path}{_in_store(library, saved.store)}."
    if saved.updated:
        text += " It had this title already: the fields that you gave replace the old ones, and the rest stays."
    return without_tags(f"{text} {_about_triggers(saved.triggers, saved.severity)}")


def _about_triggers(triggers: Triggers, severity: str) -> str:
    if triggers.derived:
        return (
            f"{triggers.effect(severity)} That was read from its wording: if it is wrong, call again with `commands`."
        )
    return triggers.effect(severity) or "If it is about a command or some files, call again with `commands` or `paths`."


def get_lessons(
    library: Library, client: Client, query: str = "", severity: str = "", category: str = "", limit: int = 10
) -> str:
    lines = []
    for store, summary, topic in library.lessons(query, severity, category, limit):
        client.saw_name(store, summary.name, in_list=True)
        # This shows only part of the text, so it does not bring an earlier reading up to date.
        if not (summary.problem or client.seen(store, summary.name)):
            client.saw_text(store, summary.name, library.load(store, summary.name).text)
        lines += [_line(library, store, summary), f"  Category: {summary.category}"]
        for label, triggers in (("Commands", summary.commands), ("Paths", summary.paths)):
            if triggers and not store.withholds(summary):
                lines.append(f"  {label}: {short(', '.join(triggers), 600)}")
        for heading in ("trigger", "impact", "prevention"):
            text = short(topic.prevention if heading == "prevention" else topic.section(heading), 600)
            if text and not store.withholds(summary, text):
                lines.append(f"  {heading.capitalize()}: {text}")
    if not lines:
        return "No lessons match." if query or severity or category else "No lessons are saved yet."
    return without_tags("\n".join(lines))


def _line(library: Library, store: "Store", summary: Summary, *, bare: bool = False) -> str:
    """Renders a topic as a list item. A bare one has only the name and any warning."""
    warning = f" (warning: {summary.problem})" if summary.problem else ""
    if store.withholds(summary):
        name = "A topic that `ctxup memory check` names" if name_is_injection(summary.name) else f"**{summary.name}**"
        text = f"{name}: (warning: holds text that reads as an order to a model)"
    elif bare:
        text = summary.name + warning
    else:
        lesson = f" [{summary.severity.upper()} LESSON]" if summary.severity else ""
        succession = succession_note(summary.supersedes, summary.superseded_by)
        text = f"**{summary.name}**{badge(summary.status)}{lesson}{succession}: {summary.description}{warning}"
    label = library.label(store)
    return f"- {text} ({label})" if label else f"- {text}"


_RUN: dict[str, Callable[..., str]] = {
    "read_context": read_context,
    "save_context": save_context,
    "delete_context": delete_context,
    "search_context": search_context,
    "capture_lesson": capture_lesson,
    "get_lessons": get_lessons,
}
