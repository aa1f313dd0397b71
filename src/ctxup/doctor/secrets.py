"""Keys and secrets that are missing, replaced or out of an editor's reach, or that lie where others can read them."""

import shlex
import sys
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from ctxup.base import git
from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.base.placeholders import label_of
from ctxup.base.terminal_text import one_line
from ctxup.doctor.checklist import CheckedEntry, Checklist
from ctxup.doctor.findings import Code, Diagnosis, Where
from ctxup.doctor.probe import bare_environment
from ctxup.doctor.repair import Repairs
from ctxup.intent.projects import scopes_with_entries
from ctxup.intent.request import Request
from ctxup.parts.key_rotation import fingerprints_in
from ctxup.secrets.known import known_keys
from ctxup.secrets.recognition import names_a_secret
from ctxup.secrets.store import CredentialStore, how_to_sign_in
from ctxup.servers.definition import holds_evident_secret, holds_secret
from ctxup.servers.inventory import take_inventory
from ctxup.servers.model import Remote, headers_or_env
from ctxup.servers.secured import bindings_of_entry, references_in, uses_stored_key
from ctxup.servers.wrappers import MARK_HEADER, real_server, started_by
from ctxup.state.context import Context

_Fault = tuple[Code, str, str]

REVOKE = "A key that was ever committed stays in git's history: revoke it, and sign in again."


def check_keys(found: Diagnosis, context: Context, checklist: Checklist, repairs: Repairs) -> set[CheckedEntry]:
    """Reports missing and replaced keys. Returns their entries, which doctor need not start."""
    keyring_fault, keyless = cache(partial(_keyring_fault, context.host)), set()
    for entry in checklist.entries:
        if entry.switched_off or entry.is_incomplete:
            continue
        if fault := _inline_key_fault(context, entry):
            repairable = context.store.describe(entry.name) is not None and repairs.can_repair(
                entry.name, "configs", entry.where
            )
            found.find(*fault, entry.name, entry.where, repairable=repairable)
        elif _asks_for_stored_key(context.host, entry) and (
            fault := _store_fault(context, entry) or keyring_fault(entry.name)
        ):
            found.find(*fault, entry.name, entry.where)
        keyless |= {entry} if fault else set()
    return keyless


def check_exposure(found: Diagnosis, context: Context, checklist: Checklist, repairs: Repairs) -> None:
    """Reports keys in files that git can reach or that other users can read."""
    host = context.host
    in_git = cache(partial(git.would_pick_up, host))
    for entry in checklist.entries:
        if not _holds_key(host, entry):
            continue
        if in_git(entry.config.path):
            message = "The entry holds a key, in a file that git tracks or would pick up."
            fix = "Take the key out, or have `ctxup setup` or `ctxup add --api-key-stdin` keep it for you."
            found.find("key_in_git", message, fix, entry.name, entry.where, repairable=_is_repairable(entry, repairs))
            found.note(REVOKE)
        elif _is_open_to_others(entry.config.path):
            message = "The entry holds a key, in a file that other users can read."
            repairable = _is_repairable(entry, repairs)
            found.find(
                "key_readable", message, _chmod(entry.config.path), entry.name, entry.where, repairable=repairable
            )
    store = context.store
    described = filter(None, map(store.describe, store.names()))
    if any(key.where == "file" for key in described) and _is_open_to_others(store.path):
        message = "Other users can read the file in which ctxup keeps keys."
        found.find("key_readable", message, _chmod(store.path), "", Where(path=store.path))


