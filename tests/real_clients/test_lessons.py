"""After a default setup, a lesson that one editor saved reaches another at each moment.

The model is scripted, so this shows delivery, not obedience. Editors are slow, so one conversation has every moment.
"""

import json
import subprocess
import urllib.request

import pytest

from ctxup.editors.registry import EDITORS
from support.agent_tools import TOOLS
from support.clients import CLIENTS, merge, only
from support.fake_model import Subagent
from support.sandbox import CTXUP, write
from support.slow_clients import Cline, Kilo
from support.terminal_agents import AGENTS

pytestmark = pytest.mark.real_clients

EVERY_CLIENT = {**CLIENTS, **AGENTS, "cline": Cline, "kilo": Kilo}
PAUSING = (*CLIENTS, "droid", "pi", pytest.param("kilo", marks=pytest.mark.slow_clients))

RULE = "Never run `shipit --now`; open a release ticket instead."
COMMAND = "./shipit --now"
OUTPUT = "Shipped to production"
PAUSE = "ctxup paused this command"
PROMPT = "How does each tenant get its invoice numbers?"
PROMPT_NOTE = "Each tenant has a sequence of its own."
READ_NOTE = "Amounts in here are whole cents."
EDIT_NOTE = "The translators own these words."


@pytest.fixture
def client(request, sandbox, model):
    sandbox.repository()
    program = write(sandbox.project / "shipit", f"#!/bin/sh\necho ran >> {sandbox.project}/runs\necho {OUTPUT}\n")
    program.chmod(0o755)
    client = EVERY_CLIENT[request.param](sandbox, model)
    unapproved = client.prompt_arguments
    client.prompt_arguments = lambda prompt: (*unapproved(prompt), *TOOLS[client.id].approval)
    return client


def runs(sandbox):
    file = sandbox.project / "runs"
    return file.read_text().count("ran") if file.exists() else 0


def other_editor(client):
    return "opencode" if client.id == "pi" else "pi"


def set_up(sandbox, client):
    sandbox.run(
        "setup", "--yes", "--no-verify", "--provider", "local", "--editors", f"{client.id},{other_editor(client)}"
    )
    client.trust_folder()
    client.trust_hooks()


def learn_in_another_editor(sandbox, client):
    other = EVERY_CLIENT[other_editor(client)](sandbox, client.model)
    lesson = {"title": "Releases need a ticket", "prevention": RULE, "severity": "high"}
    other.converse("That was wrong", other.call("opencontext", "capture_lesson", **lesson))


def write_note(folder, name, text, *fields):
    """The text comes late, because an opening with room to spare has the beginning of each note."""
    frontmatter = "\n".join(["---", f"description: About the {name}", *fields, "---"])
    history = "This was agreed in spring, after a long meeting. " * 10
    write(folder / ".opencontext" / f"{name}.md", f"{frontmatter}\n{history}{text}\n")


def note_about_a_file(sandbox, name, text):
    write_note(sandbox.project, name, text, f"paths: ['{name}/**']")
    return str(write(sandbox.project / name / "main.txt", "old\n"))


def first_with(text, turns):
    """The number of the first request that has the text, or None."""
    return next((number for number, turn in enumerate(turns) if text in turn.text), None)


@only(*PAUSING)
def test_a_lesson_from_another_editor_arrives_at_each_moment(sandbox, client, model):
    set_up(sandbox, client)
    learn_in_another_editor(sandbox, client)
    write_note(sandbox.project, "invoice-numbers", PROMPT_NOTE)
    read, edited = note_about_a_file(sandbox, "ledger", READ_NOTE), note_about_a_file(sandbox, "locale", EDIT_NOTE)
    tools, runs_before_retry = TOOLS[client.id], []

    def retry(_):
        runs_before_retry.append(runs(sandbox))
        return tools.run(COMMAND)

    def edit(_):
        # Some editors edit only a file that was read, so its note appears only now.
        (sandbox.root / "locale.md").rename(sandbox.project / ".opencontext/locale.md")
        return tools.edit(edited)

    (sandbox.project / ".opencontext/locale.md").rename(sandbox.root / "locale.md")
    calls = [tools.run(COMMAND), retry, tools.read(read), tools.read(edited), edit]
    if tools.delegate:
        model.subagent = Subagent(PROMPT, tools.read(read), tools.run(COMMAND), tools.run(COMMAND), *tools.finish)
        calls += tools.delegate("Ship it")
    turns = client.converse(PROMPT, *calls)

    assert turns[0].text.count(RULE) == 1
    assert (first_with(PAUSE, turns), runs_before_retry, first_with(OUTPUT, turns)) == (1, [0], 2)
    assert turns[1].text.count(RULE) > 1
    assert (first_with(READ_NOTE, turns), first_with(EDIT_NOTE, turns)) == (3, 5)
    seen = {"start", "tool", "after-tool"}
    # `droid exec` runs no prompt hook.
    if client.id != "droid":
        assert first_with(PROMPT_NOTE, turns) == 0
        seen.add("prompt")
    if tools.delegate:
        inner = model.subagent.turns
        # Nothing reaches Qwen Code's subagent before its first read.
        assert first_with(RULE, inner) == (client.id == "qwen")
        # Gemini CLI does not tell a subagent's calls from its parent's, which was paused already.
        assert (first_with(PAUSE, inner), runs(sandbox)) == ((None, 3) if client.id == "gemini" else (2, 2))
        assert first_with(PROMPT_NOTE, inner) is None
        seen.add("subagent")
    assert seen == set(EDITORS[client.id].hooks_seen)


