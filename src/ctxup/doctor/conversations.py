"""Checks the index of conversations, and that the editors' transcripts are still in a format that ctxup reads."""

from pathlib import Path

from ctxup.base.known_projects import keeps_conversations
from ctxup.base.provider_list import BUILT_IN_PROVIDER
from ctxup.doctor.findings import Code, Diagnosis, Where
from ctxup.intent.request import Request
from ctxup.state.context import Context


def check_conversations(found: Diagnosis, context: Context, request: Request) -> None:
    if request.provider not in (None, BUILT_IN_PROVIDER.id) or not keeps_conversations(str(context.host.state_dir)):
        return
    from ctxup.conversations.check import index_problem, unknown_formats
    from ctxup.conversations.index import index_path

    server = BUILT_IN_PROVIDER.server
    if error := index_problem(context.host):
        code: Code = "newer_state" if error.code == "newer_state" else "damaged_state"
        found.find(code, error.cause, error.fix, server, Where(path=Path(index_path(str(context.host.state_dir)))))
    for editor, name, folder in unknown_formats(context.host, request.editors):
        found.find(
            "unknown_transcripts",
            f"{name}'s latest conversations yield no prompts, so its format may have changed.",
            "Run `ctxup self-update`. If that does not help, report it with the editor's version.",
            server,
            Where(editor, None, Path(folder)),
        )
