"""The readers on files that the real editors have just written, and a task that crosses from one to another."""

import pytest

from support.clients import CLIENTS
from support.fake_model import ANSWER, Call
from support.sandbox import write
from support.slow_clients import SLOW_CLIENTS
from support.terminal_agents import AGENTS

pytestmark = pytest.mark.real_clients

EVERY_CLIENT = CLIENTS | SLOW_CLIENTS | AGENTS
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
REQUEST = "Add a seasonal discount to the cart"
FILE = "seasonal_cart.py"
COMMAND = "echo $((4200 + 42)); exit 3"
PINNED = "Prices are whole cents"


def work_in(editor, path):
    """The flags that let the editor work unasked, and its calls to write a file and run a command that fails."""
    file, shell = {"file_path": path, "content": "x\n"}, {"command": COMMAND}
    patch = f"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {FILE}\n+x\n*** End Patch\nEOF"
    described = {**shell, "description": "Test"}
    risk = {"summary": "Test", "riskLevel": "low", "riskLevelReason": "It only prints"}
    return {
        "claude": (["--allowedTools=Write,Bash"], Call("Write", file), Call("Bash", shell)),
        "codex": (
            ["--sandbox=danger-full-access"],
            Call("exec_command", {"cmd": patch}),
            Call("exec_command", {"cmd": COMMAND}),
        ),
        "gemini": (["--yolo"], Call("write_file", file), Call("run_shell_command", shell)),
        "qwen": (["--yolo"], Call("write_file", file), Call("run_shell_command", {**shell, "is_background": False})),
        "opencode": ([], Call("write", {"filePath": path, "content": "x\n"}), Call("bash", described)),
        "copilot-cli": (
            ["--allow-all-tools"],
            Call("create", {"path": path, "file_text": "x\n"}),
            Call("bash", described),
        ),
        "cline": ([], Call("editor", {"path": path, "new_text": "x\n"}), Call("run_commands", {"commands": [COMMAND]})),
        "pi": ([], Call("write", {"path": path, "content": "x\n"}), Call("bash", shell)),
        "droid": (["--auto", "high"], Call("Create", file), Call("Execute", {**shell, **risk})),
    }[editor]


def with_flags(client, flags):
    plain = type(client).prompt_arguments
    client.prompt_arguments = lambda prompt: (*plain(client, prompt), *flags)
    return client


def begin_task(client):
    flags, *calls = work_in(client.id, str(client.project / FILE))
    with_flags(client, flags).converse(f"{REQUEST}, with the token {TOKEN}", *calls)
    (client.project / FILE).unlink()  # Or else an editor's own listing of the folder would name it.
    with_flags(client, [])


@pytest.fixture
def editors(sandbox, model):
    """Sets up the memory, with a pinned note so that the hooks' text gets into the transcripts."""

    def set_up(*ids, conversations="on"):
        write(sandbox.project / ".opencontext/prices.md", f"---\npinned: true\n---\n# {PINNED}\n")
        sandbox.repository()
        clients = [EVERY_CLIENT[each](sandbox, model) for each in ids]
        flags = ("--editors", ",".join(ids), "--allow-tools", "read", "--conversations", conversations)
        sandbox.run("setup", "--yes", "--no-verify", "--provider", "local", *flags)
        for client in clients:
            client.trust_folder()
            client.trust_hooks()
        return clients

    return set_up


@pytest.mark.parametrize(
    "editor", ["claude", "codex", "gemini", "opencode", "copilot-cli", "qwen", "cline", "pi", "droid"]
)
def test_the_reader_finds_the_task_and_nothing_else(sandbox, editors, editor):
    (client,) = editors(editor)
    begin_task(client)
    (listed,) = sandbox.run("conversations", "list", "--json").json["conversations"]
    (shown,) = sandbox.run("conversations", "show", listed["id"], "--json").json["conversations"]
    assert (listed["editor"], listed["project"]) == (editor, str(sandbox.project))
    assert [(each["kind"], each["text"], each["failed"]) for each in shown["messages"]] == [
        ("prompt", f"{REQUEST}, with the token ********", False),
        ("edit", str(sandbox.project / FILE), False),
        ("command", COMMAND, True),
        ("answer", ANSWER, False),
    ]
    assert "exit code 3" in sandbox.run("handoff").out


def assert_handed_over(turn):
    for expected in (REQUEST, FILE, COMMAND):
        assert expected in turn.text
    assert TOKEN[4:] not in turn.text


def titles(sandbox):
    return [each["title"] for each in sandbox.run("conversations", "list", "--json").json["conversations"]]


# Without a terminal, Cline and Droid run no prompt hook.
@pytest.mark.parametrize("others", [("codex", "gemini", "opencode"), ("qwen", "copilot-cli", "pi")], ids="-".join)
def test_a_task_begun_in_claude_code_reaches_other_editors_on_go_on(sandbox, editors, others):
    claude, *clients = editors("claude", *others)
    begin_task(claude)
    for client in clients:
        assert_handed_over(client.converse("go on")[0])
    # The handoff itself was not taken for the user's words.
    assert titles(sandbox)[:3] == ["go on"] * 3


def test_a_task_begun_in_codex_reaches_claude_code_on_go_on_and_through_the_tool(editors):
    codex, claude = editors("codex", "claude")
    begin_task(codex)
    first, last = claude.converse("What is Codex doing?", claude.call("opencontext", "read_conversations"))
    assert REQUEST in first.text and COMMAND not in first.text
    assert_handed_over(last)
    for transcript in (claude.home / ".claude/projects").glob("*/*.jsonl"):
        transcript.unlink()
    claude.sandbox.run("conversations", "forget", "--all", "--editors", "claude")
    assert_handed_over(claude.converse("go on")[0])


def test_with_the_setting_off_nothing_reaches_them(sandbox, editors):
    claude, *others = editors("claude", "codex", "gemini", "opencode", conversations="off")
    begin_task(claude)
    for client in (*others, claude):
        (turn,) = client.converse("go on")
        assert PINNED in turn.text
        assert not any(text in turn.text for text in (REQUEST, FILE, COMMAND, TOKEN, "read_conversations"))
    assert not (sandbox.data / "conversations").exists()


def test_the_users_words_come_back_after_claude_code_compacts(editors):
    (claude,) = editors("claude")
    begin_task(claude)
    claude.run("-p", "/compact", "--continue")
    (turn,) = with_flags(claude, ["--continue"]).converse("What next?")
    after = turn.text.partition("This conversation was compacted.")[2]
    assert f"> {REQUEST}, with the token ********" in after and f"> {FILE}" in after


@pytest.mark.parametrize("editor", ["claude", "gemini", "pi"])
def test_the_resume_command_opens_the_conversation_and_the_reader_follows(sandbox, editors, editor):
    (client,) = editors(editor)
    client.converse(REQUEST)
    (listed,) = sandbox.run("conversations", "list", "--json").json["conversations"]
    (turn,) = with_flags(client, listed["resume"].split()[1:]).converse("Use cents")
    assert REQUEST in turn.text
    assert f"> {REQUEST}\n\nThe user's later instructions, oldest first:\n> Use cents\n" in sandbox.run("handoff").out
    assert titles(sandbox) == [REQUEST]
