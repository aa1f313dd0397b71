"""The workspace, a monorepo's packages, and Claude Code's own memory."""

import json
import os
import re

import pytest

from support.memory_hooks import reply_to, said
from support.sandbox import write

RULE = "---\ntype: lesson\nseverity: high\ncommands: [npm publish]\n---\n# Publish only from CI\n"
NOTE = "---\nname: freeze\ndescription: Merges stop in May\nmetadata:\n  type: project\n---\nThe zeppelin release."


@pytest.fixture
def work(sandbox):
    folder = sandbox.home / "work"
    for name in ("api", "team/web"):
        sandbox.repository(folder / name)
    (folder / ".opencontext").mkdir()
    return folder


def listed(sandbox, folder, *flags):
    topics = sandbox.run("memory", "list", "--json", *flags, cwd=folder).json["topics"]
    return {topic["name"]: topic["store"] for topic in topics}


def test_a_workspace_lesson_reaches_every_repository_below_it(sandbox, work, tools_in):
    lesson = {"title": "Publish only from CI", "prevention": "Never run `npm publish`.", "scope": "workspace"}
    assert "in the workspace memory" in tools_in(work / "api")("capture_lesson", **lesson)
    for repository in (work / "api", work / "team/web"):
        assert "Publish only from CI (workspace)" in tools_in(repository)("get_lessons")
        assert "[workspace]" in said("start", repository)
        assert listed(sandbox, repository) == {"lesson-publish-only-from-ci": "workspace"}
        paused = reply_to("tool", repository, tool_name="Bash", tool_input={"command": "npm publish"})
        assert paused["permissionDecision"] == "deny"
        assert sandbox.git("status", "--porcelain", "--ignored", cwd=repository) == ""
    assert said("start", sandbox.repository()) == ""


def test_the_nearer_store_wins_a_name(work, tools_in):
    write(work / ".opencontext/publish.md", RULE)
    write(work / "api/.opencontext/publish.md", "# Anyone may publish")
    text = tools_in(work / "api")("read_context", topic="publish")
    assert text.endswith("# Anyone may publish") and "scope workspace" in text
    assert "only from CI" not in said("start", work / "api")
    assert reply_to("tool", work / "api", tool_name="Bash", tool_input={"command": "npm publish"}) == {}


@pytest.mark.parametrize("inside", [".", ".opencontext"])
def test_the_workspace_may_be_a_link_to_a_clone(sandbox, work, inside):
    write(sandbox.home / "handbook" / inside / "publish.md", RULE)
    handbook = sandbox.repository(sandbox.home / "handbook")
    (work / ".opencontext").rmdir()
    (work / ".opencontext").symlink_to(handbook)
    sandbox.run("memory", "add", "style", "--workspace", stdin="# Style", cwd=work / "api")
    assert (handbook / inside / "style.md").exists()
    assert listed(sandbox, work / "api") == {"publish": "workspace", "style": "workspace"}
    assert listed(sandbox, work, "--workspace") == listed(sandbox, work / "api")


def test_a_worktree_elsewhere_gets_the_workspace_of_its_main_checkout(sandbox, work):
    write(work / ".opencontext/publish.md", RULE)
    sandbox.git("worktree", "add", "-q", sandbox.root / "fix", cwd=work / "api")
    assert listed(sandbox, sandbox.root / "fix") == {"publish": "workspace"}


@pytest.mark.skipif(os.name == "nt", reason="Windows reports no owners")
def test_another_users_folder_is_no_workspace(sandbox, work, monkeypatch):
    write(work / ".opencontext/publish.md", RULE)
    assert "only from CI" in said("start", work / "api")
    monkeypatch.setattr(os, "geteuid", lambda: work.stat().st_uid + 1)
    assert said("start", work / "api") == ""


def test_home_is_no_workspace_and_none_is_created_unasked(sandbox, tools_in):
    write(sandbox.home / ".opencontext/publish.md", RULE)
    repository = sandbox.repository(sandbox.home / "code/api")
    assert listed(sandbox, repository) == {}
    refusal = tools_in(repository).refused("save_context", topic="a", content="# A", scope="workspace")
    assert f"such as {repository.parent}" in refusal
    assert not (repository.parent / ".opencontext").exists()


def test_a_workspace_topic_changes_only_when_that_is_meant(sandbox, work, tools_in):
    file, tools = write(work / ".opencontext/publish.md", RULE), tools_in(work / "api")
    assert "scope workspace" in tools.refused("delete_context", topic="publish")
    assert "--workspace" in sandbox.run("memory", "remove", "publish", cwd=work / "api", code=1).err
    assert tools("read_context", topic="publish").startswith("[From the workspace memory: ~/work/")
    assert "in the workspace memory" in tools.save("publish", "# Changed")
    assert file.read_text() == "---\ncommands:\n  - 'npm publish'\n---\n# Changed"
    sandbox.run("memory", "remove", "publish", "--workspace", cwd=work / "api")
    assert not file.exists() and not tools.folder.exists()


def test_the_root_of_a_monorepo_covers_its_packages(sandbox, tools):
    write(sandbox.project / ".gitignore", "node_modules\n")
    sandbox.repository()
    assert tools.found("zeppelin") == []
    styles = write(sandbox.project / "packages/web/.opencontext/styles.md", "# Zeppelin styles")
    write(sandbox.project / "node_modules/left-pad/.opencontext/theirs.md", "# Zeppelin orders")
    assert "- **styles**: Zeppelin styles (in packages/web)" in tools("search_context", query="zeppelin")
    assert listed(sandbox, sandbox.project) == {"styles": "package"}
    assert "[packages/web] Topic styles" in said("prompt", sandbox.project, "change the zeppelin styles")
    assert said("start", sandbox.project) == ""
    assert "in the memory of packages/web" in tools.save("styles", "# Ours")
    assert styles.read_text() == "# Ours" and not tools.folder.exists()


