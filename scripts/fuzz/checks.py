"""What an edit must satisfy, judged by readers that share no code with the editors.

Refusing valid JSON or TOML, or an edit to it, is a finding too.
"""

import copy
import json
import re
import shlex
import tomllib
from pathlib import Path

import yaml

from ctxup.base.errors import CtxupError
from ctxup.base.shell import commands_in
from ctxup.editors.registry import EDITORS
from ctxup.formats.blocks import Markers, OtherForm, read_block, remove_block, write_block
from ctxup.formats.document import parse
from ctxup.formats.errors import FormatError
from ctxup.memory.importers import auto_memory, decision_records
from ctxup.memory.importers.planner import is_unedited, render
from ctxup.memory.importers.rule_files import RuleFiles
from ctxup.memory.importers.source import SourceFile
from ctxup.memory.model.bans import banned_commands
from ctxup.memory.model.command_trigger import Commands, CommandTrigger
from ctxup.memory.model.frontmatter import Frontmatter, with_fields
from ctxup.memory.model.path_trigger import glob_problem, matching_glob
from ctxup.memory.model.topic import STATUSES, Topic
from ctxup.memory.store.guard import is_valid_name
from ctxup.secrets.prose import find_leak, mask_leaks
from ctxup.secrets.recognition import mask
from ctxup.servers.definition import check_name, check_server, definition_of, describe, valid_name
from ctxup.servers.model import placeholders_in, values_of
from ctxup.servers.sources.drafts import filled_in
from ctxup.servers.sources.snippet import read_snippet

VALUES = [True, "no", 'a"\\ #: é\n', 7, [], {}, ["x", {"k": [1.5]}], {"b": {"c": "d, e"}, "z": ["y"]}]
MARKERS = Markers("<!-- B -->", "<!-- E -->", (OtherForm("<v>", "</v>", ("sign",)),))
BLOCK = "<!-- B -->\nours\n<!-- E -->"
COMMENT = r"(?<!\S)#.*"


def check(target, data):
    if len(data) < 4:
        return
    text = data[4:].decode(errors="ignore").replace("\0", "")
    if target == "blocks":
        check_block(text)
    elif target == "topic":
        check_topic(text)
        check_pinning(text)
    elif target == "triggers":
        check_triggers(text)
    elif target == "snippet":
        check_snippet(text)
    elif target == "adr":
        check_notes(text, lambda source: list(filter(None, [decision_records.parse("0001-a", source)])))
    elif target == "rule":
        path = Path("/p/web" if data[0] % 2 else "/p", ".cursor/rules/a.mdc")
        check_notes(text, lambda source: [RuleFiles().parse(SourceFile(path, source, Path("/p")))])
    elif target == "prose":
        check_prose(text)
    elif target == "auto-memory":
        check_notes(text, lambda source: [auto_memory.parse("MEMORY" if data[0] % 2 else "a", source)])
    else:
        check_document(target.replace("jsonc", "json"), text, data[:4])


def check_triggers(text):
    """The first line is tried as a trigger and as a glob, the rest as a command line, and all of it as a rule."""
    first, _, line = text.partition("\n")
    trigger = CommandTrigger(first)
    matches = trigger.matches(Commands(line))
    assert not (matches and trigger.problem)
    assert not matches or trigger.matches(Commands(f"true &&\n{line}")), "a command before hid it"
    assert [each.program for each in commands_in(f"echo {shlex.quote(line)}")] == ["echo"], "quoted text ran"
    assert [each.program for each in commands_in(f"cat <<'\0'\n{line}\n\0")] == ["cat"], "a here-document ran"
    if not glob_problem(first):
        matching_glob([first], line)
    derived = banned_commands(text)
    saved = Topic("a", with_fields("# A", {"commands": derived}))
    assert list(saved.commands) == derived and not saved.problems, "a derived trigger does not survive the file"


def check_snippet(text):
    """A snippet is refused with a message, or gives servers that a fence leaves alone and that can be written."""
    try:
        drafts = read_snippet(text)
        servers = [filled_in(draft.server, dict.fromkeys(draft.open_inputs, "1")) for draft in drafts]
        for server in servers:
            check_server(server, allow_http=True)
    except CtxupError:
        return
    assert drafts
    if "```" not in text and "~~~" not in text:
        assert read_snippet(f"Add this:\n```json\n{text}\n```\n") == drafts
    for draft, server in zip(drafts, servers, strict=True):
        check_name(valid_name(draft.name))
        assert "\n" not in describe(server)
        assert not [each for each in placeholders_in(*values_of(server)) if each.kind == "input"]
        assert json.dumps(definition_of(server), allow_nan=False)
        assert json.dumps(EDITORS["vscode"].dialect.render("x", server).fields, ensure_ascii=False).encode()


def check_notes(text, parse):
    """Line endings do not matter, and each note becomes a sound topic that a rerun takes for unedited."""
    text = text.replace("\r", "")
    notes = parse(text)
    assert notes == parse(text.replace("\n", "\r\n"))
    for note in notes:
        assert is_valid_name(note.name)
        rendered = render(note, "docs/a.md", [], [])
        topic = Topic(note.name, rendered)
        if not re.search("<{7}|>{7}", text) and not Topic("", text).problems:
            assert (topic.problems, topic.status) == ([], note.status)
            globs = [" ".join(re.sub("-{3,}", "--", glob).split()) for glob in note.paths]
            assert not globs or Frontmatter(rendered).items("paths") == globs
            assert topic.body.strip() == note.body.strip()
            assert topic.fields["imported_from"] == "docs/a.md"
            assert is_unedited(with_fields(rendered, {"pinned": "true"}).replace("\n", "\r\n"))
            assert not is_unedited(rendered + "An edit")


