"""The memory's MCP tools: their parameters, and how they are described to a model.

To add a tool, list it in `_TOOLS` and add its function to `_RUN` in `replies`. That module is imported only
when a tool is called, so that the server starts quickly. Every word here is sent with each request to a model.
"""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from ctxup.base.errors import CtxupError, suggest
from ctxup.base.terminal_text import one_line
from ctxup.memory.library import SCOPES
from ctxup.memory.model.summary import SEVERITIES
from ctxup.memory.model.topic import CATEGORIES

# The rules say when to call each tool, and so does its description where there are no rules.
INSTRUCTIONS = "The memory across conversations, which search_context searches. The user's word outranks it."

Schema = dict[str, Any]


def _text(description: str = "") -> Schema:
    return {"type": "string", "description": description} if description else {"type": "string"}


def _texts(description: str) -> Schema:
    return {"type": "array", "items": _text(), "description": description}


def _choice(choices: tuple[str, ...], description: str = "") -> Schema:
    return {**_text(description), "enum": list(choices)}


_LIMIT = {"type": "integer", "minimum": 1, "maximum": 50}
_PROJECT_PATH = _text("Only for another project, or if asked.")


class Tool(NamedTuple):
    name: str
    title: str
    description: str
    parameters: Mapping[str, Schema]
    required: tuple[str, ...] = ()
    writes: bool = False
    destroys: bool = False
    on_demand: bool = False
    """Whether an editor may leave its definition out of a conversation until the model asks for it."""

    @property
    def schema(self) -> Schema:
        properties = {**self.parameters, "scope": _choice(SCOPES), "project_path": _PROJECT_PATH}
        required = {"required": list(self.required)} if self.required else {}
        return {"type": "object", "properties": properties, **required}

    def checked(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Validates the arguments and converts them. Models often send null for "none", and "5" for 5."""
        properties = self.schema["properties"]
        given = {name: value for name, value in arguments.items() if value is not None}
        for name in self.required:
            if name not in given:
                raise _invalid(f"{self.name} needs '{name}'.", properties[name].get("description", ""))
        for name in given.keys() - properties.keys():
            # Some clients add parameters of their own, so reads ignore unknown ones. But a misspelt project_path
            # would select the wrong project, and a write must not drop anything silently.
            if self.writes or "project" in name.lower():
                cause = f"{self.name} has no parameter '{one_line(name, 60)}'."
                raise _invalid(cause, suggest(name[:60], list(properties)))
        return {
            name: _converted(name, value, properties[name])
            for name, value in given.items()
            if name in properties and (value != "" or name in self.required)
        }


def _invalid(cause: str, fix: str = "") -> CtxupError:
    return CtxupError(cause, fix, code="invalid_argument")


def _converted(name: str, value: object, schema: Schema) -> object:
    if schema["type"] == "integer":
        digits = str(value).removesuffix(".0")
        if not (digits.isascii() and digits.isdigit() and len(digits) < 10 and int(digits) >= schema["minimum"]):
            raise _invalid(f"'{name}' must be a whole number, {schema['minimum']} or more.")
        return min(int(digits), schema.get("maximum", int(digits)))
    if schema["type"] == "array":
        # A model may send the list as one text. A comma in braces belongs to a glob.
        items = re.split(r",(?![^{},]{0,40}(?:,[^{},]{0,40}){0,20}\})", value) if isinstance(value, str) else value
        if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
            raise _invalid(f"'{name}' must be a list of strings.")
        return tuple(item.strip() for item in items if item.strip())
    if not isinstance(value, str):
        raise _invalid(f"'{name}' must be a string.")
    if "enum" not in schema:
        return value
    word = value.strip().lower().replace("-", "_").replace(" ", "_")
    if word not in schema["enum"]:
        raise _invalid(f"'{one_line(value, 60)}' is not a {name}.", f"Choose from: {', '.join(schema['enum'])}.")
    return word


_TOOLS = (
    Tool(
        "read_context",
        "Read memory",
        "Read a topic from memory, or with no topic, list them all.",
        {"topic": _text(), "offset": {"type": "integer", "minimum": 0}},
    ),
    Tool(
        "save_context",
        "Save a topic",
        "Save a convention or decision as a short topic, replacing any of that name. Search first. No secrets. "
        "Use scope personal for the user's own preferences.",
        {
            "topic": _text("Lowercase, like api-contracts."),
            "content": _text("Markdown, with a # heading that states the rule."),
            "supersedes": _text("A topic that this one retires."),
        },
        required=("topic", "content"),
        writes=True,
        destroys=True,
    ),
    Tool(
        "delete_context",
        "Delete a topic",
        "Delete a wrong or obsolete topic or lesson.",
        {"topic": _text()},
        required=("topic",),
        writes=True,
        destroys=True,
        on_demand=True,
    ),
    Tool(
        "search_context",
        "Search memory",
        "Search project and personal memory before deciding something.",
        {"query": _text("A few plain words."), "limit": _LIMIT},
        required=("query",),
        on_demand=True,
    ),
    Tool(
        "capture_lesson",
        "Capture a lesson",
        "Record how to avoid a mistake, after one or when the user corrects you. The same title updates it.",
        {
            "title": _text("The rule in one line."),
            "severity": _choice(SEVERITIES, "critical: production fault. high: lost work. Default: medium."),
            "category": _choice(CATEGORIES),
            "trigger": _text("What was done."),
            "impact": _text("What went wrong."),
            "prevention": _text("What to do next time."),
            "keywords": _texts("Words of a related future request."),
            "commands": _texts(
                "Pause these: a program and some of its arguments, like `git push --force`. !x: without x."
            ),
            "paths": _texts("Globs of the files that it is about, like src/db/**."),
        },
        required=("title", "prevention"),
        writes=True,
        destroys=True,
        on_demand=True,
    ),
    Tool(
        "get_lessons",
        "Get lessons",
        "Get lessons from past mistakes before risky work, such as a migration or deploy.",
        {"query": _text(), "severity": _choice(SEVERITIES), "category": _choice(CATEGORIES), "limit": _LIMIT},
        on_demand=True,
    ),
)
TOOLS = {tool.name: tool for tool in _TOOLS}
