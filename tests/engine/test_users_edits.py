"""An edit to something that we wrote is kept, or named before it goes."""

import re
import shutil

import pytest

from ctxup.editors.hook_plugins import PluginHookFormat
from ctxup.editors.registry import EDITORS
from support.configs import config_of, edit_json, entry_of, load, one_editor_per
from support.sandbox import write

SETUP = ("setup", "--provider", "local", "--no-verify", "--scope", "global", "--editors")
URL = "https://example.com/mcp"
TOKEN = "ghp_" + "a1B2" * 9
# A plugin has no command line to edit. tests/hooks/test_plugins.py edits one.
HOOK_SHAPES = {type(editor.hooks): editor.id for editor in EDITORS.values() if editor.hooks}
del HOOK_SHAPES[PluginHookFormat]


def replace_in(path, old, new):
    assert old in path.read_text()
    write(path, path.read_text().replace(old, new, 1))


def hook_files(sandbox):
    files = (sandbox.root / name for name, (data, _, _) in sandbox.snapshot().items() if isinstance(data, bytes))
    return [path for path in files if " hook " in path.read_text()]


@pytest.mark.parametrize("has_record", [True, False])
@pytest.mark.parametrize("editor", HOOK_SHAPES.values())
@pytest.mark.slow
def test_a_hook_whose_command_was_edited_stays(sandbox, editor, has_record):
    setup = ("setup", "--auth", "oauth", "--hooks", "enforce", "--offline", "--scope", "global", "--editors", editor)
    sandbox.run(*setup)
    path = hook_files(sandbox)[0]
    replace_in(path, f"{sandbox.program} hook", f"echo MINE >> log;{sandbox.program} hook")
    if not has_record:
        shutil.rmtree(sandbox.state)

    sandbox.run(*setup)
    assert path.read_text().count("echo MINE") == 1
    output = sandbox.run("uninstall").out
    assert path.suffix != ".json" or f"{path.name}: ctxup's item has your edits" in output
    assert path.read_text().count("echo MINE") == 1 and hook_files(sandbox) == [path]


@pytest.mark.parametrize("command", [("uninstall",), ("update-hooks", "--hooks", "off")])
def test_a_key_added_to_a_hook_is_named_when_it_goes(sandbox, command):
    sandbox.run(*SETUP, "claude")
    path = sandbox.home / ".claude/settings.json"
    edit_json(path, lambda data: data["hooks"]["SessionStart"][0]["hooks"][0].update(statusMessage="Mine"))
    sandbox.run("update-hooks")
    assert "statusMessage" in sandbox.run(*command, "--dry-run").out.rpartition("\n\n- ")[2]
    assert "(hooks.statusMessage)" in sandbox.run(*command).out
    sandbox.run("undo")
    assert "Mine" in path.read_text()


@pytest.mark.parametrize("editor", ["claude", "cursor", "vscode"])
def test_a_type_that_the_user_set_stays_for_the_same_url(sandbox, editor):
    add = ("add", "x", "--editors", editor, "--url")
    sandbox.run(*add, URL)
    config = config_of(sandbox, editor, "x")
    edit_json(config.path, lambda data: data[config.dialect.container[0]]["x"].update(type="sse"))

    assert "Nothing changed" in sandbox.run(*add, URL).out
    assert entry_of(sandbox, editor, "x")["type"] == "sse"
    assert "(type)" in sandbox.run(*add, URL, "--type", "http", "--dry-run").out
    assert "(type)" in sandbox.run(*add, f"{URL}/v2").out
    assert entry_of(sandbox, editor, "x").get("type") != "sse"


@pytest.mark.parametrize(
    ("entry", "flags"),
    [
        (
            {"type": "http", "url": URL, "headers": {"authorization": "Bearer ${input:gh}"}},
            ("--url", URL, "--header", f"Authorization: Bearer {TOKEN}"),
        ),
        ({"command": "srv", "env": {"GH_TOKEN": "${input:gh}"}}, ("--env", f"GH_TOKEN={TOKEN}", "--", "srv")),
        ({"command": "srv", "args": ["--token", "${input:gh}"]}, ("--", "srv", "--token", TOKEN)),
        (
            {"type": "http", "url": URL, "headers": {"Authorization": "Bearer ${input:gh}"}},
            ("--url", URL, "--api-key-stdin"),
        ),
    ],
    ids=["header", "variable", "argument", "stored key"],
)
def test_a_safe_reference_does_not_become_plaintext(sandbox, entry, flags):
    path = write(config_of(sandbox, "vscode", "gh").path, "{}")
    edit_json(path, lambda data: data.update(servers={"gh": entry}))
    for _ in range(2):
        assert "stays" in sandbox.run("add", "gh", "--editors", "vscode", *flags, stdin=TOKEN).out
        assert "${input:gh}" in path.read_text() and TOKEN not in path.read_text()
    sandbox.run("remove", "gh")
    assert load(path) == {"servers": {"gh": entry}}


