"""`--conversations`, the `conversations` commands and the `read_conversations` tool."""

import json
import shutil

import pytest

from ctxup.conversations.history import open_history
from ctxup.conversations.model import COMMAND, PROMPT
from support.transcripts import Claude, Codex

SETUP = ("setup", "--yes", "--no-verify", "--provider", "local", "--editors", "claude")


def search(sandbox, *words):
    return sandbox.run("conversations", "search", *words, "--json").json["conversations"]


@pytest.mark.parametrize("scope", ["global", "project"])
def test_setup_leaves_it_off_unless_asked_and_then_indexes(sandbox, scope, listed):
    claude = Claude(sandbox).task()
    sandbox.run(*SETUP, "--scope", scope)
    sandbox.run(*SETUP, "--scope", scope, "--conversations", "on", "--dry-run")
    assert "configure --conversations on" in sandbox.run("conversations", "list", code=1).err
    assert not (sandbox.data / "conversations").exists()
    assert "1 past conversation" in sandbox.run(*SETUP, "--scope", scope, "--conversations", "on").out
    claude.path.unlink()
    sandbox.run(*SETUP, "--scope", scope)
    assert len(listed()) == 1
    assert "conversations forget --all" in sandbox.run("configure", "--yes", "--conversations", "off").out
    sandbox.run("conversations", "search", "cart", code=1)
    sandbox.run("undo", "--yes")
    assert len(listed()) == 1


def test_list_covers_every_editor_newest_first(sandbox, on, listed):
    claude, codex = Claude(sandbox).task(), Codex(sandbox).user("Rename\nthe module")
    newest, older = listed()
    assert newest.items() >= {"id": codex.id, "editor": "codex", "title": "Rename the module"}.items()
    assert older.items() >= {"id": claude.id, "project": str(sandbox.project), "branch": "master"}.items()
    assert listed("--limit", "1") == listed("--editors", "codex") == [newest]
    assert "There are more" in sandbox.run("conversations", "list", "--limit", "1").out


def test_show_and_search_say_how_to_resume(sandbox, on):
    claude = Claude(sandbox).task()
    (sandbox.project / "src").mkdir()
    assert f"Resume: claude --resume {claude.id}" in sandbox.run("conversations", "show", claude.id[:8]).out
    found = sandbox.run("conversations", "search", "discounts", cwd=sandbox.project / "src").out
    assert f"Resume: cd {sandbox.project} && claude --resume {claude.id}" in found
    claude.path.unlink()
    shown = sandbox.run("conversations", "show", claude.id).out
    assert "command (exit code 1):\n  pytest" in shown and f"ctxup handoff {claude.id}" in shown
    assert "> cart.py" in sandbox.run("handoff", claude.id).out


def test_search_finds_prose_commands_and_paths_but_no_output(sandbox, on):
    Claude(sandbox).task().user("Corrigir a promoção").user("割引を追加する").answer(
        "filler " * 300 + "the needle " + "x " * 300
    )
    roles = {"discount": "user", "fails": "assistant", "test_cart.py": "tool", "promocao": "user", "割引": "user"}
    assert {word: search(sandbox, word)[0]["matches"][0]["role"] for word in roles} == roles
    (passage,) = search(sandbox, "needle")[0]["matches"]
    assert "needle" in passage["text"] and len(passage["text"]) <= 240
    for nothing in ("OUTPUT", "BODY", "discount unicorn", '"', "NEAR(", "a OR *"):
        assert search(sandbox, nothing) == []


def test_words_in_one_message_come_before_words_far_apart(sandbox, on):
    together = Claude(sandbox, age=900).user("The nginx timeout")
    apart = Claude(sandbox).user("Look at nginx").answer("It is the timeout")
    assert [each["id"] for each in search(sandbox, "nginx", "timeout")] == [together.id, apart.id]


