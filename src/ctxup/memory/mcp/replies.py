"""Runs the memory's MCP tools and words their replies.

Every reply has a bounded length and has its tags escaped, except for the text of a topic that was asked for by name.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ctxup.base.errors import CtxupError
from ctxup.base.terminal_text import one_line, without_tags
from ctxup.memory.library import PERSONAL, PROJECT, Library, open_memory
from ctxup.memory.mcp.tools import Tool
from ctxup.memory.model.config import CONFIG_NAME
from ctxup.memory.model.index_file import badge, succession_note
from ctxup.memory.model.injection import name_is_injection
from ctxup.memory.model.lesson import Lesson, Triggers
from ctxup.memory.model.summary import Summary
from ctxup.memory.model.topic import amended, short
from ctxup.memory.projects import Projects

if TYPE_CHECKING:
    from ctxup.memory.library import Store

PAUSED = f'OpenContext is paused for this project: {CONFIG_NAME} sets "disabled". Nothing was read or written.'
_LISTING_NAMES = ("", "index", "index.md")
_PAGE_TOPICS = 100
_PAGE_CHARACTERS = 12_000
_HOW_TO_READ = "Call read_context with a topic's name to read it."


def reply(tool: Tool, arguments: Mapping[str, Any], projects: Projects, roots: Sequence[Path]) -> tuple[str, bool]:
    """Runs a tool. Returns the text of its reply, and whether that is an error."""
    try:
        given = tool.checked(arguments)
        scope, project_path = given.pop("scope", ""), given.pop("project_path", "").strip()
        library, no_project = _open(tool, scope, project_path, projects, roots)
        if library.primary.config.disabled:
            return PAUSED, False
        if no_project and _names_unknown_topic(library, given.get("topic", "").strip()):
            raise no_project
        text = _RUN[tool.name](library, **given)
        library.update_vectors()
    except CtxupError as error:
        return without_tags(f"Error: {error}"), True
    warnings = "\n".join(without_tags(f"[Warning: {warning}]") for warning in dict.fromkeys(library.warnings))
    return "\n\n".join(filter(None, (text, warnings) if tool.writes else (warnings, text))), False


def _open(
    tool: Tool, scope: str, project_path: str, projects: Projects, roots: Sequence[Path]
) -> tuple[Library, CtxupError | None]:
    """Opens the stores for a call. With no scope, a write goes to the project and a read also covers the personal one.

    If a read gets only the personal store because no project could be chosen, that error is returned too.
    """
    host = projects.host
    if scope == PERSONAL:
        if not projects.serves_personal:
            fix = "The user can save it with `ctxup memory add --personal`."
            raise CtxupError("This server is shared, so it has no personal memory.", fix, code="no_personal_memory")
        return open_memory(host), None
    personal = projects.serves_personal and scope != PROJECT and not tool.writes
    try:
        return open_memory(host, [projects.choose(project_path, roots)], personal=personal), None
    except CtxupError as error:
        if error.code != "project_needed" or not projects.serves_personal:
            raise
        library = open_memory(host)
        if not (personal and library.page(0, 0)[1]):
            cause = f"{error.cause} For the user's own preferences, pass scope personal."
            raise CtxupError(cause, error.fix, code=error.code) from None
        library.warnings.append(f"Only the personal memory was read. {error}")
        return library, error


def _names_unknown_topic(library: Library, name: str) -> bool:
    return name not in _LISTING_NAMES and not library.stores_with(name)


def read_context(library: Library, topic: str = "", offset: int = 0) -> str:
    name = topic.strip()
    if name in _LISTING_NAMES:
        return without_tags(_listing(library, offset))
    stores = library.stores_with(name)
    for other in stores[1:]:
        way = "scope personal" if other.is_personal else f"project_path {one_line(other.root, 1000)}"
        library.warnings.append(f"Another topic has this name. Read it with {way}.")
    store = stores[0] if stores else library.primary
    loaded = library.read(store, name)
    library.record_use(store, loaded.topic.name)
    return loaded.text


def _listing(library: Library, offset: int) -> str:
    library.refresh_indexes()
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


def save_context(library: Library, topic: str, content: str, supersedes: str = "") -> str:
    name = topic.strip()
    content = amended(content, supersedes=supersedes)
    retired = "".join(f" Retired '{older}'." for older in library.save(name, content))
    return without_tags(f"Saved context '{name}' to {library.primary.display_path(name)}.{retired}")


def delete_context(library: Library, topic: str) -> str:
    store, name = library.delete(topic.strip())
    return without_tags(f"Deleted context '{name}' ({library.display_path(store, name)}).")


def search_context(library: Library, query: str, limit: int = 10) -> str:
    if not query.strip():
        raise CtxupError("The query is empty.", "Call read_context to list the topics.", code="invalid_argument")
    lines = []
    for store, summary, snippet in library.search(query, limit):
        lines.append(_line(library, store, summary))
        if snippet and not store.withholds(summary, snippet):
            lines.append(f"  > {snippet}")
    if not lines:
        return "No topic matches. Try other words, or call read_context for the index."
    return without_tags("\n".join([*lines, "", _HOW_TO_READ]))


def capture_lesson(
    library: Library,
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
    saved = library.save_lesson(
        Lesson(title, severity, category, trigger.strip(), impact.strip(), prevention, keywords, commands, paths)
    )
    text = f"Saved {saved.severity} lesson '{saved.name}' to {library.primary.display_path(saved.name)}."
    if saved.updated:
        text += " It had this title already: the fields that you gave replace the old ones."
    return without_tags(f"{text} {_about_triggers(saved.triggers)}")


def _about_triggers(triggers: Triggers) -> str:
    if triggers.derived:
        return f"{triggers.effect()} That was read from its wording: if it is wrong, call again with `commands`."
    return triggers.effect() or "If it is about a command or some files, call again with `commands` or `paths`."


def get_lessons(library: Library, query: str = "", severity: str = "", category: str = "", limit: int = 10) -> str:
    lines = []
    for store, summary, topic in library.lessons(query, severity, category, limit):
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
