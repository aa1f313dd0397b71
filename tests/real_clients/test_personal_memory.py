"""Personal memory, and the import of auto-memory, with the real Claude Code."""

import re
from pathlib import Path

import pytest

from support.clients import only
from support.sandbox import write

pytestmark = pytest.mark.real_clients

PREFERENCE = "Answer in British English"


@only("claude")
def test_a_personal_preference_reaches_the_model_in_another_repository_and_is_in_neither(sandbox, client, set_up_local):
    set_up_local("--scope", "global", "--allow-tools", "all")
    client.trust_folder()
    save = client.call("opencontext", "save_context", topic="spelling", content=f"# {PREFERENCE}", scope="personal")
    before, saved = client.converse("Remember how I spell", save)
    assert PREFERENCE not in before.text
    assert "Saved context" in saved.text

    repositories = [sandbox.project, sandbox.repository(sandbox.root / "other")]
    client.project = repositories[1]
    client.trust_folder()
    (only_request,) = client.converse("Hello")
    assert only_request.text.count(PREFERENCE) == 1
    for repository in repositories:
        assert sandbox.git("status", "--porcelain", "--ignored", cwd=repository) == ""


@only("claude")
def test_import_looks_where_claude_code_tells_its_model_to_keep_notes(sandbox, client):
    main = sandbox.repository(sandbox.root / "my_shop.v2 é")
    client.project = sandbox.project = sandbox.root / "feature"
    sandbox.git("worktree", "add", "-q", sandbox.project, cwd=main)
    client.trust_folder()
    (request,) = client.converse("Hello")
    folder = Path(re.search(rf"{re.escape(str(sandbox.home))}/[\w./-]+/memory\b", request.text)[0])
    write(folder / "freeze.md", "---\nname: freeze\nmetadata:\n  type: project\n---\nMerges stop in May.")
    found = sandbox.run("memory", "import", "--json").json["other_sources"]
    assert [each["source"] for each in found] == [str(folder)]
