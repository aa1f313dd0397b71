"""The `read_conversations` tool. It is offered only over stdio, and only while `--conversations` is on."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ctxup.base.errors import CtxupError
from ctxup.base.terminal_text import without_tags
from ctxup.memory.mcp.tools import Schema, Tool

if TYPE_CHECKING:
    from pathlib import Path

    from ctxup.memory.projects import Projects


class _OpenProjectTool(Tool):
    """Has no `project_path`, with which a model could read another repository's conversations."""

    @property
    def schema(self) -> Schema:
        return {"type": "object", "properties": dict(self.parameters)}


READ_CONVERSATIONS = _OpenProjectTool(
    "read_conversations",
    "Read past conversations",
    "This repository's past conversations in any editor: search by query, read one by id, "
    "or with neither get the latest to carry on.",
    {"query": {"type": "string"}, "id": {"type": "string"}},
    on_demand=True,
)


def conversations_reply(
    arguments: Mapping[str, Any], projects: "Projects", roots: "Sequence[Path]"
) -> tuple[str, bool]:
    """Returns the text of the tool's reply, and whether that is an error."""
    from ctxup.conversations.tool import read_conversations
    from ctxup.memory.library import open_memory
    from ctxup.memory.mcp.replies import PAUSED

    try:
        given = READ_CONVERSATIONS.checked(arguments)
        project = projects.choose("", roots)
        if open_memory(projects.host, [project], personal=False).primary.config.disabled:
            return PAUSED, False
        return read_conversations(projects.host, str(project), **given), False
    except CtxupError as error:
        fix = "The user can run `ctxup handoff` in the repository." if error.code == "project_needed" else error.fix
        return without_tags(f"Error: {error.cause} {fix}"), True