def check_secrets(found: Diagnosis, context: Context, request: Request, checklist: Checklist) -> None:
    """Reports plaintext secrets in anybody's entry, and references to secrets that this machine lacks."""
    in_plaintext = []
    scopes = scopes_with_entries(context, request) if request.all_projects else checklist.scopes
    for entry in () if request.provider else take_inventory(context, scopes, request.editors).entries:
        name, server = one_line(entry.name), real_server(context.host, entry.server)
        where = Where(entry.editor.id, entry.project, entry.config.path)
        # Anybody can commit an entry that names a secret, so only the user's own files are checked for missing ones.
        for secret in references_in(server) if entry.scope != "project" else ():
            if not (bound_to := set(context.secrets.bindings_of(secret))):
                fix = f"Run `ctxup secure {name} --secret {label_of(secret)}`."
                found.find("missing_key", f"{label_of(secret)} is not stored on this machine.", fix, name, where)
            elif bound_to.isdisjoint(bindings_of_entry(context.host, entry.server)):
                message = f"The command or address has changed since {label_of(secret)} was stored for it."
                found.find(
                    "wrong_origin", message, f"If you changed it, run `ctxup secure {name} --trust`.", name, where
                )
        if not holds_secret(server):
            continue
        if not git.would_pick_up(context.host, entry.config.path):
            in_plaintext += [] if entry.provider else [name]
        elif holds_evident_secret(server) and entry.name not in checklist.names:  # `check_exposure` has reported those.
            fix = "Refer to a variable instead." if entry.scope == "project" else f"Run `ctxup secure {name}`."
            found.find(
                "key_in_git", "The entry holds a secret, in a file that git tracks or would pick up.", fix, name, where
            )
            found.note(REVOKE)
    if names := ", ".join(dict.fromkeys(in_plaintext)):
        found.note(f"These servers have a secret in plaintext: {names}. `ctxup secure` moves them to the key store.")


def _holds_key(host: Host, entry: CheckedEntry) -> bool:
    if known_keys(host.state_dir).find_in(repr(entry.fields)):
        return True
    # A bridge's arguments name variables, which must not be taken for their values.
    return holds_evident_secret(entry.remote or entry.server)


def has_credentials(entry: CheckedEntry) -> bool:
    """Whether the entry sends a key. If it does not, a 401 only means that the editor has yet to sign in."""
    return not isinstance(entry.server, Remote) or bool(
        entry.server.helper or holds_evident_secret(entry.server) or any(map(names_a_secret, entry.server.headers))
    )


def _is_repairable(entry: CheckedEntry, repairs: Repairs) -> bool:
    """A refresh moves or guards the provider's key, but no secret that the user has added to the entry."""
    provider, server = entry.provider, entry.server
    if provider is None or entry.is_incomplete:
        return False
    style = provider.key_style
    own = {name.lower() for name in (style.header, style.variable, *style.other_headers)}
    rest = {name: value for name, value in headers_or_env(server).items() if name.lower() not in own}
    without = server._replace(headers=rest) if isinstance(server, Remote) else server._replace(env=rest)
    return not holds_evident_secret(without) and repairs.can_repair(entry.name, "configs", entry.where)


def _inline_key_fault(context: Context, entry: CheckedEntry) -> _Fault | None:
    server = entry.server
    if not fingerprints_in(server).isdisjoint(context.retired_keys):
        signed_in = entry.provider and context.store.describe(entry.name)
        fix = "Run `ctxup update-configs`." if signed_in else how_to_sign_in(entry.name)
        return "stale_key", "The entry holds a key that has since been replaced or signed out.", fix
    if isinstance(server, Remote) and MARK_HEADER in server.headers and not has_credentials(entry):
        return "missing_key", "The entry has no key.", how_to_sign_in(entry.name)
    return None


def _asks_for_stored_key(host: Host, entry: CheckedEntry) -> bool:
    arguments = started_by(host, entry.server)[1] or ()
    is_for_this_entry = arguments[1:2] == (entry.name,) and "--from-env" not in arguments
    return is_for_this_entry and uses_stored_key(host, entry.server)


def _store_fault(context: Context, entry: CheckedEntry) -> _Fault | None:
    stored, remote = context.store.describe(entry.name), entry.remote
    if stored is None:
        return "missing_key", "The entry asks ctxup for a key, and none is stored.", how_to_sign_in(entry.name)
    if remote and remote.url and not stored.covers(remote.url):
        fix = "Correct the entry's URL. If you trust that address, sign in to it with --url."
        return "wrong_origin", "The stored key belongs to another server than the entry names.", fix
    return None


def _keyring_fault(host: Host, name: str) -> _Fault | None:
    try:
        CredentialStore(replace(host, env=bare_environment(host))).load(name)
    except CtxupError as error:
        if error.code == "no_key":
            return "missing_key", error.cause, error.fix
        return "keyring_unreachable", f"In an editor's bare environment the key is not found. {error.cause}", error.fix
    return None


def _is_open_to_others(path: Path) -> bool:
    return sys.platform != "win32" and path.exists() and bool(path.stat().st_mode & 0o044)


def _chmod(path: Path) -> str:
    return f"Run `chmod 600 {shlex.quote(str(path))}`."
