"""Personal memory, packages, worktrees and folders of several repositories."""

import json
import stat
from dataclasses import replace

import pytest

from ctxup.memory.projects import Projects
from support.sandbox import write

PREFERENCE = "# Answer in British English"


def personal(sandbox):
    return sandbox.host().config_dir / "memory"


def start_in(tools, folder, **options):
    folder.mkdir(parents=True, exist_ok=True)
    tools.projects = Projects(tools.sandbox.host(cwd=folder), options.pop("set_up", list), **options)


def test_a_personal_topic_reaches_every_project_and_no_repository(sandbox, tools):
    sandbox.repository()
    tools.save("api", "# API")
    assert "~/.config/ctxup/memory/english.md" in tools(
        "save_context", topic="english", content=PREFERENCE, scope="personal", supersedes="api"
    ).replace("\\", "/")
    tools("capture_lesson", title="Keep it short", prevention="Cut the summary", scope="personal")
    assert "Answer in British English (personal)" in tools("read_context")
    assert (tools.folder / "api.md").read_text() == "# API"
    assert "english" not in tools.index
    assert sorted(path.name for path in personal(sandbox).iterdir()) == ["english.md", "lesson-keep-it-short.md"]

    other = sandbox.repository(sandbox.root / "other")
    start_in(tools, other)
    assert tools.found("british") == ["english"]
    assert tools.found("british", scope="project") == []
    assert tools("read_context", topic="english").endswith(PREFERENCE)
    assert "Cut the summary" in tools("get_lessons")
    assert "english" in tools("read_context")
    assert sandbox.git("status", "--porcelain", cwd=other) == ""


def test_a_write_without_a_scope_never_touches_a_personal_topic(sandbox, tools):
    mine = write(personal(sandbox) / "english.md", PREFERENCE)
    tools.refused("delete_context", topic="english")
    assert "private note" in tools.refused("save_context", topic="new", content="x", supersedes="english")
    assert "Nothing was retired" in tools(
        "save_context", topic="new", content="x", supersedes="english", scope="project"
    )
    tools.save("english", "# The team's")
    assert mine.read_text() == PREFERENCE
    assert "scope personal" in tools("read_context", topic="english")
    tools("delete_context", topic="english", scope="personal")
    assert not mine.exists()


def test_an_editor_with_no_project_has_the_personal_memory(sandbox, tools):
    start_in(tools, sandbox.home)
    assert "No project is open" in tools.refused("read_context")
    assert "scope personal" in tools.refused("save_context", topic="english", content=PREFERENCE)
    tools("save_context", topic="english", content=PREFERENCE, scope="personal")
    assert tools.found("british") == ["english"]
    assert "No project is open" in tools.refused("read_context", topic="api")


@pytest.mark.slow
def test_a_shared_server_has_no_personal_memory(sandbox, serve):
    import httpx

    write(personal(sandbox) / "english.md", PREFERENCE)
    url = serve("--http", "--port", 0).process.stderr.readline().split()[-1]

    def read(**arguments):
        call = {"name": "read_context", "arguments": arguments}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        return httpx.post(url, json=message, headers={"Accept": "application/json, text/event-stream"}).text

    assert "No context topics" in read()
    assert "no personal memory" in read(scope="personal")


def test_the_personal_folder_may_be_a_link_into_dotfiles(sandbox, tools):
    dotfiles = sandbox.repository(sandbox.home / "dotfiles")
    write(dotfiles / "notes/english.md", PREFERENCE)
    personal(sandbox).parent.mkdir(parents=True)
    personal(sandbox).symlink_to(dotfiles / "notes")
    tools("save_context", topic="tabs", content="# Tabs", scope="personal")
    assert tools.found("british") == ["english"]
    assert sorted(path.name for path in (dotfiles / "notes").iterdir()) == ["english.md", "tabs.md"]


@pytest.mark.parametrize("layout", ["linux", "macos", "windows", "one folder for everything"])
def test_no_purge_deletes_the_personal_memory(sandbox, monkeypatch, layout):
    sandbox.system = layout if layout in ("macos", "windows") else "linux"
    folders = {
        "linux": {},
        "macos": {"config_dir": sandbox.state},
        "windows": {"config_dir": sandbox.state, "cache_dir": sandbox.state / "Cache"},
    }.get(layout, {"config_dir": sandbox.state, "cache_dir": sandbox.state})
    usual = sandbox.host
    monkeypatch.setattr(sandbox, "host", lambda *arguments: replace(usual(*arguments), **folders))
    sandbox.run("memory", "add", "english", "--personal", stdin=PREFERENCE)
    assert stat.S_IMODE(sandbox.host().config_dir.stat().st_mode) == 0o700
    sandbox.run("setup", "--yes", "--no-verify", "--provider", "local", "--editors", "cursor")
    sandbox.run("uninstall", "--yes", "--all-projects", "--purge")
    assert not (sandbox.state / "journal").exists()
    assert (personal(sandbox) / "english.md").read_text() == PREFERENCE


