"""What every adapter must do.

Each check runs once for each thing that can change its outcome: a file's content once per format and
dialect, links and permissions once per format, and a whole setup once per editor and once per OS.
"""

import os
import shutil
from pathlib import Path

import pytest

from ctxup.editors.registry import EDITORS
from support.configs import (
    SYSTEMS,
    WITH_MCP,
    awkward_files,
    broken_files,
    by_name,
    config_of,
    entry_of,
    layout_of,
    load,
    one_editor_per,
    only_gained,
    text_of,
)
from support.sandbox import write

SETUP = ("setup", "--provider", "local", "--no-verify")
ENTRY_ONLY = ("--rules", "off", "--hooks", "off")
WITH_PROJECT_FILE = [each for each in WITH_MCP if EDITORS[each].project_configs(Path("/nowhere"), "x")]
PER_FORMAT = one_editor_per(lambda editor: layout_of(editor.dialect))
# Dialects that differ only in an entry's keys edit the text around the entry alike.
PER_DIALECT = one_editor_per(
    lambda editor: (layout_of(editor.dialect), editor.dialect.container, bool(editor.dialect.scaffold))
)


def cases(files, editors, system="linux", scope="global", only=None):
    return [
        pytest.param(editor, system, scope, content, id=f"{editor}-{system}-{scope}-{name}")
        for editor in editors
        if scope == "global" or editor in WITH_PROJECT_FILE
        for name, content in files(EDITORS[editor].dialect).items()
        if only in (None, name)
    ]


def all_cases(files, typical):
    """Every file in each dialect, and a typical one for every other editor, each other OS and a project."""
    return [
        *cases(files, PER_DIALECT),
        *cases(files, [each for each in WITH_MCP if each not in PER_DIALECT], only=typical),
        *cases(files, PER_DIALECT, scope="project", only=typical),
        *cases(files, PER_FORMAT, system="macos", only=typical),
        *cases(files, PER_FORMAT, system="windows", only=typical),
    ]


def plant(sandbox, editor, system, scope, content):
    sandbox.system = system
    config = config_of(sandbox, editor, project=sandbox.project if scope == "project" else None)
    write(config.path, content)
    return config, ("--editors", editor, "--scope", scope)


@pytest.mark.parametrize(("editor", "system", "scope", "content"), all_cases(awkward_files, typical="crlf"))
@pytest.mark.slow
def test_only_our_bytes_change_and_all_of_them_go_again(sandbox, editor, system, scope, content):
    config, where = plant(sandbox, editor, system, scope, content)
    config.path.chmod(0o640)
    untouched, data = sandbox.snapshot(), load(config.path)

    sandbox.run(*SETUP, *ENTRY_ONLY, *where)

    written = config.path.read_bytes()
    assert only_gained(text_of(content), text_of(written))
    assert written.startswith(b"\xef\xbb\xbf") == content.startswith(b"\xef\xbb\xbf")
    assert b"\r\n" not in content or written.count(b"\n") == written.count(b"\r\n")
    assert config.path.stat().st_mode == untouched[str(config.path.relative_to(sandbox.root))][1]
    now, root = load(config.path), config.dialect.container[0]
    now[root] = by_name(now[root])
    assert "serve" in str(now[root].pop("opencontext"))
    assert now == {**(data or config.dialect.scaffold), root: by_name(data.get(root))}

    installed = sandbox.snapshot(state=True, times=True)
    sandbox.run(*SETUP, *ENTRY_ONLY, *where)
    assert sandbox.snapshot(state=True, times=True) == installed

    sandbox.run("uninstall", "--provider", "local", *where)
    assert sandbox.snapshot() == untouched


