"""Notarium: a self-hosted Markdown knowledge base."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ctxup.base.errors import CtxupError, UsageError, suggest
from ctxup.base.host import Host
from ctxup.base.settings import FLAG, IDENTIFIER, KEYLESS, RULES_COMMANDS, URL, Kind, Setting, Settings, is_identifier
from ctxup.formats.blocks import Markers
from ctxup.providers.base import EntryContext, Findings, Lookup, Provider, as_data, as_identifier, check_identifier
from ctxup.providers.capabilities import Accounts, LinkAnswer, Linking, LinkQuestion, Tools
from ctxup.secrets.api_key import KeyStyle
from ctxup.servers.model import Remote, Server

if TYPE_CHECKING:
    from ctxup.base.asking import Asker


def _is_note_id(text: object) -> bool:
    """A generated id may begin with a hyphen."""
    return isinstance(text, str) and bool(text) and is_identifier(f"_{text}")


def _notes_from_flags(typed: list[str]) -> list[list[str]]:
    notes = [list(note.rpartition("=")[::2]) for note in typed]
    if not all(label.strip() for label, _ in notes):
        raise UsageError("--note takes a label and an id.", "Write it like --note 'Review checklist=n_123'.")
    return notes


def _joined_notes(earlier: list[list[str]], new: list[list[str]]) -> list[list[str]]:
    """A new note replaces an earlier one with the same label. One without an id removes it."""
    by_label = {pair[0]: pair[1] for pair in (*earlier, *new)}
    return [[label, note] for label, note in by_label.items() if note]


HANDLE = Setting[str](
    "handle",
    IDENTIFIER,
    "The project, as space/project.",
    RULES_COMMANDS,
    "HANDLE",
    saved_for="project",
    is_link=True,
    in_manifest=True,
)
NOTES = Setting[list[list[str]]](
    "notes",
    Kind(
        "repeated",
        "a table of note ids",
        lambda table: isinstance(table, dict) and all(map(_is_note_id, table.values())),
        from_flag=_notes_from_flags,
        from_manifest=lambda table: [list(pair) for pair in table.items()] or None,
        to_manifest=lambda pairs: dict(pairs) or None,
        add_to=_joined_notes,
    ),
    "A note to list in the rules; LABEL= removes it. Can be repeated.",
    RULES_COMMANDS,
    "LABEL=ID",
    flag_name="note",
    saved_for="project",
    in_manifest=True,
)
READ_ONLY = Setting[bool]("read_only", FLAG, "The token cannot write.", saved_for="account")


class _Accounts(Accounts):
    key_advice = "It asks for a token: see Settings > Account > API tokens."
    may_be_keyless = True

    def check_key(self, host: Host, addresses: Settings, key: str | None) -> str:
        from ctxup.providers.notarium.api import whoami

        identity = whoami(host, _url(addresses), key)
        return f"{identity.name or 'a user'} (read-only token)" if identity.is_read_only else identity.name


class _Linking(Linking):
    def ask(self, asker: "Asker", question: LinkQuestion) -> LinkAnswer | None:
        from ctxup.base.asking import Option
        from ctxup.providers.notarium import api

        if (given := question.given[HANDLE]) and not question.changing:
            return _linked_to(given)
        with asker.waiting("Listing your projects"):
            listed = api.projects(question.host, _url(question.addresses), question.key)
        options: list[Option[LinkAnswer | str]] = [
            Option(_linked_to(each.handle), each.handle, each.name) for each in listed if not each.archived
        ]
        if question.changing and not options:
            raise CtxupError("Notarium lists no project for you.", "Create one there first.")
        if len(options) <= 1 and not question.changing:
            answer = options[0].value if options else LinkAnswer()
        else:
            if question.may_stay_unlinked:
                options.append(Option(LinkAnswer(), "Do not link this folder"))
            current = _linked_to(question.current[HANDLE] or "")
            back = "back" if question.changing else None
            answer = asker.choose("Which project is this folder?", options, current, back=back)
        return answer if isinstance(answer, LinkAnswer) else None


class _Tools(Tools):
    rule_variants = (Settings(notes=[["label", "id"]]),)

    def settings_from(self, tool_names: Sequence[str]) -> Settings:
        return Settings(read_only=only_reads(tool_names))


def only_reads(tool_names: Sequence[str]) -> bool:
    """Whether the server lists tools, but none of those that the rules name for writing."""
    return bool(tool_names) and {"remember_about_project", "remember_about_user", "create_note"}.isdisjoint(tool_names)


class Notarium(Provider):
    id = "notarium"
    server = "notarium"
    title = "Notarium"
    pitch = "your own server; needs its address"
    markers = Markers("<!-- BEGIN Notarium -->", "<!-- END Notarium -->")
    settings = (HANDLE, NOTES, READ_ONLY)
    key_style = KeyStyle("NOTARIUM_TOKEN", oauth=True)
    accounts = _Accounts()
    linking = _Linking()
    tools = _Tools()

    def server_for(self, settings: Settings, entry: EntryContext) -> Server:
        return Remote(_url(settings))

    def normalize(self, chosen: Settings, saved: Settings) -> Settings:
        check_identifier("--handle", chosen[HANDLE])
        for _, note in chosen[NOTES] or ():
            if note and not _is_note_id(note):
                check_identifier("the id in --note", note)
        if url := chosen[URL]:
            from ctxup.providers.notarium.api import mcp_url

            return chosen.changed(URL, mcp_url(url))
        return chosen

    def look_up(self, lookup: Lookup) -> Findings:
        from ctxup.providers.notarium import api

        chosen, account = lookup.chosen[HANDLE], Settings()
        can_ask = lookup.online and (lookup.key or lookup.settings[KEYLESS])
        if lookup.online and lookup.key:
            is_read_only = api.whoami(lookup.host, _url(lookup.settings), lookup.key).is_read_only
            account = Settings(read_only=is_read_only) if is_read_only or lookup.saved.has(READ_ONLY) else account
        if not lookup.projects:
            return Findings(account)
        listed = api.projects(lookup.host, _url(lookup.settings), lookup.key) if can_ask else []
        handles = [project.handle for project in listed]
        is_unlisted = can_ask and chosen and chosen not in handles
        if is_unlisted and not api.resolves(lookup.host, _url(lookup.settings), lookup.key, str(chosen)):
            advice = suggest(str(chosen), handles) if handles else "Create the project in Notarium first."
            raise CtxupError(f"Notarium lists no project '{chosen}' for you.", advice, code="not_found")

        active = [project.handle for project in listed if not project.archived]
        only = active[0] if len(active) == 1 else None
        links = {path: Settings(handle=chosen or known[HANDLE] or only) for path, known in lookup.projects.items()}
        notes = []
        if not all(links.values()):
            choices = f" ({', '.join(active[:10])})" if active else ""
            notes.append(f"No Notarium project is linked. Name one with --handle{choices}.")
        return Findings(account, links, notes)

    def template_values(self, settings: Settings, *, in_project: bool) -> dict[str, Any]:
        link = settings if in_project else Settings()
        return {
            "handle": as_identifier(link[HANDLE]),
            "notes": [(as_data(label), note if _is_note_id(note) else "") for label, note in link[NOTES] or ()],
            # A token is one person's, and a project's rules reach the whole team.
            "read_only": settings.has(READ_ONLY) and not in_project,
        }

    def from_rules(self, block: str) -> Settings:
        handle = re.search(r"Notarium\s+project\s+`([^`\n]+)`", block)
        notes = [list(pair) for pair in re.findall(r'(?m)^- "([^"\n]*)":\s+`([^`\n]+)`', block)]
        return Settings(handle=handle[1] if handle else None, notes=notes or None)


def _linked_to(handle: str) -> LinkAnswer:
    return LinkAnswer(Settings(handle=handle), handle)


def _url(settings: Settings) -> str:
    if url := settings[URL]:
        return url
    raise UsageError("Notarium is self-hosted, so ctxup needs its address.", "Give it with --url.")


PROVIDER = Notarium()
