"""Checks and resolves `secure`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from pathlib import Path

from ctxup.base import git
from ctxup.base.errors import CtxupError, UsageError, suggest
from ctxup.base.frozen import frozen
from ctxup.base.terminal_text import one_line
from ctxup.engine.goal import Owner, Rewrite
from ctxup.intent.projects import scopes_with_entries
from ctxup.intent.request import Request
from ctxup.intent.resolution import Resolution
from ctxup.parts.added_servers import entry_owner
from ctxup.parts.base import ENTRY_PART
from ctxup.parts.proposal import Proposal
from ctxup.secrets.server_secrets import label_of
from ctxup.servers.builder import rebuild_entry
from ctxup.servers.inventory import FoundEntry, UnreadableFile, once_per_file, take_inventory
from ctxup.servers.model import Server
from ctxup.servers.secured import (
    NewSecret,
    binding_for,
    extract_secrets,
    references_in,
    uses_stored_key,
    with_ids,
    with_references_replaced,
)
from ctxup.servers.wrappers import real_server
from ctxup.state.context import Context

AskSecret = Callable[[str, str], str | None]
"""Asks for the value with this label, for this server. Returns None if there is nobody to ask."""


@frozen
class Securing:
    names: Sequence[str] = ()
    revert: bool = False
    """Put the secrets back into the files."""
    trust: bool = False
    """Let an entry have its secrets although its command or address has changed."""
    new_values: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Replacements for stored secrets, by label."""


@frozen
class CheckedSecuring:
    request: Request
    securing: Securing
    entries: list[FoundEntry]
    unreadable: list[UnreadableFile]


def check_secure(context: Context, request: Request, securing: Securing) -> CheckedSecuring:
    inventory = take_inventory(context, scopes_with_entries(context, request), request.editors, set_aside=False)
    named = [entry for name in securing.names for entry in _entries_called(context, name, inventory.entries)]
    return CheckedSecuring(request, securing, once_per_file(named or inventory.entries), inventory.unreadable)


def resolve_secure(
    context: Context, checked: CheckedSecuring, ask: AskSecret
) -> tuple[Resolution, dict[str, NewSecret]]:
    """Also returns the secrets that must be stored before the entries are rewritten, by their stored names."""
    request, securing = checked.request, checked.securing
    proposal, planned = Proposal(request.command), dict[str, NewSecret]()
    for file in checked.unreadable:
        proposal.fail(file.error, Owner("", "", file.editor.id, ENTRY_PART))
    for entry in checked.entries:
        try:
            if securing.revert:
                _put_back(context, proposal, entry)
            else:
                _move_secrets(context, proposal, entry, planned)
                _update_stored(context, proposal, entry, securing, ask if not request.dry_run else None, planned)
        except CtxupError as error:
            proposal.fail(error, entry_owner(entry))
    if unused := set(securing.new_values) - {label_of(name) for name in planned}:
        raise UsageError(
            f"No stored secret is called {one_line(min(unused))}.", "The entry names each one, after `{secret:`."
        )

    if planned:
        listed = ", ".join(sorted({f"{label_of(name)} for {name.partition('/')[0]}" for name in planned}))
        proposal.note(f"{'Would store' if request.dry_run else 'Stored'}: {listed}.")
    elif not (proposal.goal.rewrites or proposal.messages.problems or proposal.messages.steps):
        none = f"No entry of {one_line(', '.join(securing.names))}" if securing.names else "No entry"
        proposal.note(f"{none} refers to a stored secret." if securing.revert else f"{none} has a secret in plaintext.")
    return Resolution(proposal), planned


def _entries_called(context: Context, name: str, entries: list[FoundEntry]) -> list[FoundEntry]:
    """The entries with this name, or else with secrets stored under it, which is the name that `launch` gives."""

    def has_its_secret(entry: FoundEntry) -> bool:
        return any(each.startswith(f"{name}/") for each in references_in(real_server(context.host, entry.server)))

    if called := [each for each in entries if each.name == name] or list(filter(has_its_secret, entries)):
        return called
    known = sorted({one_line(each.name, 70) for each in entries})
    fix = suggest(name, known) if known else "`ctxup list` shows the servers."
    raise CtxupError(f"No editor has a server called {one_line(name)}.", fix, code="not_found")