@pytest.mark.parametrize(("editor", "system", "scope", "content"), cases(awkward_files, PER_FORMAT))
@pytest.mark.slow
def test_an_edit_made_since_survives_uninstall(sandbox, editor, system, scope, content):
    config, where = plant(sandbox, editor, system, scope, content)
    data, root = load(config.path), config.dialect.container[0]
    sandbox.run(*SETUP, *ENTRY_ONLY, *where)
    written = config.path.read_bytes()
    comment = ("// " if config.dialect.syntax == "json" else "# ") + "added later\n"
    codec = {b"\xff\xfe": "utf-16", b"\xef\xbb": "utf-8-sig"}.get(written[:2], "utf-8")
    write(config.path, (comment + text_of(written)).encode(codec))

    sandbox.run("uninstall", "--provider", "local", *where)

    left = text_of(config.path.read_bytes())
    assert left.startswith(comment)
    assert only_gained("".join(text_of(content).split()), left)
    assert load(config.path) == data
    assert root in data or root not in left


@pytest.mark.parametrize(("editor", "system", "scope", "case"), all_cases(broken_files, typical="syntax error"))
@pytest.mark.slow
def test_a_file_that_cannot_be_read_is_left_and_the_others_are_done(sandbox, editor, system, scope, case):
    content, line = case
    config, _ = plant(sandbox, editor, system, scope, content)
    other = "cursor" if editor != "cursor" else "codex"

    result = sandbox.run(*SETUP, *ENTRY_ONLY, "--editors", f"{editor},{other}", "--scope", scope, code=1)

    assert config.path.read_bytes() == content
    assert f"{config.path}, line {line}: " in result.err
    assert "by hand" in result.err and "serve" in result.err
    assert entry_of(sandbox, other, project=sandbox.project if scope == "project" else None)


@pytest.mark.parametrize(
    ("editor", "scope", "system"),
    [
        *((editor, scope, "linux") for editor in EDITORS for scope in ("all", "project")),
        *(("all", scope, system) for scope in ("all", "project") for system in SYSTEMS),
    ],
)
@pytest.mark.slow
def test_a_whole_setup_previews_truly_repeats_quietly_and_leaves_nothing(sandbox, editor, scope, system):
    sandbox.system = system
    sandbox.repository()
    untouched, with_state = sandbox.snapshot(), sandbox.snapshot(state=True)
    arguments = (*SETUP, "--editors", editor, "--scope", scope, "--json")

    preview = sandbox.run(*arguments, "--dry-run").json
    assert sandbox.snapshot(state=True) == with_state
    sandbox.run(*arguments)
    made = {name for name, (content, _, _) in sandbox.snapshot().items() if isinstance(content, bytes)}
    assert made == {os.path.relpath(file["path"], sandbox.root) for file in preview["files"]}
    for file in preview["files"]:
        with open(file["path"], encoding="utf-8", newline="") as real:
            assert [line[1:] for line in file["diff"].splitlines()[3:]] == real.read().splitlines()

    installed = sandbox.snapshot(state=True, times=True)
    for again in (arguments, ("update-configs",), ("update-rules",), ("update-hooks",), ("status", "--check")):
        sandbox.run(*again)
    assert sandbox.snapshot(state=True, times=True) == installed

    sandbox.run("uninstall", "--purge")
    assert sandbox.snapshot() == untouched
    assert not sandbox.state.exists()


@pytest.mark.parametrize("editor", PER_FORMAT)
def test_a_link_into_a_dotfiles_repository_stays_a_link(sandbox, editor):
    config = config_of(sandbox, editor)
    content = awkward_files(config.dialect)["plain"]
    target = write(sandbox.home / "dotfiles" / config.path.name, content)
    sandbox.repository(target.parent)
    config.path.parent.mkdir(parents=True, exist_ok=True)
    config.path.symlink_to(target)

    sandbox.run(*SETUP, *ENTRY_ONLY, "--editors", editor)
    assert config.path.is_symlink() and b"opencontext" in target.read_bytes().replace(content, b"")
    assert entry_of(sandbox, editor)

    sandbox.run("uninstall")
    assert config.path.is_symlink() and target.read_bytes() == content


