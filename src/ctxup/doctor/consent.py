"""Which entries in a project's files may be run. Anybody may have written those files."""

from ctxup.base.launcher import ON_PATH, PROGRAM, shell_line
from ctxup.base.settings import URL
from ctxup.doctor.checklist import CheckedEntry, Checklist
from ctxup.doctor.variables import Expanded
from ctxup.engine.entry_values import leaves, value_at
from ctxup.secrets.origins import origin_of, same_origin
from ctxup.servers.model import Remote, Server, Stdio
from ctxup.servers.wrappers import bridged
from ctxup.state.context import Context

COMMAND = "Not run: a project's file names a command that you have not accepted through ctxup."
ADDRESS = "Not contacted: a project's file names a URL that you have not accepted through ctxup."
VARIABLES = "Not contacted: a project's file would send variables of yours that you have not accepted."


def refusal(context: Context, checklist: Checklist, entry: CheckedEntry, expanded: Expanded) -> str | None:
    """Why the entry is not run, if it is not."""
    if not entry.in_project_file:
        return None
    provider = entry.provider
    # A refresh records a provider's entry with whatever command or URL it finds, so there the receipt proves nothing.
    if provider is None and _is_as_written(entry):
        return None
    remote, server = entry.remote, entry.server._replace(timeout=None)
    if remote is None:
        return None if server == Stdio(PROGRAM, ("serve",)) else COMMAND
    url = expanded.server.url if isinstance(expanded.server, Remote) else remote.url
    if not any(same_origin(url, each) for each in _known_urls(context, checklist, entry)):
        return ADDRESS
    if not (same_origin(url, remote.url) and server in _own_shapes(context, entry, remote._replace(timeout=None))):
        return COMMAND
    return VARIABLES if set(expanded.used) - {provider.key_style.variable if provider else ""} else None


def _is_as_written(entry: CheckedEntry) -> bool:
    """Whether the entry is as we wrote it, with nothing added that affects how it runs, such as LD_PRELOAD."""
    owned, dialect = entry.owned, entry.config.dialect
    if owned is None or not owned.is_intact(entry.fields):
        return False
    bearing = {*dialect.stdio_keys, *dialect.remote_keys, "transport"}
    return not any(
        leaf[0] in bearing and leaf not in owned.written and value_at(entry.fields, leaf)
        for leaf in leaves(entry.fields)
    )


def _own_shapes(context: Context, entry: CheckedEntry, remote: Remote) -> list[Server]:
    helper = shell_line(context.host, ON_PATH.argv("headers", entry.name, "--url", origin_of(remote.url)))
    return [
        remote._replace(helper=""),
        remote._replace(helper=helper),
        *(bridged(entry.name, remote, ON_PATH, entry.config.dialect, with_key=with_key) for with_key in (True, False)),
    ]


def _known_urls(context: Context, checklist: Checklist, entry: CheckedEntry) -> list[str]:
    """The provider's own URL, and those that the user has typed, accepted in a manifest, or has at user level."""
    name, choices = entry.name, context.choices
    stored, provider = context.store.describe(name), entry.provider
    urls = [
        provider.defaults[URL] if provider else None,
        stored.mcp_url if stored else None,
        choices.settings(name)[URL],
        choices.scope(name, entry.project).settings[URL],
        *(each.remote.url for each in checklist.user_level if each.name == name and each.remote),
    ]
    return [url for url in urls if url]
