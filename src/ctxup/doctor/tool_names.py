"""Rules that tell the model to call a tool which the server does not have."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from ctxup.base.errors import CtxupError
from ctxup.base.settings import Settings
from ctxup.doctor.checklist import CheckedEntry, Checklist
from ctxup.doctor.findings import Diagnosis, Where
from ctxup.doctor.hiding import by_strength
from ctxup.doctor.repair import Repairs
from ctxup.editors.base import Editor, mentions
from ctxup.engine.reading import read_slot
from ctxup.engine.slots import BlockSlot
from ctxup.net.handshake import Handshake
from ctxup.providers.base import Provider
from ctxup.providers.registry import PROVIDERS
from ctxup.providers.rule_text import STAMP_START, render_rules
from ctxup.state.choices import ChoiceChanges
from ctxup.state.context import Context
from ctxup.state.editor_files import profiles_of


def learn_names(context: Context, connected: dict[CheckedEntry, Handshake]) -> ChoiceChanges:
    """The settings to save where all of a server's entries show other tool names than were saved."""
    changes = ChoiceChanges()
    for provider in PROVIDERS.values():
        name = provider.server
        tool_lists = (answer.tools for entry, answer in connected.items() if entry.name == name)
        # A router's tool list does not show what its operations are called.
        seen = [provider.tools.settings_from(tools) for tools in tool_lists if provider.tools.router not in tools]
        if context.choices.knows(name) and seen and all(each == seen[0] for each in seen):
            saved = context.choices.settings(name).over(provider.tools.settings_from(()))
            if seen[0].over(saved) != saved:
                changes.save_settings(name, seen[0])
    return changes


def check_tool_names(
    found: Diagnosis, context: Context, checklist: Checklist, connected: dict[CheckedEntry, Handshake], repairs: Repairs
) -> None:
    for (name, _, project), (entry, *_) in by_strength(checklist).items():
        if entry.provider is None or entry not in connected:
            continue
        provider, editor, tools = entry.provider, entry.editor, set(connected[entry].tools)
        for path, block in _blocks(context, provider, editor, project):
            router = bool(provider.tools.router) and provider.tools.router in block
            lacking = _named_in(block, provider, editor, router) - tools
            # A server lists some of its tools only once they are switched on; the enhanced rules name those too.
            optional = lacking & (_tools_of(provider, "enhanced", router) - _tools_of(provider, "standard", router))
            if optional:
                found.note(f"The rules also name {_listed(optional)}, which {name} does not offer at present.")
            if lacking - optional:
                where = Where(editor.id, project, path)
                message = f"The rules name {_listed(lacking - optional)}, which the server does not have."
                fix = "Check the key's permissions and the --toolset, then run `ctxup setup` again."
                repairable = STAMP_START in block and repairs.can_repair(name, "rules", where)
                found.find("unknown_tool", message, fix, name, where, repairable=repairable)


def _listed(tools: set[str]) -> str:
    return ", ".join(f"`{tool}`" for tool in sorted(tools))


def _blocks(context: Context, provider: Provider, editor: Editor, project: Path | None) -> Iterator[tuple[Path, str]]:
    hosts = profiles_of(context, editor, provider.server, project)
    paths = [file.path for host in hosts for file in editor.rules(host, project, provider.server)]
    paths += [project / name for name in (*editor.also_reads, *editor.other_rule_files)] if project else []
    beginnings = (provider.markers.begin, *(form.begin for form in provider.markers.others))
    for path in dict.fromkeys(paths):
        try:
            if any(mentions(path, each) for each in beginnings) and (
                block := read_slot(path, BlockSlot(provider.markers))
            ):
                yield path, block
        except CtxupError:
            continue  # Broken markers are a finding of their own.


def _named_in(block: str, provider: Provider, editor: Editor, router: bool) -> set[str]:
    """A word in backticks is a tool if it is spelt as this editor's tools are, or if our templates call it."""
    words = set(re.findall(r"`([\w-]+)[`(]", block))
    prefix = editor.tool_name.format(server=provider.server, tool="")
    spelt = {word.removeprefix(prefix) for word in words if prefix and word.startswith(prefix)}
    return spelt or words & _tools_of(provider, "enhanced", router)


@cache
def _tools_of(provider: Provider, level: str, router: bool) -> frozenset[str]:
    base = provider.tools.router_settings if router else Settings()
    texts = (
        render_rules(provider, level, variant.over(base), in_project=True, tool_name="@@{tool}")
        for variant in provider.tools.rule_variants
    )
    return frozenset(tool for text in texts for tool in re.findall(r"@@(\w+)", text))