@only("cline")
def test_clines_cli_is_told_after_each_call_and_never_stopped(sandbox, client):
    set_up(sandbox, client)
    learn_in_another_editor(sandbox, client)
    write_note(sandbox.project, "invoice-numbers", PROMPT_NOTE)
    read, tools = note_about_a_file(sandbox, "ledger", READ_NOTE), TOOLS["cline"]

    turns = client.converse(PROMPT, tools.run("ls"), tools.run(COMMAND), tools.read(read))

    assert [first_with(text, turns) for text in (RULE, OUTPUT, READ_NOTE, PROMPT_NOTE)] == [1, 2, 3, None]
    assert turns[2].text.count(RULE) == turns[1].text.count(RULE) + 1


@only("grok")
@pytest.mark.slow_clients
def test_grok_is_paused_at_once_and_told_the_rest_with_its_calls(sandbox, client, model):
    set_up(sandbox, client)
    sandbox.run("remember", RULE)
    read, tools = note_about_a_file(sandbox, "ledger", READ_NOTE), TOOLS["grok"]
    model.subagent = Subagent(PROMPT, tools.read(read))

    turns = client.converse(PROMPT, tools.run(COMMAND), tools.run(COMMAND), tools.read(read), *tools.delegate("Look"))

    assert [first_with(text, turns) for text in (PAUSE, OUTPUT, READ_NOTE)] == [1, 2, 3]
    assert (first_with(RULE, model.subagent.turns), runs(sandbox)) == (1, 1)


@only("opencode", "pi")
@pytest.mark.parametrize("script", [None, "#!/bin/sh\necho '{\"hookSpecific'\nexit 2\n"], ids=["deleted", "broken"])
def test_a_plugin_lets_everything_through_without_a_working_ctxup(sandbox, client, script):
    (sandbox.bin / "ctxup").symlink_to(CTXUP)
    set_up(sandbox, client)
    sandbox.run("remember", RULE)
    assert all(str(sandbox.bin / "ctxup") in file.read_text() for file in sandbox.home.rglob("ctxup-local.js"))
    (sandbox.bin / "ctxup").unlink()
    if script:
        write(sandbox.bin / "ctxup", script).chmod(0o755)

    client.converse(PROMPT, TOOLS[client.id].run(COMMAND))

    assert runs(sandbox) == 1


@only("gemini")
def test_gemini_resumes_with_the_first_prompt_and_the_opening(sandbox, client):
    set_up(sandbox, client)
    sandbox.run("remember", RULE)
    client.converse(PROMPT)
    first_time = client.prompt_arguments
    client.prompt_arguments = lambda prompt: (*first_time(prompt), "--resume", "latest")

    (turn,) = client.converse("And the credit notes?")

    assert (turn.text.count(PROMPT), turn.text.count(RULE)) == (1, 1)


@only("claude", "codex", "copilot-cli")
def test_an_opening_that_fills_the_editors_limit_arrives_whole(sandbox, client):
    set_up(sandbox, client)
    for number in range(200):
        lesson = f"---\ndescription: 規則{number}：{'請求書の番号は必ず確認する😀' * 4}\ntype: lesson\n---\n"
        write(sandbox.project / ".opencontext" / f"lesson-{number}.md", lesson)
    hook = ("hook", "start", "--provider", "local", "--editor", EDITORS[client.id].hooks.protocol_id)
    reply = json.loads(sandbox.run(*hook, stdin=json.dumps({"cwd": str(sandbox.project)})).out)
    opening = reply.get("hookSpecificOutput", reply)["additionalContext"]

    (turn,) = client.converse("Hello")

    assert len(opening.encode()) > 9000
    assert turn.text.count("規則") == opening.count("規則")


@only("pi")
def test_pi_gets_the_rules_again_after_a_compaction(sandbox, client, model):
    set_up(sandbox, client)
    sandbox.run("remember", RULE)
    merge(sandbox.home / ".pi/agent/settings.json", {"compaction": {"keepRecentTokens": 1}})
    pipe = subprocess.PIPE
    with client.started("--offline", "--model", "fake/fake", "--mode", "rpc", stdin=pipe, stdout=pipe, text=True) as pi:

        def send(until, **command):
            print(json.dumps(command), file=pi.stdin, flush=True)
            assert any(until in (each["type"], each.get("command")) for each in map(json.loads, pi.stdout))

        send("agent_settled", type="prompt", message=PROMPT)
        send("agent_settled", type="prompt", message="And then?")
        send("compact", type="compact")
        send("agent_settled", type="prompt", message="Hello")

    assert (model.turns[-1].text.count(PROMPT), model.turns[-1].text.count(RULE)) == (0, 1)


@only("opencode")
def test_opencode_gets_the_rules_again_as_it_goes_on_after_a_compaction(sandbox, client, model):
    set_up(sandbox, client)
    sandbox.run("remember", RULE)
    with client.started("serve", "--port", "0", stdout=subprocess.PIPE, text=True) as server:
        url = next(line.split()[-1] for line in server.stdout if "http://127.0.0.1" in line)

        def post(path, **body):
            request = urllib.request.Request(
                url + path, json.dumps(body).encode(), {"Content-Type": "application/json"}
            )
            with urllib.request.urlopen(request) as response:
                return json.load(response)

        session = f"/session/{post('/session')['id']}"
        post(f"{session}/message", parts=[{"type": "text", "text": PROMPT}])
        post(f"{session}/summarize", providerID="fake", modelID="fake", auto=True)
        post(f"{session}/message", parts=[{"type": "text", "text": "Hello"}])

    assert [(turn.text.count(PROMPT), turn.text.count(RULE)) for turn in model.turns] == [(1, 1), (0, 1), (0, 1)]