def test_our_own_reference_is_replaced_on_request(sandbox):
    for value in ("${GH_TOKEN}", TOKEN):
        sandbox.run("add", "gh", "--editors", "cursor", "--env", f"GH_TOKEN={value}", "--", "srv")
    assert entry_of(sandbox, "cursor", "gh")["env"] == {"GH_TOKEN": TOKEN}


@pytest.mark.parametrize("take_back", [("remove", "x"), ("undo",), ("add", "x", "--env", "A=ours", "--", "run")])
@pytest.mark.parametrize("editor", one_editor_per(lambda editor: (editor.dialect.syntax, editor.dialect.env_key)))
def test_a_changed_value_in_an_entry_is_named_when_it_goes(sandbox, editor, take_back):
    sandbox.run("add", "x", "--editors", editor, "--env", "A=ours", "--", "run")
    replace_in(config_of(sandbox, editor, "x").path, "ours", "theirs")
    assert re.search(r"your edit to ctxup's [a-z ]*entry \(\w+\.A\)", sandbox.run(*take_back).out)


def test_a_comment_in_our_entry_is_named_when_it_goes(sandbox):
    sandbox.run(*SETUP, "codex")
    replace_in(sandbox.home / ".codex/config.toml", "args =", "# Mine.\nargs =")
    assert "(a comment)" in sandbox.run("uninstall").out


@pytest.mark.parametrize("has_record", [True, False])
@pytest.mark.parametrize("command", [("uninstall",), (*SETUP, "claude"), (*SETUP, "claude", "--rules", "minimal")])
def test_an_edit_in_our_block_is_named_and_can_be_had_back(sandbox, command, has_record):
    sandbox.run(*SETUP, "claude")
    path = sandbox.home / ".claude/CLAUDE.md"
    replace_in(path, "<!-- OPENCONTEXT:END", "Mine.\n<!-- OPENCONTEXT:END")
    if not has_record:
        shutil.rmtree(sandbox.state)
    assert re.search(r"CLAUDE.md: .*edit.*`ctxup undo`", sandbox.run(*command).out)
    sandbox.run("undo")
    assert "Mine." in path.read_text()


def test_a_purge_leaves_an_edited_block_because_nothing_could_bring_it_back(sandbox):
    sandbox.run(*SETUP, "claude")
    path = sandbox.home / ".claude/CLAUDE.md"
    replace_in(path, "<!-- OPENCONTEXT:END", "Mine.\n<!-- OPENCONTEXT:END")
    assert "undo" not in sandbox.run("uninstall", "--purge").out
    assert "Mine." in path.read_text()


@pytest.mark.parametrize("take_back", ["undo", "uninstall"])
def test_reformatting_is_not_an_edit(sandbox, take_back):
    sandbox.repository()
    sandbox.run("init", "--editors", "claude,cursor", "--no-verify")
    for name in sandbox.git("ls-files", "-o").split():
        path = sandbox.project / name
        write(path, path.read_text().replace("\n\n", "\n\n\n").replace("\n", "\r\n"))
    assert not re.search(r"\bedit(s|ed)?\b", sandbox.run(take_back).out)
    assert sandbox.git("ls-files", "-o") == ""


def test_a_committed_edit_in_a_block_without_a_record_is_named_too(sandbox):
    init = ("init", "--editors", "claude", "--no-verify")
    sandbox.run(*init)
    replace_in(sandbox.project / "CLAUDE.md", "<!-- OPENCONTEXT:END", "Mine.\n<!-- OPENCONTEXT:END")
    sandbox.repository()
    shutil.rmtree(sandbox.state)
    assert re.search(r"CLAUDE.md: .*any edit of yours", sandbox.run(*init).out)