def test_an_update_reads_only_what_is_new_and_a_rewritten_file_again(sandbox, on, messages):
    claude = Claude(sandbox).user("First").call("Bash", command="make")
    assert messages(claude.id) == [("prompt", "First"), ("command", "make")]
    claude.path.write_bytes(claude.path.read_bytes().replace(b"First", b"Wrong"))
    claude.result("Exit code 2", error=True)
    assert messages(claude.id) == [("prompt", "First"), ("command failed", "make")]
    claude.path.unlink()
    claude.user("Afresh")
    assert messages(claude.id)[2:] == [("prompt", "Afresh")]


@pytest.mark.slow
def test_worktrees_share_their_conversations_even_once_removed(sandbox, on, listed):
    shutil.rmtree(sandbox.project / ".git")
    sandbox.repository()
    tree = sandbox.root / "tree"
    sandbox.git("worktree", "add", "-q", "-b", "feature", tree)
    Claude(sandbox, tree, branch="feature", age=900).user("In the worktree")
    assert f"It ran in {tree}." in sandbox.run("handoff").out
    Claude(sandbox).user("In the main checkout")
    assert "In the worktree" in sandbox.run("handoff", cwd=tree).out
    assert len(listed(cwd=tree)) == 2
    sandbox.git("worktree", "remove", tree)
    assert len(listed()) == 2


def test_other_features_can_ask_for_past_prompts_and_commands(sandbox, on):
    Claude(sandbox).task()
    with open_history(sandbox.host(), sandbox.project) as history:
        history.update()
        texts = [[entry.text for _, entry in history.all_entries(kind)] for kind in (PROMPT, COMMAND)]
    assert texts == [["Add a discount to the cart"], ["pytest tests/test_cart.py"]]


def serve(sandbox, *calls):
    """Returns the tools' names, and the reply to each call of `read_conversations`."""
    requests = [("initialize", {"protocolVersion": "2025-06-18"}), ("tools/list", {})]
    requests += [("tools/call", {"name": "read_conversations", "arguments": each}) for each in calls]
    lines = (json.dumps({"jsonrpc": "2.0", "id": n, "method": m, "params": p}) for n, (m, p) in enumerate(requests))
    output = sandbox.spawn("serve", stdin="\n".join(lines) + "\n").out
    _, listing, *replies = sorted(map(json.loads, output.splitlines()), key=lambda reply: reply["id"])
    texts = [each["result"]["content"][0]["text"] if "result" in each else each["error"]["message"] for each in replies]
    return [tool["name"] for tool in listing["result"]["tools"]], texts


def test_the_tool_does_not_exist_while_the_setting_is_off(sandbox):
    Claude(sandbox).task()
    tools, (reply,) = serve(sandbox, {})
    assert "read_conversations" not in tools and reply.startswith("Unknown tool")


def test_the_tool_hands_off_searches_and_reads_only_this_repository(sandbox, on):
    (sandbox.root / "other").mkdir()
    sandbox.run(*SETUP, "--scope", "project", cwd=sandbox.root / "other")
    foreign = Claude(sandbox, sandbox.root / "other", age=10).task("A foreign discount")
    claude = Claude(sandbox).task().answer("Later")
    Codex(sandbox, age=1).user("What was I doing?")
    calls = [{}, {"query": "discount"}, {"id": claude.id}, {"id": foreign.id}, {"project_path": str(foreign.folder)}]
    tools, (latest, found, one, unknown, refused) = serve(sandbox, *calls)
    assert "read_conversations" in tools
    assert "> Add a discount to the cart" in latest and "still fails" not in latest
    assert claude.id in found and "> user: Add a discount to the cart" in found and "foreign" not in found
    assert "still fails" in one and "Later" in one
    assert unknown.startswith("Error: There is no conversation") and "no parameter 'project_path'" in refused


def test_allow_tools_read_covers_the_tool_only_while_it_exists(sandbox):
    settings = sandbox.home / ".claude/settings.json"
    sandbox.run(*SETUP, "--allow-tools", "read")
    for value in ("on", "off"):
        sandbox.run("configure", "--yes", "--conversations", value)
        assert ("read_conversations" in settings.read_text()) == (value == "on")
