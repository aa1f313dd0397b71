"""Runs the memory's MCP tools and words their replies.

Every reply has a bounded length and has its tags escaped, except for the text of a topic that was asked for by name.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ctxup.base.errors import CtxupError
from ctxup.base.terminal_text import one_line, without_tags
from ctxup.memory import guard
from ctxup.memory.config import CONFIG_NAME
from ctxup.memory.layers import PERSONAL, PROJECT
from ctxup.memory.lessons import Lesson
from ctxup.memory.projects import Projects
from ctxup.memory.search import Summary
from ctxup.memory.stack import Stack
from ctxup.memory.store import Memory
from ctxup.memory.tools import Tool
from ctxup.memory.topic import amended, short

PAUSED = f'OpenContext is paused for this project: {CONFIG_NAME} sets "disabled". Nothing was read or written.'
_PAGE_TOPICS = 100
_PAGE_CHARACTERS = 12_000
_HOW_TO_READ = "Call read_context with a topic's name to read it."


def reply(tool: Tool, arguments: Mapping[str, Any], projects: Projects, roots: Sequence[Path]) -> tuple[str, bool]:
    """Runs a tool. Returns the text of its reply, and whether that is an error."""
    try:
        given = tool.checked(arguments)
        stack = _open(tool, given.pop("scope", ""), given.pop("project_path", "").strip(), projects, roots)
        if stack.first.config.disabled:
            return PAUSED, False
        text = _RUN[tool.name](stack, **given)
        for memory in stack.memories:
            memory.update_vectors()
    except CtxupError as error:
        return without_tags(f"Error: {error}"), True
    warnings = "\n".join(without_tags(f"[Warning: {warning}]") for warning in dict.fromkeys(stack.warnings))
    return "\n\n".join(filter(None, (text, warnings) if tool.writes else (warnings, text))), False


def _open(tool: Tool, scope: str, project_path: str, projects: Projects, roots: Sequence[Path]) -> Stack:
    """Returns the memories for a call. With no scope, a write goes to the project and a read covers both."""
    host = projects.host
    if scope == PERSONAL:
        if not projects.serves_personal:
            fix = "The user can save it with `ctxup memory add --personal`."
            raise CtxupError("This server is shared, so it has no personal memory.", fix, code="no_personal_memory")
        return Stack(host, None, personal=True)
    personal = projects.serves_personal and scope != PROJECT and not tool.writes
    try:
        return Stack(host, projects.choose(project_path, roots), personal=personal)
    except CtxupError as error:
        if error.code != "project_needed" or not projects.serves_personal:
            raise
        stack = Stack(host, None, personal=True)
        if not (personal and stack.first.page(0, 0)[1]):
            cause = f"{error.cause} For the user's own preferences, pass scope personal."
            raise CtxupError(cause, error.fix, code=error.code) from None
        stack.unread = error
        stack.warnings.append(f"Only the personal memory was read. {error}")
        return stack


def read_context(stack: Stack, topic: str = "", offset: int = 0) -> str:
    name = topic.strip()
    if name in ("", "index", "index.md"):
        return without_tags(_listing(stack, offset))
    holders = stack.holders(name)
    if not holders and stack.unread:
        raise stack.unread
    for other in holders[1:]:
        way = "scope personal" if other.layer.is_personal else f"project_path {one_line(other.layer.root, 1000)}"
        stack.warnings.append(f"Another topic has this name. Read it with {way}.")
    memory = holders[0] if holders else stack.first
    reading = memory.read(name)
    memory.catalog.activity.record_use([reading.topic.name])
    return reading.text


def _listing(stack: Stack, offset: int) -> str:
    for memory in stack.memories:
        memory.refresh_index()
    found, total = stack.page(offset, _PAGE_TOPICS)
    if not total:
        return "No context topics are saved yet. Use save_context to create one."
    lines: list[str] = []
    room = _PAGE_CHARACTERS
    for memory, summary in found:
        line = without_tags(_line(stack, memory, summary, bare=not memory.config.auto_index))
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


def save_context(stack: Stack, topic: str, content: str, supersedes: str = "") -> str:
    name = topic.strip()
    content = amended(content, supersedes=supersedes)
    retired = "".join(f" Retired '{older}'." for older in stack.save(name, content))
    return without_tags(f"Saved context '{name}' to {stack.first.location(name)}.{retired}")


def delete_context(stack: Stack, topic: str) -> str:
    memory, name = stack.delete(topic.strip())
    return without_tags(f"Deleted context '{name}' ({stack.path_of(memory, name)}).")


def search_context(stack: Stack, query: str, limit: int = 10) -> str:
    if not query.strip():
        raise CtxupError("The query is empty.", "Call read_context to list the topics.", code="invalid_argument")
    lines = []
    for memory, summary, snippet in stack.search(query, limit):
        lines.append(_line(stack, memory, summary))
        if snippet and not memory.withholds(summary, snippet):
            lines.append(f"  > {snippet}")
    if not lines:
        return "No topic matches. Try other words, or call read_context for the index."
    return without_tags("\n".join([*lines, "", _HOW_TO_READ]))


def capture_lesson(
    stack: Stack,
    title: str,
    prevention: str,
    severity: str = "",
    category: str = "",
    trigger: str = "",
    impact: str = "",
    keywords: tuple[str, ...] = (),
) -> str:
    if not title.strip() or not prevention.strip():
        raise CtxupError("A lesson needs a title and a prevention.", code="invalid_argument")
    memory = stack.first
    saved = memory.capture(Lesson(title, severity, category, trigger.strip(), impact.strip(), prevention, keywords))
    text = f"Saved {saved.severity} lesson '{saved.name}' to {memory.location(saved.name)}."
    if saved.updated:
        text += " It had this title already: the fields that you gave replace the old ones."
    return without_tags(text)


def get_lessons(stack: Stack, query: str = "", severity: str = "", category: str = "", limit: int = 10) -> str:
    lines = []
    for memory, summary, topic in stack.lessons(query, severity, category, limit):
        lines += [_line(stack, memory, summary), f"  Category: {summary.category}"]
        for heading in ("trigger", "impact", "prevention"):
            text = short(topic.prevention if heading == "prevention" else topic.section(heading), 600)
            if text and not memory.withholds(summary, text):
                lines.append(f"  {heading.capitalize()}: {text}")
    if not lines:
        return "No lessons match." if query or severity or category else "No lessons are saved yet."
    return without_tags("\n".join(lines))


def _line(stack: Stack, memory: Memory, summary: Summary, *, bare: bool = False) -> str:
    """Renders a topic as a list item. A bare one has only the name and any warning."""
    if memory.withholds(summary):
        name = "A topic that `ctxup memory check` names" if guard.is_order(summary.name) else f"**{summary.name}**"
        text = f"{name}: (warning: holds text that reads as an order to a model)"
    elif bare:
        text = summary.name + (f" (warning: {summary.problem})" if summary.problem else "")
    else:
        text = summary.line(check_phrases=False)
    label = stack.label(memory)
    return f"- {text} ({label})" if label else f"- {text}"


_RUN: dict[str, Callable[..., str]] = {
    "read_context": read_context,
    "save_context": save_context,
    "delete_context": delete_context,
    "search_context": search_context,
    "capture_lesson": capture_lesson,
    "get_lessons": get_lessons,
}
