"""Files and entries that their editor would refuse to load."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ctxup.base import disk
from ctxup.base.errors import CtxupError
from ctxup.doctor.checklist import CheckedEntry, Checklist
from ctxup.doctor.findings import Diagnosis, Where, where_of
from ctxup.doctor.repair import Repairs
from ctxup.engine.changes import Plan
from ctxup.formats.document import Syntax, parse
from ctxup.formats.text import decode
from ctxup.servers.model import Remote


def check_files(found: Diagnosis, checklist: Checklist, plan: Plan, repairs: Repairs) -> set[CheckedEntry]:
    """Returns the entries that there is no point in running."""
    for name, where, error in checklist.unreadable:
        found.find("unreadable_file", error.cause, error.fix, name, where)
    for change in plan.changes:
        for owner, _, _ in change.outcomes:
            if owner.part != "configs":
                _report_forms(found, owner.server, where_of(owner, change.path), change.rejected_forms)

    forms_in, refused = cache(_forms_in), set()
    for entry in checklist.entries:
        dialect = entry.config.dialect
        _report_forms(found, entry.name, entry.where, forms_in(entry.config.path, dialect.syntax) & dialect.rejects)
        if fault := _fault_in(entry):
            repairable = not entry.is_incomplete and repairs.can_repair(entry.name, "configs", entry.where)
            found.find("rejected_entry", *fault, entry.name, entry.where, repairable=repairable)
            refused.add(entry)
    return refused


def _report_forms(found: Diagnosis, server: str, where: Where, forms: Iterable[str]) -> None:
    if listed := " and ".join(sorted(forms)):
        fix = "Save the file as UTF-8 without a BOM." if listed in ("a BOM", "UTF-16") else f"Take the {listed} out."
        found.find("rejected_file", f"The editor cannot load a file with {listed}.", fix, server, where)


def _forms_in(path: Path, syntax: Syntax) -> set[str]:
    try:
        text, encoding = decode(disk.read_bytes(path) or b"")
        forms = set(parse(syntax, text).leniencies)
    except CtxupError:
        return set()  # It changed since it was read a moment ago.
    return forms | encoding.oddities


def _fault_in(entry: CheckedEntry) -> tuple[str, str] | None:
    dialect, fields = entry.config.dialect, entry.fields
    if entry.is_incomplete:
        return "The entry has neither a command nor a URL.", "Remove it, then run `ctxup setup` or `ctxup add` again."
    if not isinstance(entry.server, Remote):
        strays = [key for key in dialect.remote_keys if fields.get(key)]
        return _mixed("a command", strays) if strays else None
    if not dialect.url_key:
        return "This editor's file cannot name a URL.", "Set it up with ctxup, which puts a bridge in between."
    even_if_empty = entry.editor.rejects_empty_keys
    if strays := [key for key in dialect.stdio_keys if fields.get(key) or (key in fields and even_if_empty)]:
        return _mixed("a URL", strays)
    kind = fields.get(dialect.type_key)
    if kind in entry.editor.refused_types:
        has = f'the type "{kind}"' if kind else "no type"
        return f"The editor refuses a URL with {has}.", f'Set "{dialect.type_key}" to "{dialect.remote_type}".'
    return None


def _mixed(transport: str, strays: list[str]) -> tuple[str, str]:
    return f"The entry has {transport}, and also keys of the other transport.", f"Take out {', '.join(strays)}."
