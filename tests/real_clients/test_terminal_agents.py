"""Eight more editors use what ctxup wrote. They are slow to start, so each conversation is checked for many things."""

import pytest

from ctxup.editors.registry import EDITORS
from support.clients import CONNECTED, only
from support.sandbox import write
from support.terminal_agents import AGENTS

pytestmark = pytest.mark.slow_clients

TALKING = [each for each in AGENTS if each != "qoder"]
GLOBAL_LAYER = "Each project keeps its memory"
PROJECT_LAYER = "This repository keeps its memory"
TOPIC = "How we number what we bill"
NOTE = "Each tenant has a sequence of its own."
DENIAL = "This project is indexed in ContextStream."


@pytest.fixture
def client(request, sandbox, model):
    sandbox.repository()
    write(sandbox.project / ".opencontext" / "billing.md", f"---\ndescription: {TOPIC}\n---\n{NOTE}\n")
    return AGENTS[request.param](sandbox, model)


@pytest.fixture
def skill_description(sandbox):
    def read():
        text = next(sandbox.root.glob("*/.*/skills/*/SKILL.md")).read_text()
        return text.partition("description:")[2].strip(' "')[:40]

    return read


def read_the_topic(client):
    """The model's first request, and the one after it has called our server."""
    turns = client.converse("Hello", *client.calls("opencontext", "read_context", topic="billing"))
    answered = next((turn for turn in turns if NOTE in turn.text), None)
    assert answered, turns[-1].text[-1500:]
    assert answered is not turns[0]
    return turns[0], answered


@only(*TALKING)
def test_a_users_setup_gives_the_model_the_tools_the_rules_the_hooks_text_and_the_skill(
    client, set_up_local, skill_description
):
    set_up_local("--allow-tools", "all")
    client.trust_folder()

    first, answered = read_the_topic(client)

    seen = EDITORS[client.id].seen_working
    assert first.text.count(PROJECT_LAYER) == 1
    # The pinned Crush is older than its user-level rule file.
    assert first.text.count(GLOBAL_LAYER) == (client.id != "crush")
    assert answered.text.replace(f"description: {TOPIC}", "").count(TOPIC) == ("hooks" in seen)
    assert f"{first.text}{first.body['tools']}".count(skill_description()) == ("skills" in seen)


@only(*(each for each in TALKING if each != "openhands"))
def test_a_projects_own_files_are_enough(client, set_up_local, ctxup_on_path):
    set_up_local("--scope", "project", "--hooks", "advise")
    client.trust_folder()
    client.approves_everything = True  # Permissions are only ever written at user level.

    first, answered = read_the_topic(client)

    assert first.text.count(PROJECT_LAYER) == 1
    assert answered.text.replace(f"description: {TOPIC}", "").count(TOPIC) == (client.id in ("droid", "grok", "pi"))


@only("grok")
def test_grok_gets_everything_once_beside_the_editors_whose_files_it_also_reads(client, set_up_local):
    set_up_local("--allow-tools", "all", editors="claude,cursor,grok")
    client.trust_folder()

    first, answered = read_the_topic(client)

    assert first.text.count(GLOBAL_LAYER) == first.text.count(PROJECT_LAYER) == 1
    assert answered.text.replace(f"description: {TOPIC}", "").count(TOPIC) == 1


@only("qoder")
@pytest.mark.parametrize("scope", ["global", "project"])
def test_qoder_connects_and_finds_the_skill(client, set_up_local, ctxup_on_path, skill_description, scope):
    set_up_local("--scope", scope, "--allow-tools", "all")
    client.trust_folder()
    client.approve_server("opencontext")

    assert client.status("opencontext") == CONNECTED
    assert client.run("skills", "list").text.count(skill_description()) == 1


@only("droid", "pi", "qoder")
def test_doctor_passes_on_the_editors_own_answer(sandbox, client, set_up_local):
    set_up_local("--scope", "global")
    client.trust_folder()
    (sandbox.bin / client.command).symlink_to(client.program)

    said = sandbox.run("doctor", "--ask-editors").out

    assert f"`{client.command} mcp list` says that the editor connected" in said


@pytest.mark.parametrize(
    ("client", "auth"),
    [(each, "inline") for each in AGENTS] + [(each, "env") for each in AGENTS if EDITORS[each].dialect.variable],
    indirect=["client"],
)
def test_a_remote_entry_sends_its_key(client, service, set_up_contextstream, auth):
    set_up_contextstream("--auth", auth, "--hooks", "off", "--allow-tools", "all", "--no-verify")
    if auth == "env":
        # The bridge would find the stored key, and so hide a reference that does not work.
        client.env["CONTEXTSTREAM_API_KEY"] = service.issue_key()
        service.revoke(service.key)
    client.trust_folder()
    service.requests.clear()

    if client.id in ("droid", "qoder"):
        assert client.status("contextstream") == CONNECTED
    else:
        client.converse("Hello", *client.calls("contextstream", "help", action="version"))

    assert any(service.mcp.admits(request) for request in service.requests_to("/mcp", "POST"))


@only("droid", "grok", "kimi", "openhands")
def test_a_broad_search_is_denied_once(sandbox, client, service, set_up_contextstream):
    write(sandbox.project / "haystack.txt", "a needle in the hay\n")
    project = service.add_project("shop")["id"]
    service.indexed.add(project)
    set_up_contextstream("--hooks", "enforce", "--project-id", project)
    client.trust_folder()

    # In Grok, the first two calls deliver what the start and prompt hooks said.
    turns = client.converse("Find it", *[client.search] * (4 if client.id == "grok" else 2))

    assert turns[-1].text.count(DENIAL) == 1
    assert turns[-1].text.count("haystack.txt") > turns[0].text.count("haystack.txt")
