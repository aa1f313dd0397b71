"""Each editor starts the built-in memory from the entry that ctxup wrote."""

import pytest

from support.clients import CONNECTED, only
from support.sandbox import write

pytestmark = pytest.mark.real_clients

NOTE = "Invoices are numbered per tenant."


def test_user_entry_connects_until_it_is_uninstalled(sandbox, client, set_up_local):
    set_up_local("--scope", "global")
    client.trust_folder()
    assert client.status("opencontext") == CONNECTED

    sandbox.run("uninstall", "--yes")
    assert client.status("opencontext") is None


def test_project_entry_connects_once_trusted_until_it_is_uninstalled(sandbox, client, set_up_local, ctxup_on_path):
    set_up_local("--scope", "project")
    client.trust_folder()
    client.approve_server("opencontext")
    assert client.status("opencontext") == CONNECTED

    sandbox.run("uninstall", "--yes")
    assert client.status("opencontext") is None


def test_topic_saved_in_the_first_conversation_is_read_in_the_next(sandbox, client, set_up_local):
    set_up_local("--hooks", "off", "--allow-tools", "all")
    client.trust_folder()

    turns = client.converse("Remember this", client.call("opencontext", "save_context", topic="billing", content=NOTE))
    saved = sandbox.project / ".opencontext" / "billing.md"
    assert saved.exists(), turns[-1].text[-1000:]
    assert NOTE in saved.read_text()
    assert client.tool_name("opencontext", "save_context") in turns[0].tools

    before, after, *_ = client.converse("Look it up", client.call("opencontext", "read_context", topic="billing"))
    assert NOTE not in before.text
    assert NOTE in after.text


@only("claude", "codex", "gemini", "qwen", "copilot-cli")
def test_saving_is_refused_without_the_flag_and_when_only_reading_is_allowed(sandbox, client, set_up_local):
    write(sandbox.project / ".opencontext" / "billing.md", f"# Billing\n\n## Numbers\n\nSee below.\n\n{NOTE}\n")
    save = client.call("opencontext", "save_context", topic="unasked", content="text")
    set_up_local("--hooks", "off")
    client.trust_folder()
    client.converse("Remember this", save)
    assert not (sandbox.project / ".opencontext" / "unasked.md").exists()

    sandbox.run("configure", "--allow-tools", "read")
    before, after, *_ = client.converse("Again", client.call("opencontext", "read_context", topic="billing"), save)
    assert NOTE not in before.text
    assert NOTE in after.text
    assert not (sandbox.project / ".opencontext" / "unasked.md").exists()


@only("claude", "qwen")
def test_editor_that_loads_our_tools_up_front_still_works_once_ctxup_is_gone(client, set_up_local):
    set_up_local("--scope", "project")
    client.trust_folder()
    client.approve_server("opencontext")
    turn = client.converse("Hello")[0]
    assert client.tool_name("opencontext", "save_context") not in turn.tools


@only("claude")
@pytest.mark.parametrize("on_path", [True, False])
@pytest.mark.parametrize("scopes", [("global", "project"), ("project", "global")])
def test_a_user_level_and_a_project_entry_work_together(sandbox, client, set_up_local, request, scopes, on_path):
    if on_path:
        request.getfixturevalue("ctxup_on_path")
    for scope in scopes:
        set_up_local("--scope", scope)
    client.trust_folder()
    client.approve_server("opencontext")

    listed = client.run("mcp", "list").text
    assert "✔ Connected" in listed and "Conflicting" not in listed, listed

    sandbox.run("uninstall", "--yes")
    assert client.status("opencontext") is None
