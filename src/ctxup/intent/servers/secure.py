"""Checks and resolves `secure`."""

import contextlib
import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import field
from functools import cache, partial

from ctxup.base import git
from ctxup.base.errors import CtxupError, UsageError, suggest
from ctxup.base.frozen import frozen
from ctxup.base.placeholders import label_of, secret_reference, secrets_named_in
from ctxup.base.terminal_text import one_line
from ctxup.engine.goal import Owner, Rewrite
from ctxup.intent.projects import scopes_with_entries
from ctxup.intent.request import Request
from ctxup.intent.resolution import Resolution
from ctxup.parts.added_servers import entry_owner
from ctxup.parts.base import ENTRY_PART
from ctxup.parts.proposal import Proposal
from ctxup.secrets.positions import is_secret_value
from ctxup.secrets.server_secrets import NewSecret
from ctxup.servers.builder import rebuild_entry
from ctxup.servers.copies import secrets_only_the_editor_reads
from ctxup.servers.definition import (
    describe_exactly,
    holds_evident_secret,
    holds_secret,
    secret_settings,
    valid_name,
)
from ctxup.servers.inventory import FoundEntry, UnreadableFile, once_per_file, take_inventory
from ctxup.servers.model import Remote, Server, headers_or_env
from ctxup.servers.secured import (
    bindings_for,
    bindings_of_entry,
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

_MOST_LISTED = 20


@frozen
class Securing:
    names: Sequence[str] = ()
    revert: bool = False
    """Put the secrets back into the files."""
    trust: bool = False
    """Let an entry have its secrets although its command or address has changed."""
    new_values: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Replacements for stored secrets, by label."""
    confirm: Callable[[str], bool] = bool
    """Is told what --trust would allow, and says whether to go on."""


@frozen
class CheckedSecuring:
    request: Request
    securing: Securing
    entries: list[FoundEntry]
    unreadable: list[UnreadableFile]


def check_secure(context: Context, request: Request, securing: Securing) -> CheckedSecuring:
    inventory = take_inventory(context, scopes_with_entries(context, request), request.editors)
    named = [entry for name in securing.names for entry in _entries_called(context, name, inventory.entries)]
    entries = named or [*inventory.entries, *filter(secrets_only_the_editor_reads, inventory.incomplete)]
    return CheckedSecuring(request, securing, once_per_file(entries), inventory.unreadable)


def resolve_secure(
    context: Context, checked: CheckedSecuring, ask: AskSecret
) -> tuple[Resolution, dict[str, NewSecret]]:
    """Also returns the secrets that must be stored before the entries are rewritten, by their stored names."""
    request, securing = checked.request, checked.securing
    securer = _Securer(context, securing, None if request.dry_run else ask, Proposal(request.command))
    proposal, planned = securer.proposal, securer.planned
    for file in checked.unreadable:
        proposal.fail(file.error, Owner("", "", file.editor.id, ENTRY_PART))
    if securing.revert:
        securer.fetch_for(checked.entries)
    for entry in checked.entries:
        try:
            securer.put_back(entry) if securing.revert else securer.secure(entry)
        except CtxupError as error:
            proposal.fail(error, entry_owner(entry))
    if unused := set(securing.new_values) - {label_of(name) for name in planned}:
        raise UsageError(
            f"No stored secret is called {one_line(min(unused))}.", "The entry names each one, after `{secret:`."
        )

    if planned:
        listed = sorted({f"{label_of(name)} for {name.partition('/')[0]}" for name in planned})
        more = f", and {len(listed) - _MOST_LISTED} more" if len(listed) > _MOST_LISTED else ""
        proposal.note(f"{'Would store' if request.dry_run else 'Stored'}: {', '.join(listed[:_MOST_LISTED])}{more}.")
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


def _not_text(entry: FoundEntry, secrets: Collection[str]) -> str | None:
    """The key that has a secret or an argument which the file gives as a number, a switch or null."""
    env_key = entry.config.dialect.env_key
    args, env = entry.fields.get("args"), entry.fields.get(env_key)
    if isinstance(args, list) and not all(isinstance(each, str) for each in args):
        return "args"
    values = env.values() if isinstance(env, dict) else ()
    return env_key if any(not isinstance(each, str) and str(each) in secrets for each in values) else None


class _Securer:
    """Goes through the entries, and collects their rewrites in `proposal` and the secrets to store in `planned`."""

    def __init__(self, context: Context, securing: Securing, ask: AskSecret | None, proposal: Proposal) -> None:
        self.proposal = proposal
        self.planned: dict[str, NewSecret] = {}
        self._context, self._securing, self._ask = context, securing, ask
        self._ids: dict[str, dict[str, NewSecret]] = {}
        self._stored: dict[str, str] = {}
        # Many entries share a file, and git is asked about it once.
        self._is_tracked = cache(partial(git.tracks, context.host))
        self._history_of = cache(lambda path: git.history_of(context.host, path).decode(errors="replace"))

    def secure(self, entry: FoundEntry) -> None:
        server = self._server_of(entry)
        self._update_stored(entry, server)
        self._move_secrets(entry, server)
        if left := secrets_only_the_editor_reads(entry):
            path = self._context.host.pretty(entry.config.path)
            raise CtxupError(
                f"{one_line(', '.join(left))} of {one_line(entry.name)} stays in plaintext, "
                f"because {entry.editor.name} reads that setting itself.",
                f"If the editor can take it from a variable, refer to one in {path}.",
                code="does_not_fit",
            )

    def fetch_for(self, entries: list[FoundEntry]) -> None:
        """Opens the keyring once for all the entries. If that fails, each entry reports its own problem."""
        with contextlib.suppress(CtxupError):
            names = (name for entry in entries for name in references_in(self._server_of(entry)))
            self._stored = self._context.secrets.reveal(names)

    def put_back(self, entry: FoundEntry) -> None:
        server = self._server_of(entry)
        if names := references_in(server):
            for name in names:
                self._context.secrets.check(name, bindings_of_entry(self._context.host, entry.server))
            rewrite = self._rewrite(entry, with_references_replaced(server, self._text_of))
            self.proposal.goal.rewrites.append(rewrite._replace(artifact=rewrite.artifact._replace(secret=True)))

    def _server_of(self, entry: FoundEntry) -> Server:
        return real_server(self._context.host, entry.server)

    def _text_of(self, name: str) -> str:
        if name in self.planned:
            return self.planned[name].text
        return self._stored.get(name) or self._context.secrets.reveal([name])[name]

    def _is_teams(self, entry: FoundEntry) -> bool:
        return entry.scope == "project" and self._is_tracked(entry.config.path)

    def _move_secrets(self, entry: FoundEntry, before: Server) -> None:
        context, path = self._context, self._context.host.pretty(entry.config.path)
        server, secrets = extract_secrets(context.host, entry.name, before)
        # `add --secret` of release 0.2.0 left the old plaintext in `env`, where `launch` overrides it.
        overridden = {
            f"{valid_name(entry.name)}/FORMER_{re.sub(r'[^A-Za-z0-9]', '_', name)}": value
            for name, value in headers_or_env(entry.server).items()
            if isinstance(value, str) and secrets_named_in([headers_or_env(before).get(name)])
            if is_secret_value(name, value)
        }
        if not (secrets or overridden or holds_secret(before)):
            return
        if (entry.provider or self._is_teams(entry)) and not holds_evident_secret(before):
            return
        history = self._history_of(entry.config.path)
        if seen := [
            label_of(name) for name, text in secrets.items() if json.dumps(text)[1:-1] in history or text in history
        ]:
            self.proposal.ask_user_to(f"Rotate {', '.join(seen)} of {entry.name}: git's history of {path} has it.")
        if entry.provider:
            self.proposal.ask_user_to(
                f"{path} holds the {entry.name} key. `ctxup configure --auth helper` takes it out."
            )
            return
        if self._is_teams(entry):
            raise CtxupError(
                f"Your team shares {path}, and their {entry.name} entry would stop working without the secret in it.",
                "It was left as it is. Put a reference to a variable, such as ${NAME}, in the secret's place.",
                code="shared_entry",
            )
        dialect = entry.config.dialect
        if transport := dialect.foreign_transport(entry.fields):
            raise CtxupError(
                f"{entry.name} uses the transport {one_line(str(transport))}, for which ctxup cannot fill in a secret.",
                "Put a reference to a variable, such as ${NAME}, in the secret's place.",
                code="does_not_fit",
            )
        if isinstance(before, Remote) and re.match(r"\w+://[^/@]*(?::(?!\d+/).*)?@", before.url):
            raise CtxupError(
                f"The URL of {entry.name} has a user name or password, which `ctxup bridge` does not send.",
                f"Move them into an `Authorization: Basic ...` header in {path}, and run this again.",
                code="does_not_fit",
            )
        if unquoted := _not_text(entry, secrets.values()):
            raise CtxupError(
                f"{entry.name} has a value in `{unquoted}` that is not text, which `ctxup launch` cannot pass on.",
                f"Put quotes around it in {path}, and run this again.",
                code="does_not_fit",
            )
        if left := secret_settings(server):
            raise CtxupError(
                f"The secret in {one_line(', '.join(left))} of {entry.name} is in a variable's default or in a "
                "helper's command, where ctxup cannot fill it in.",
                f"Make it the plain value of a variable or header in {path}, and run this again.",
                code="does_not_fit",
            )
        # Several editors usually have the same server.
        if (key := repr((server._replace(timeout=None, enabled=True), secrets, overridden))) not in self._ids:
            self._ids[key] = with_ids(context, server, secrets | overridden, self.planned)[1]
        new = self._ids[key]
        ids = {name.rpartition("-")[0]: name for name in new}
        secured = with_references_replaced(server, lambda name: secret_reference(ids.get(name, name)))
        self.proposal.goal.rewrites.append(self._rewrite(entry, secured))
        self.proposal.goal.moved_secrets |= {secret.text: name for name, secret in new.items()}
        self.planned |= {name: secret for name, secret in new.items() if name not in self.planned}
        # A new secret in an argument changes the command, which the entry's earlier secrets are bound to.
        for name in references_in(before):
            if self._may_have(name, bindings_of_entry(context.host, entry.server)):
                self._bind(name, bindings_for(secured))

    def _bindings_of(self, name: str) -> tuple[str, ...]:
        return self.planned[name].bindings if name in self.planned else tuple(self._context.secrets.bindings_of(name))

    def _may_have(self, name: str, bindings: tuple[str, ...]) -> bool:
        return not set(bindings).isdisjoint(self._bindings_of(name))

    def _bind(self, name: str, bindings: tuple[str, ...], text: str | None = None) -> None:
        """Lets one more command or origin have the secret. The earlier ones stay, as other editors may run them."""
        added = () if self._may_have(name, bindings) else bindings[:1]
        if added or text:
            self.planned[name] = NewSecret(text or self._text_of(name), (*self._bindings_of(name), *added))

    def _update_stored(self, entry: FoundEntry, server: Server) -> None:
        """Deals with the references that the entry already has: missing, replaced, or bound to another command."""
        for name in references_in(server):
            label, bindings = label_of(name), bindings_of_entry(self._context.host, entry.server)
            is_stored, is_allowed = bool(self._bindings_of(name)), self._may_have(name, bindings)
            # Anybody may have written a file that came with a repository, so it is never given a secret.
            if not is_allowed and self._is_teams(entry):
                continue
            if is_stored and not is_allowed:
                self._check_trust(entry, server, label)
            text = self._securing.new_values.get(label)
            if text or is_stored or (self._ask and (text := self._ask(label, entry.name))):
                self._bind(name, bindings, text)
            else:
                step = f"{label} is not stored here. Run `ctxup secure {entry.name} --secret {label}`."
                self.proposal.ask_user_to(step)

    def _check_trust(self, entry: FoundEntry, server: Server, label: str) -> None:
        """Shows what would get the secret. Raises unless --trust was given and, on a terminal, confirmed."""
        path, secrets = self._context.host.pretty(entry.config.path), extract_secrets(self._context.host, "", server)[1]
        what = describe_exactly(server, sorted(secrets.values(), key=len, reverse=True)).replace("\n ", ",")
        if not (self._securing.trust and self._securing.names):
            raise CtxupError(
                f"The command or address of {entry.name} has changed since {label} was stored for it. It would {what}",
                f"If you changed it, run `ctxup secure {entry.name} --trust`.",
                code="wrong_origin",
            )
        if not self._securing.confirm(f"Give {label} to {entry.name} in {path}, which will {what}"):
            raise CtxupError(f"{entry.name} was not given {label}.", code="declined")
        self.proposal.note(f"{label} goes to {entry.name} in {path}, which will {what}")

    def _rewrite(self, entry: FoundEntry, server: Server) -> Rewrite:
        context = self._context
        key = context.store.key(entry.name) if uses_stored_key(context.host, entry.server) else None
        return Rewrite(entry_owner(entry), rebuild_entry(context, entry, server, key))
