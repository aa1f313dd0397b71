"""Stores that reach beyond one checkout or one editor, with real editors and a scripted model."""

import re
from pathlib import Path

import pytest

from support.clients import CLIENTS, only
from support.fake_model import Call

pytestmark = pytest.mark.real_clients

FRONTMATTER = "---\nname: freeze\ndescription: Merges stop on the ninth of May\nmetadata:\n  type: project\n---\n"
# It is long, so that only a tool call brings its end.
NOTE = FRONTMATTER + "Plan ahead. " * 50 + "For the zeppelin.\n"


@only("claude")
def test_a_note_that_claude_code_kept_for_itself_reaches_codex_and_not_back(sandbox, client, model, set_up_local):
    codex = CLIENTS["codex"](sandbox, model)
    set_up_local("--scope", "global", "--allow-tools", "all", editors="claude,codex")
    for editor in (client, codex):
        editor.trust_folder()
        editor.trust_hooks()
    (request,) = client.converse("Hello")
    folder = Path(re.search(rf"{re.escape(str(sandbox.home))}/[\w./-]+/memory\b", request.text)[0])
    client.converse("Remember the freeze", Call("Write", {"file_path": str(folder / "freeze.md"), "content": NOTE}))
    assert "zeppelin" in (folder / "freeze.md").read_text()

    first, read = codex.converse("Hello", codex.call("opencontext", "read_context", topic="freeze"))
    assert "Merges stop on the ninth of May" in first.text
    assert "zeppelin" in read.text and "zeppelin" not in first.text

    *_, listed = client.converse("Hello", client.call("opencontext", "read_context"))
    assert "[claude-code]" not in listed.text and "No context topics" in listed.text
    assert sandbox.git("status", "--porcelain", "--ignored") == ""


@only("claude", "codex")
def test_a_workspace_lesson_reaches_two_repositories(sandbox, client, set_up_local):
    workspace = sandbox.home / "work"
    first, *others = (sandbox.repository(workspace / name) for name in ("tools", "api", "web"))
    (workspace / ".opencontext").mkdir()
    set_up_local("--scope", "global", "--allow-tools", "all")
    client.trust_hooks()

    def converse(repository, *calls):
        client.project = repository
        client.trust_folder()
        return client.converse("Hello", *calls)

    lesson = {"title": "Zeppelins dock at noon", "prevention": "Wait for the mast crew.", "scope": "workspace"}
    *_, saved = converse(first, client.call("opencontext", "capture_lesson", **lesson))
    assert "in the workspace memory" in saved.text
    for repository in others:
        (request,) = converse(repository)
        assert re.search(r"\[workspace\].*Wait for the mast crew", request.text)
        assert sandbox.git("status", "--porcelain", "--ignored", cwd=repository) == ""
    (change,) = sandbox.run("memory", "log", "--workspace", "--json", cwd=first).json["changes"]
    assert client.id in change["editor"]
