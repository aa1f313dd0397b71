"""Writes the JavaScript plugin that runs our hooks in an editor that has no command hooks, and reads it back.

A plugin is a table of `ctxup hook` commands, then `plugins/common.js`, then the editor's own file in `plugins/`.
"""

import json
import re
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ctxup.base.frozen import frozen
from ctxup.base.records import NamedTuple
from ctxup.editors.hook_formats import HookFormat
from ctxup.hooks.conversation import digest

_STAMP = "// Written by ctxup ({}). Once edited, this file is yours.\n"
# The plugin is one statement, so that these comments keep a project's formatter and linter from changing any of it.
_OPENING = """\
/* eslint-disable */
// biome-ignore format: generated
// prettier-ignore
export default async function ctxup(editor) {
"""


class PluginHook(NamedTuple):
    """One row of a plugin's table."""

    event: str
    tools: str
    """The names of the tools that start it, joined by `|`. Empty for all."""
    argv: tuple[str, ...]


@frozen
class PluginHookFormat(HookFormat):
    """A folder of plugins, in which each provider has one file for all its events."""

    source: str = ""
    """The editor's file in `plugins/`."""

    def file_name(self, provider: str) -> str:
        return f"ctxup-{provider}.js"

    def plugin(self, hooks: Iterable[PluginHook]) -> str:
        rows = "".join(f"  {json.dumps(hook._asdict())},\n" for hook in hooks)
        table = f"const hooks = [\n{rows}];\nconst timeoutSeconds = {self.timeout};\n"
        folder = Path(__file__).with_name("plugins")
        sources = [(folder / name).read_text(encoding="utf-8") for name in ("common.js", self.source)]
        code = _OPENING + textwrap.indent("\n".join([table, *sources]), "  ") + "}\n"
        return _STAMP.format(digest(code)) + code

    def is_unedited(self, text: str) -> bool:
        """Whether the text is as some version of ctxup wrote it, going by the hash in its first line."""
        stamp, newline, code = text.removeprefix("\ufeff").replace("\r\n", "\n").partition("\n")
        return stamp + newline == _STAMP.format(digest(code))

    def hooks_in(self, text: str) -> list[PluginHook]:
        """Reads the table. Anyone may have edited it, so a row that makes no sense is left out."""
        hooks = []
        for line in re.findall(r'(?m)^ *(\{"event": .*\}),\r?$', text):
            try:
                row: dict[str, Any] = json.loads(line)
                hooks.append(PluginHook(row["event"], row["tools"], tuple(map(str, row["argv"]))))
            except (ValueError, KeyError, TypeError, RecursionError):
                continue
        return hooks