@pytest.mark.parametrize("editor", PER_FORMAT)
def test_a_hard_link_is_kept(sandbox, editor):
    config = config_of(sandbox, editor)
    content = awkward_files(config.dialect)["plain"]
    twin = sandbox.home / "twin"
    os.link(write(config.path, content), twin)

    sandbox.run(*SETUP, *ENTRY_ONLY, "--editors", editor)
    assert entry_of(sandbox, editor) and twin.samefile(config.path)

    sandbox.run("uninstall")
    assert twin.read_bytes() == content and twin.samefile(config.path)


@pytest.mark.parametrize("editor", PER_FORMAT)
@pytest.mark.parametrize("locked", ["file", "folder"])
def test_a_read_only_file_or_folder_is_left(sandbox, editor, locked):
    config = config_of(sandbox, editor)
    content = awkward_files(config.dialect)["plain"]
    sandbox.state.mkdir(parents=True)
    path = write(config.path, content) if locked == "file" else write(config.path, content).parent
    path.chmod(0o555)

    result = sandbox.run(*SETUP, *ENTRY_ONLY, "--editors", editor, code=1)

    path.chmod(0o755)
    assert config.path.read_bytes() == content
    assert "read-only" in result.err and "by hand" in result.err


@pytest.mark.parametrize("editor", WITH_PROJECT_FILE)
def test_a_project_file_that_links_out_is_refused(sandbox, editor):
    config = config_of(sandbox, editor, project=sandbox.project)
    first = sandbox.project / config.path.relative_to(sandbox.project).parts[0]
    outside = sandbox.home / "elsewhere"
    outside.mkdir()
    first.symlink_to(outside / "file" if first == config.path else outside)

    result = sandbox.run(*SETUP, "--editors", editor, "--scope", "project", code=1)

    assert "links out of the project" in result.err
    assert not list(outside.iterdir())


@pytest.mark.parametrize("editor", one_editor_per(lambda editor: repr(editor.dialect)))
@pytest.mark.slow
def test_switching_transport_drops_the_old_keys_and_keeps_the_users(sandbox, editor):
    command = ("--editors", editor, "--env", "A=b", "--", "run", "--flag")
    remote = ("--editors", editor, "--url", "https://example.com/mcp", "--header", "X-Team: red")
    fresh = {}
    for name, arguments in (("command", command), ("remote", remote)):
        sandbox.run("add", "x", *arguments)
        fresh[name] = entry_of(sandbox, editor, "x")
        sandbox.run("remove", "x")

    sandbox.run("add", "x", *command)
    config = config_of(sandbox, editor, "x")
    marker, added = {
        "json": ('"x": {', '"x": {"timeout": 7.50,'),
        "toml": (".x]\n", ".x]\ntimeout = 7.50\n"),
        "toml list": ('name = "x"\n', 'name = "x"\ntimeout = 7.50\n'),
        "yaml": ("  x:\n", "  x:\n    timeout: 7.50\n"),
    }[layout_of(config.dialect)]
    write(config.path, config.path.read_text().replace(marker, added))
    for name, arguments in (("remote", remote), ("command", command)):
        sandbox.run("add", "x", *arguments)
        assert entry_of(sandbox, editor, "x") == {**fresh[name], "timeout": 7.5}
        assert "7.50" in config.path.read_text()


@pytest.mark.parametrize("editor", EDITORS)
@pytest.mark.slow
def test_without_the_receipt_our_part_is_still_recognised(sandbox, editor):
    sandbox.repository()
    for scope in ("all", "project"):
        sandbox.run(*SETUP, "--editors", editor, "--scope", scope)
    shutil.rmtree(sandbox.state)

    sandbox.run("uninstall")

    left = {name: content for name, (content, _, _) in sandbox.snapshot().items() if isinstance(content, bytes)}
    assert [
        name for name, content in left.items() if b"opencontext" in content.lower() and ".opencontext" not in name
    ] == []
    assert [name for name, content in left.items() if b"ctxup" in content and ".opencontext" not in name] == []
