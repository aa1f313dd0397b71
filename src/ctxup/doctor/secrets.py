"""Plaintext secrets in anybody's entry, and references to secrets that this machine lacks."""

from ctxup.base import git
from ctxup.base.terminal_text import one_line
from ctxup.doctor.checklist import Checklist
from ctxup.doctor.findings import Diagnosis, Where
from ctxup.doctor.keys import REVOKE
from ctxup.intent.request import Request
from ctxup.providers.registry import BY_SERVER
from ctxup.secrets.server_secrets import label_of
from ctxup.servers.definition import holds_secret
from ctxup.servers.inventory import take_inventory
from ctxup.servers.secured import binding_for, references_in
from ctxup.servers.wrappers import real_server
from ctxup.state.context import Context


def check_secrets(found: Diagnosis, context: Context, request: Request, checklist: Checklist) -> None:
    in_plaintext = []
    for entry in () if request.provider else take_inventory(context, checklist.scopes, request.editors).entries:
        name, server = one_line(entry.name), real_server(context.host, entry.server)
        where = Where(entry.editor.id, entry.project, entry.config.path)
        # Anybody can commit an entry that names a secret, so only the user's own files are checked for missing ones.
        for secret in references_in(server) if entry.scope != "project" else ():
            if (bound_to := context.secrets.binding_of(secret)) is None:
                fix = f"Run `ctxup secure {name} --secret {label_of(secret)}`."
                found.find("missing_key", f"{label_of(secret)} is not stored on this machine.", fix, name, where)
            elif bound_to != binding_for(server):
                message = f"The command or address has changed since {label_of(secret)} was stored for it."
                found.find(
                    "wrong_origin", message, f"If you changed it, run `ctxup secure {name} --trust`.", name, where
                )
        if not holds_secret(server):
            continue
        if not git.would_pick_up(context.host, entry.config.path):
            in_plaintext += [] if entry.name in BY_SERVER else [name]
        elif entry.name not in checklist.names:  # The others have been reported with their keys.
            fix = "Refer to a variable instead." if entry.scope == "project" else f"Run `ctxup secure {name}`."
            found.find(
                "key_in_git", "The entry holds a secret, in a file that git tracks or would pick up.", fix, name, where
            )
            found.note(REVOKE)
    if names := ", ".join(dict.fromkeys(in_plaintext)):
        found.note(f"These servers have a secret in plaintext: {names}. `ctxup secure` moves them to the key store.")
