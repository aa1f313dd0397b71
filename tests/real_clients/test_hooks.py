"""Each editor runs the hooks that ctxup wrote, and the model is told what they answer."""

import os

import pytest

from support.clients import only
from support.sandbox import write

pytestmark = pytest.mark.real_clients

WITH_HOOKS = ("claude", "codex", "gemini", "qwen", "copilot-cli")
PREVENTION = "Take a snapshot of the ledger first."
ON_THE_SUBJECT = "Please run the database migration"
FROM_PROMPT_HOOK = "that match the prompt"
DENIAL = "This project is indexed in ContextStream."
FOUND = "haystack.txt"


def lesson(severity):
    return {"title": "Back up before a database migration", "prevention": PREVENTION, "severity": severity}


@only("claude")
def test_captured_lesson_comes_back_unasked_in_a_new_conversation(client, set_up_local):
    set_up_local("--allow-tools", "all")
    client.trust_folder()
    first, *_ = client.converse("That was wrong", client.call("opencontext", "capture_lesson", **lesson("medium")))
    assert "call `mcp__opencontext__capture_lesson`" in first.text
    assert PREVENTION not in first.text

    (turn,) = client.converse(ON_THE_SUBJECT)
    assert turn.text.count(PREVENTION) == 1


@only(*WITH_HOOKS)
@pytest.mark.parametrize("scope", ["global", "project"])
def test_memory_reaches_the_model_once_at_the_start_and_with_a_prompt(
    sandbox, client, set_up_local, ctxup_on_path, scope
):
    # The opening has room for only some of these, so the oldest can arrive only by matching the prompt.
    memory = sandbox.project / ".opencontext"
    oldest = write(memory / "zz-migrations.md", f"---\ndescription: Database migration\n---\n{PREVENTION}\n")
    os.utime(oldest, (0, 0))
    write(memory / "layout.md", "---\ndescription: How the shop is laid out\npinned: true\n---\nBy area.\n")
    for number in range(200):
        write(
            memory / f"area-{number:02}.md", f"---\ndescription: Conventions of area {number} of the shop\n---\nNone.\n"
        )
    # All of them, since some editors also run the hooks of others.
    set_up_local("--scope", scope, editors=",".join(WITH_HOOKS))
    client.trust_folder()
    client.trust_hooks()

    turn = client.converse(ON_THE_SUBJECT)[0]
    assert turn.text.count("How the shop is laid out") == 1
    assert turn.text.count(PREVENTION) == 1
    assert PREVENTION in turn.text.partition(FROM_PROMPT_HOOK)[2]


@pytest.fixture
def enforce(sandbox, client, service, set_up_contextstream):
    def set_up(*flags):
        write(sandbox.project / FOUND, "a needle\n")
        project = service.add_project("shop")
        service.indexed.add(project["id"])
        set_up_contextstream("--hooks", "enforce", "--allow-tools", "all", "--project-id", project["id"], *flags)
        client.trust_folder()
        client.trust_hooks()

    return set_up


@only(*WITH_HOOKS)
def test_broad_search_is_denied_once_and_names_a_tool_that_the_model_has(client, enforce):
    enforce()
    first, denied, repeated, *_ = client.converse("Find it", client.search, client.search)

    assert DENIAL in denied.text
    assert client.tool_name("contextstream", "search") in denied.text.partition(DENIAL)[2].splitlines()[0]
    assert client.tool_name("contextstream", "search") in client.tools(first)
    assert denied.text.count(FOUND) == first.text.count(FOUND)
    assert repeated.text.count(FOUND) > first.text.count(FOUND)


@only("claude")
def test_broad_search_goes_through_while_the_service_is_down(client, service, enforce):
    enforce()
    service.stop()
    first, searched = client.converse("Find it", client.search)

    assert DENIAL not in searched.text
    assert searched.text.count(FOUND) > first.text.count(FOUND)


@only("gemini", "copilot-cli")
def test_editors_that_deny_for_a_missing_hook_still_search_once_ctxup_is_gone(sandbox, client, enforce, ctxup_on_path):
    enforce("--scope", "project")
    (sandbox.bin / "ctxup").unlink()
    first, searched = client.converse("Find it", client.search)

    assert searched.text.count(FOUND) > first.text.count(FOUND)