def test_a_server_with_a_bare_environment_finds_a_moved_config_folder(sandbox, serve):
    moved = {"XDG_CONFIG_HOME": str(sandbox.home / "settings")}
    write(sandbox.home / "settings/ctxup/memory/english.md", PREFERENCE)
    sandbox.spawn("setup", "--yes", "--no-verify", "--provider", "local", "--editors", "cursor", env=moved)
    entry = json.loads((sandbox.home / ".cursor/mcp.json").read_text())["mcpServers"]["opencontext"]
    wire = serve(*entry["args"][1:], env=entry["env"]).greet()
    wire.ask("read_context", topic="english")
    assert wire.answer() == f"[From the personal memory: ~/settings/ctxup/memory/english.md]\n\n{PREFERENCE}"


@pytest.fixture
def package(sandbox, tools):
    sandbox.repository()
    tools.save("commits", "# Commit messages are imperative")
    folder = sandbox.project / "packages/web"
    write(folder / ".opencontext/styles.md", "# Styles are imperative too")
    start_in(tools, folder / "src")
    return folder


def test_a_packages_memory_adds_to_the_roots(sandbox, tools, package):
    assert "- **commits**: Commit messages are imperative (in the root)" in tools("read_context")
    assert sorted(tools.found("imperative")) == ["commits", "styles"]
    assert tools("read_context", topic="commits").endswith("commits.md]\n\n# Commit messages are imperative")
    listed = sandbox.run("memory", "list", "--json", cwd=package).json["topics"]
    assert [topic["name"] for topic in listed] == ["styles", "commits"]

    ours = tools("save_context", topic="commits", content="# Ours are different", scope="project")
    assert "has the same name" in ours
    assert (package / ".opencontext/commits.md").exists()
    assert "imperative" in tools("read_context", topic="commits", project_path=str(sandbox.project))


def test_a_package_can_supersede_a_topic_of_the_root(sandbox, tools, package):
    assert "Retired 'commits'" in tools("save_context", topic="changesets", content="x", supersedes="commits")
    assert "[SUPERSEDED]" in tools.index
    assert sandbox.run("memory", "check", "--json").json["checked"] == 3


def test_a_root_that_cannot_be_used_does_not_stop_a_package(tools, package):
    tools.configure(path="../outside")
    assert tools.found("imperative") == ["styles"]
    tools.configure(disabled=True)
    assert tools.found("imperative") == ["styles"]


def test_a_worktree_of_the_project_is_a_valid_project_path(sandbox, tools):
    sandbox.repository()
    beside, inside = sandbox.root / "feature", sandbox.project / ".claude/worktrees/fix"
    for worktree in (beside, inside):
        sandbox.git("worktree", "add", "-q", worktree)
        tools("save_context", topic="a", content="text", project_path=str(worktree))
        assert (worktree / ".opencontext/a.md").exists()
    assert not tools.folder.exists()

    pretender = write(sandbox.root / "pretender/.git", (beside / ".git").read_text()).parent
    assert "not one of the projects" in tools.refused("read_context", project_path=str(pretender))
    start_in(tools, beside)
    tools("save_context", topic="b", content="text", project_path=str(sandbox.project))
    assert (tools.folder / "b.md").exists()


def test_in_a_folder_of_several_repositories_a_save_asks_which(sandbox, tools):
    api, web = (sandbox.repository(sandbox.project / name) for name in ("api", "apps/web"))
    write(api / ".opencontext/a.md", "text")
    question = tools.refused("save_context", topic="b", content="text")
    assert "several repositories" in question
    assert question.endswith(f"- {api}\n- {web}")
    assert "--project-path" in sandbox.run("memory", "add", "b", stdin="text", code=1).err
    tools("save_context", topic="b", content="text", project_path="web")
    assert (web / ".opencontext/b.md").exists()
    assert not tools.folder.exists()