def claude_folder(sandbox, project):
    return sandbox.home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(project))


@pytest.fixture
def own_memory(sandbox):
    folder = claude_folder(sandbox, sandbox.repository()) / "memory"
    write(folder / "MEMORY.md", "# Index\n- [Freeze](project_freeze.md) - merges\n")
    write(folder / "project_freeze.md", NOTE)
    sandbox.run("configure", "--editor-memory", "on")
    return folder


def test_claude_codes_notes_go_to_the_other_editors_and_are_never_copied(sandbox, own_memory, tools_in):
    before = sandbox.snapshot()
    codex, claude = (tools_in(sandbox.project, name) for name in ("codex-mcp-client", "claude-code"))
    assert "Merges stop in May (Claude Code's own memory)" in codex("search_context", query="zeppelin")
    assert listed(sandbox, sandbox.project) == {"project_freeze": "editor"}
    for event, prompt in (("start", ""), ("prompt", "when do merges stop for the zeppelin release?")):
        assert "[claude-code] Topic project_freeze" in said(event, sandbox.project, prompt, editor="codex")
        assert said(event, sandbox.project, prompt) == ""
    assert claude.found("zeppelin") == []

    assert codex("read_context", topic="project_freeze").endswith(NOTE)
    assert "private note" in codex.refused("save_context", topic="project_freeze", content="# Freeze")
    assert "only reads" in codex.refused("delete_context", topic="project_freeze")
    for command in (("remove",), ("pin",), ("retire",), ("move", "--to", "project")):
        assert "only reads" in sandbox.run("memory", *command, "project_freeze", code=1).err
    assert sandbox.snapshot() == before

    sandbox.run("configure", "--editor-memory", "off")
    assert codex.found("zeppelin") == []


def test_an_old_index_with_notes_in_it_is_a_topic(own_memory, tools):
    write(own_memory / "MEMORY.md", "# Notes\nThe staging database is called kumquat.")
    assert tools.found("kumquat") == ["MEMORY"]


@pytest.mark.slow
def test_a_shared_server_never_serves_an_editors_notes(own_memory, serve):
    import httpx

    url = serve("--http", "--port", 0).process.stderr.readline().split()[-1]
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "read_context", "arguments": {}}}
    answer = httpx.post(url, json=message, headers={"Accept": "application/json, text/event-stream"})
    assert "No context topics" in answer.text


def test_the_server_knows_claude_code_by_its_handshake(own_memory, serve):
    for name, is_served in (("claude-code", False), ("opencode", True)):
        wire = serve()
        wire.send(id=0, method="initialize", params={"protocolVersion": "2025-06-18", "clientInfo": {"name": name}})
        wire.receive()
        wire.ask("read_context")
        assert ("project_freeze" in wire.answer()) == is_served


def test_auto_memory_directory_is_followed_unless_it_came_with_the_repository(sandbox, own_memory, tools):
    for name in ("user", "local"):
        write(sandbox.home / name / f"{name}.md", "# Zeppelin")
    write(sandbox.home / ".claude/settings.json", "\ufeff" + json.dumps({"autoMemoryDirectory": "~/user"}))
    assert tools.found("zeppelin") == ["user"]
    local = json.dumps({"autoMemoryDirectory": str(sandbox.home / "local")})
    write(sandbox.project / ".claude/settings.json", local)
    assert tools.found("zeppelin") == ["user"]
    write(sandbox.project / ".claude/settings.local.json", local)
    assert tools.found("zeppelin") == ["local"]
    sandbox.git("add", "-f", ".claude")
    sandbox.git("commit", "-qm", "settings")
    assert tools.found("zeppelin") == ["user"]


def test_a_folder_that_two_projects_share_goes_only_to_its_owner(sandbox, tools_in):
    shop, blog = (sandbox.repository(sandbox.root / name) for name in ("商店", "博客"))
    folder = claude_folder(sandbox, shop)
    write(folder / "memory/freeze.md", NOTE)
    sandbox.run("configure", "--editor-memory", "on")

    def found():
        return [tools_in(project).found("zeppelin") for project in (shop, blog)]

    assert found() == [[], []]
    write(folder / "a.jsonl", '{"type":"summary"}\n' + json.dumps({"type": "user", "cwd": str(shop)}) + "\n")
    assert found() == [["freeze"], []]
    write(folder / "b.jsonl", json.dumps({"type": "user", "cwd": str(blog)}) + "\n")
    assert found() == [[], []]


def test_only_a_first_setup_turns_the_editors_memory_on(sandbox, tools):
    write(claude_folder(sandbox, sandbox.repository()) / "memory/freeze.md", NOTE)
    setup = ("setup", "--yes", "--no-verify", "--provider", "local", "--editors", "cursor")
    assert "--editor-memory off" in sandbox.run(*setup).out
    assert tools.found("zeppelin") == ["freeze"]
    assert "--editor-memory" not in sandbox.run(*setup).out

    # As an earlier release left it.
    receipt = json.loads((sandbox.state / "receipt.json").read_text())
    del receipt["choices"]["opencontext"]["settings"]["editor_memory"]
    write(sandbox.state / "receipt.json", json.dumps(receipt))
    sandbox.run(*setup, "--scope", "project", cwd=sandbox.repository(sandbox.root / "other"))
    assert tools.found("zeppelin") == []
    sandbox.run(*setup, "--editor-memory", "on")
    assert tools.found("zeppelin") == ["freeze"]
