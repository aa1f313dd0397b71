"""Pressing Enter through the wizard needs no account, and changes nothing that git sees."""

import json

import pytest

from support.configs import entry_of
from support.sandbox import write

WHERE = "Where should the memory live?"


@pytest.mark.slow
def test_enter_sets_up_the_built_in_memory_at_user_level(sandbox, start):
    write(sandbox.project / "AGENTS.md", "Be brief.\n")
    write(sandbox.project / "docs/adr/0001-use-postgres.md", "# Use Postgres\n\nStatus: accepted\n\nWe use it.\n")
    sandbox.repository()
    start("setup").answer(WHERE).answer("Which editors?").answer("Apply this plan?").answer("Import 1 note?").finish()
    assert entry_of(sandbox, "claude") and entry_of(sandbox, "cursor")
    assert sandbox.git("status", "--porcelain") == ""


@pytest.mark.slow
@pytest.mark.parametrize("answer", ["Not now", "Yes"])
def test_the_bans_in_a_rule_file_are_offered_and_enter_declines(sandbox, start, answer):
    write(sandbox.project / "AGENTS.md", "- Never run `make nuke`.\n")
    sandbox.repository()
    wizard = start("setup").answer(WHERE).answer("Which editors?").answer("Apply this plan?").see("? Your rules ban")
    assert "Found 1 rule against a command in AGENTS.md" in wizard.words and wizard.pointed.startswith("Not now")
    wizard.pick("Your rules ban", answer).finish()
    assert ("offers them again" in wizard.words) == (answer == "Not now")
    assert sandbox.run("memory", "recall", "--command", "make nuke", "--json").json["paused"] == (answer == "Yes")
    assert (sandbox.git("status", "--porcelain") == "") == (answer == "Not now")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("evidence", "preselected"),
    [("variable", "Notarium"), ("stored key", "ContextStream"), ("entry", "ContextStream"), ("flag", "ContextStream")],
)
def test_a_key_or_an_entry_preselects_its_service(sandbox, start, service, evidence, preselected):
    if evidence == "stored key":
        sandbox.run("login", "--api-key-stdin", stdin=service.key)
    elif evidence == "entry":
        write(
            sandbox.home / ".cursor/mcp.json", json.dumps({"mcpServers": {"contextstream": {"url": service.mcp_url}}})
        )
    flags = ("--auth", "oauth") if evidence == "flag" else ()
    wizard = start("setup", *flags, env={"NOTARIUM_TOKEN": "ntp_token"} if evidence == "variable" else {})
    assert preselected in wizard.see(WHERE).see("Built-in memory").pointed