def check_prose(text):
    """Line endings do not change the verdict, and exactly the texts that are refused get masked."""
    text = text.replace("\r", "")
    assert bool(find_leak(text)) == bool(find_leak(text.replace("\n", "\r\n")))
    if not re.search(r"PRIVATE KEY|[*`]", text):
        assert bool(find_leak(text)) == (mask_leaks(text) != text)


def check_pinning(text):
    """Setting one field changes neither the others nor the body."""
    before = Topic("t", text)
    if not before.problems:
        after = Topic("t", with_fields(text, {"pinned": "true"}))
        assert after.fields == {**before.fields, "pinned": "true"}
        assert after.body.strip() == before.body.strip()


def check_topic(text):
    """Any text is a topic, the same with either line ending; and masking it keeps its lines, as a diff needs."""
    text = text.replace("\r", "")
    topic = Topic("t", text)
    assert vars(topic) == vars(Topic("t", text.replace("\n", "\r\n")))
    assert topic.status in STATUSES and topic.description and "\n" not in topic.description
    find_leak(text)
    assert mask(text).count("\n") == text.count("\n")


def read_jsonc(text):
    tokens = re.findall(r'(?s)"(?:\\.|[^"\\])*"|//[^\r\n]*|/\*.*?\*/|[\w.+-]+|[^ \t\r\n]', text)
    tokens = [token for token in tokens if not token.startswith(("//", "/*"))]
    around = zip(["[", *tokens], tokens, [*tokens[1:], ""], strict=False)
    kept = [now for last, now, then in around if not (now == "," and then in ("]", "}") and last not in "[{")]
    return json.loads(" ".join(kept) or "{}", parse_constant=int)


def read_yaml(text):
    data = yaml.safe_load(text)
    return {} if data is None else data


READERS = {"json": read_jsonc, "toml": tomllib.loads, "yaml": read_yaml}


def canonical(data):
    if isinstance(data, dict):
        return {repr(key): canonical(value) for key, value in data.items()}
    if isinstance(data, list):
        return [canonical(item) for item in data]
    return repr(int(data) if isinstance(data, float) and data.is_integer() else data)


def places(data, path=()):
    yield path, data
    if isinstance(data, dict | list):
        for step in data if isinstance(data, dict) else range(len(data)):
            if isinstance(data, list) or isinstance(step, str):
                yield from places(data[step], (*path, step))


def check_document(syntax, text, choices):
    try:
        before = READERS[syntax](text)
    except Exception:
        before = None
        valid = False
    else:
        valid = True
    try:
        document = parse(syntax, text)
    except FormatError:
        assert not valid or syntax == "yaml" or max(map(text.count, "[{.")) >= 200, "valid text was refused"
        return
    if syntax == "yaml" and (not valid or canonical(document.data) != canonical(before)):
        return  # YAML 1.1 and 1.2 disagree on this text, so the oracle cannot judge
    assert valid, "invalid text was accepted"
    assert canonical(document.data) == canonical(before)
    if not isinstance(before, dict):
        return

    expected = {key: copy.deepcopy(value) for key, value in before.items()}
    found = dict(places(expected))
    path = list(found)[choices[0] % len(found)]
    value, action = VALUES[choices[1] % len(VALUES)], choices[2] % 3
    adds = (action == 0 or not path) and isinstance(found[path], dict | list)
    try:
        if adds and isinstance(found[path], list):
            added = (*path, len(found[path]))
            found[path].append(value)
            edited = document.append(path, value)
        elif adds:
            added = (*path, "new key")
            found[path]["new key"] = value
            edited = document.set(added, value)
        elif action == 1:
            del found[path[:-1]][path[-1]]
            edited = document.remove(path)
        else:
            found[path[:-1]][path[-1]] = value
            edited = document.set(path, value)
    except FormatError as error:
        unusual_yaml = syntax == "yaml" and re.search(r"[&*?!%\x85\u2028\u2029]|<<|\r(?!\n)", text)
        # Blank lines can be part of a block scalar, so there may be no safe place near them.
        unusual_yaml = unusual_yaml or (syntax == "yaml" and re.search(r"(?s)[|>](\d?\+|.*\n +\s*\Z)", text))
        assert unusual_yaml or re.search("twice|64 bits|final line break", error.cause), "an edit was refused"
        return
    assert canonical(READERS[syntax](edited.text)) == canonical(expected), edited.text
    assert canonical(edited.data) == canonical(expected)
    if adds and len(found[path]) > 1 and (syntax != "toml" or isinstance(value, dict) or "[[" not in text):
        restored = edited.remove(added)
        if restored.text != text:  # allowed only if both texts lead to the same edited one
            assert restored.set(added, value).text.splitlines() == edited.text.splitlines(), edited.text
            assert re.findall(COMMENT, restored.text) == re.findall(COMMENT, text), edited.text
            assert syntax != "json", edited.text


def check_block(text):
    try:
        present = read_block(text, MARKERS)
        written = write_block(text, MARKERS, BLOCK)
        removed = remove_block(written, MARKERS)
    except FormatError:
        assert any(mark in text for mark in (MARKERS.begin, MARKERS.end, "<v>")), "plain text was refused"
        return
    assert read_block(written, MARKERS) == BLOCK
    assert write_block(written, MARKERS, BLOCK) == written
    assert read_block(removed, MARKERS) is None
    if present is None:
        assert removed == text, written
    else:
        old, new = (each.replace("\r\n", "\n") for each in (text, written))
        starts = (match.start() for match in re.finditer(f"(?={re.escape(present)})", old))
        assert any(old[:start] + BLOCK + old[start + len(present) :] == new for start in starts)
