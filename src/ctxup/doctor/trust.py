"""Reports entries and hooks that an editor ignores until the user approves them. ctxup never approves one."""

from ctxup.base.host import Host
from ctxup.doctor.checklist import CheckedEntry, Checklist
from ctxup.doctor.findings import Diagnosis, Where
from ctxup.editors.base import Editor
from ctxup.editors.hook_locations import InstalledHook


def check_entry_trust(found: Diagnosis, host: Host, checklist: Checklist) -> None:
    for entry in checklist.entries:
        editor = entry.editor
        if not (entry.project and entry.in_project_file and editor.trust_step) or entry.switched_off:
            continue
        if type(editor).pending_trust is Editor.pending_trust:
            reminder = f"{editor.name} does not show what you have approved. If need be, {editor.trust_step}."
            found.unseen_approvals[reminder] = None
        elif (entry.ours or editor.evidence(host)) and editor.pending_trust(host, entry.project, entry.name):
            report_pending_entry(found, entry)


def report_pending_entry(found: Diagnosis, entry: CheckedEntry) -> None:
    editor = entry.editor
    message = f"{editor.name} does not load the project's entry until you approve it."
    found.find("trust_pending", message, f"Open {editor.name} there, and {editor.trust_step}.", entry.name, entry.where)


def check_hook_trust(
    found: Diagnosis, host: Host, editor: Editor, server: str, hook: InstalledHook, where: Where
) -> None:
    if editor.pending_hook_trust(host, hook.path, hook.event):
        fix = f"Open {editor.name}, and {editor.hook_trust_step}."
        found.find("trust_pending", f"{editor.name} waits for you to trust the hooks.", fix, server, where)
