"""Keys that are missing, replaced or out of an editor's reach, and keys that lie where others can read them."""

import shlex
import sys
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from ctxup.base import git
from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.doctor.checklist import CheckedEntry, Checklist
from ctxup.doctor.findings import Code, Diagnosis, Where
from ctxup.doctor.probe import bare_environment
from ctxup.doctor.repair import Repairs
from ctxup.parts.key_rotation import fingerprints_in
from ctxup.providers.registry import BY_SERVER
from ctxup.secrets.known import known_keys
from ctxup.secrets.recognition import names_a_secret
from ctxup.secrets.store import CredentialStore, how_to_sign_in
from ctxup.servers.definition import holds_secret
from ctxup.servers.model import Remote, headers_or_env
from ctxup.servers.secured import uses_stored_key
from ctxup.servers.wrappers import MARK_HEADER, started_by
from ctxup.state.context import Context

_Fault = tuple[Code, str, str]

REVOKE = "A key that was ever committed stays in git's history: revoke it, and sign in again."


def check_keys(found: Diagnosis, context: Context, checklist: Checklist, repairs: Repairs) -> set[CheckedEntry]:
    """Returns the entries that there is no point in running."""
    keyring_fault, keyless = cache(partial(_keyring_fault, context.host)), set()
    for entry in checklist.entries:
        if entry.switched_off or entry.is_incomplete:
            continue
        if fault := _copy_fault(context, entry):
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


def _holds_key(host: Host, entry: CheckedEntry) -> bool:
    if known_keys(host.state_dir).find_in(repr(entry.fields)):
        return True
    # A bridge's arguments name variables, which must not be taken for their values.
    return holds_secret(entry.remote or entry.server)


def has_credentials(entry: CheckedEntry) -> bool:
    """Whether the entry sends a key. If it does not, a 401 only means that the editor has yet to sign in."""
    return not isinstance(entry.server, Remote) or bool(
        entry.server.helper or holds_secret(entry.server) or any(map(names_a_secret, entry.server.headers))
    )


def _is_repairable(entry: CheckedEntry, repairs: Repairs) -> bool:
    """A refresh moves or guards the provider's key, but no secret that the user has added to the entry."""
    provider, server = BY_SERVER.get(entry.name), entry.server
    if provider is None or entry.is_incomplete:
        return False
    style = provider.key_style
    own = {name.lower() for name in (style.header, style.variable, *style.other_headers)}
    rest = {name: value for name, value in headers_or_env(server).items() if name.lower() not in own}
    without = server._replace(headers=rest) if isinstance(server, Remote) else server._replace(env=rest)
    return not holds_secret(without) and repairs.can_repair(entry.name, "configs", entry.where)


def _copy_fault(context: Context, entry: CheckedEntry) -> _Fault | None:
    server = entry.server
    if not fingerprints_in(server).isdisjoint(context.retired_keys):
        signed_in = entry.name in BY_SERVER and context.store.describe(entry.name)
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