def _move_secrets(context: Context, proposal: Proposal, entry: FoundEntry, planned: dict[str, NewSecret]) -> None:
    server, secrets = extract_secrets(context.host, entry.name, real_server(context.host, entry.server))
    if not secrets:
        return
    path = context.host.pretty(entry.config.path)
    if seen := _seen_by_git(context, entry.config.path, secrets):
        proposal.ask_user_to(f"Rotate {', '.join(seen)} of {entry.name}: git's history of {path} has it.")
    if entry.provider:
        proposal.ask_user_to(f"{path} holds the {entry.name} key. `ctxup configure --auth helper` takes it out.")
        return
    if entry.scope == "project" and git.tracks(context.host, entry.config.path):
        raise CtxupError(
            f"Your team shares {path}, and their {entry.name} entry would stop working without the secret in it.",
            "It was left as it is. Put a reference to a variable, such as ${NAME}, in the secret's place.",
            code="shared_entry",
        )
    with_new = dict(planned)  # Nothing is stored for an entry that cannot be rewritten.
    secured = with_ids(context, server, secrets, with_new)
    moved = {with_new[name].text: name for name in references_in(secured) if name in with_new}
    old_binding = binding_for(real_server(context.host, entry.server))
    # A new secret in an argument changes the command, which the entry's earlier secrets are bound to.
    for name in (each for each in references_in(secured) if each not in with_new):
        if context.secrets.binding_of(name) == old_binding != binding_for(secured):
            with_new[name] = NewSecret(context.secrets.reveal(name) or "", binding_for(secured))
    proposal.goal.rewrites.append(_rewrite(context, entry, secured)._replace(moved_secrets=moved))
    planned.update(with_new)


def _seen_by_git(context: Context, path: Path, secrets: Mapping[str, str]) -> list[str]:
    history = git.history_of(context.host, path)
    return [name.partition("/")[2] for name, secret in secrets.items() if secret.encode(errors="replace") in history]


def _update_stored(
    context: Context,
    proposal: Proposal,
    entry: FoundEntry,
    securing: Securing,
    ask: AskSecret | None,
    planned: dict[str, NewSecret],
) -> None:
    """Deals with the references that the entry already has: missing, replaced, or bound to another command."""
    server = real_server(context.host, entry.server)
    for name in (each for each in references_in(server) if each not in planned):
        label, binding, bound_to = label_of(name), binding_for(server), context.secrets.binding_of(name)
        # Anybody may have written a file that came with a repository, so it is never given a secret.
        if bound_to != binding and entry.scope == "project" and git.tracks(context.host, entry.config.path):
            continue
        if bound_to not in (None, binding) and not (securing.trust and securing.names):
            cause = f"The command or address of {entry.name} has changed since {label} was stored for it."
            raise CtxupError(cause, f"If you changed it, run `ctxup secure {entry.name} --trust`.", code="wrong_origin")
        text = securing.new_values.get(label)
        if text is None and bound_to is None and not (ask and (text := ask(label, entry.name))):
            proposal.ask_user_to(f"{label} is not stored here. Run `ctxup secure {entry.name} --secret {label}`.")
        elif text or bound_to != binding:
            planned[name] = NewSecret(text or context.secrets.reveal(name) or "", binding)


def _put_back(context: Context, proposal: Proposal, entry: FoundEntry) -> None:
    server = real_server(context.host, entry.server)
    if names := references_in(server):
        secrets = {name: context.secrets.require(name, binding_for(server)) for name in names}
        rewrite = _rewrite(context, entry, with_references_replaced(server, secrets.__getitem__))
        proposal.goal.rewrites.append(rewrite._replace(artifact=rewrite.artifact._replace(secret=True)))


def _rewrite(context: Context, entry: FoundEntry, server: Server) -> Rewrite:
    key = context.store.key(entry.name) if uses_stored_key(context.host, entry.server) else None
    return Rewrite(entry_owner(entry), rebuild_entry(context, entry, server, key))
