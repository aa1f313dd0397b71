import json

import pytest

from support.terminal import CTRL_C, ENTER

pytestmark = pytest.mark.slow

SETUP = ("setup", "--provider", "contextstream", "--editors", "claude,cursor", "--no-verify")
SIGN_IN, PLAN = "How do you want to sign in", "Apply this plan?"


def cursor_entry(sandbox):
    return json.loads((sandbox.home / ".cursor" / "mcp.json").read_text())["mcpServers"]["contextstream"]


def test_first_minute_takes_five_answers_and_a_rerun_changes_nothing(sandbox, service, start):
    service.device = "pending"
    service.add_workspace("Side projects")
    wizard = start("setup").see("Where should").point_at("ContextStream").answer("Where should")
    wizard.answer(SIGN_IN).see("Waiting for you")
    assert any(row.strip("│ ") == service.user_code for row in wizard.visible.splitlines())
    assert f"{service.url}/device?user_code={service.user_code}" in wizard.visible
    service.device = "approve"
    wizard.answer("Which editors?").pick("Which workspace?", "Side projects").see("Side projects / website (new)")
    assert service.projects == []
    wizard.pick(PLAN, "See the diff").see("q goes back")
    while '"X-ContextStream-API-Key"' not in wizard.visible:
        before = wizard.visible
        wizard.press(" ").until(lambda before=before: wizard.visible != before, "the next page")
    wizard.press("q").answer(PLAN).finish()

    assert wizard.answers == 5 + 1  # Opening the diff is the extra one.
    (key,) = service.minted
    assert key[3:-4] not in wizard.raw
    assert key in cursor_entry(sandbox)["headers"].values()
    assert "answers through the entry for Claude Code" in wizard.words
    link = json.loads((sandbox.project / ".contextstream" / "config.json").read_text())
    assert (link["workspace_name"], link["project_id"]) == ("Side projects", service.projects[0]["id"])

    before = sandbox.snapshot(times=True)
    again = start("setup", "--no-verify").answer("Where should").answer("Which editors?")
    again.see("no file needs to change").see("Side projects / website").answer(PLAN).finish()
    assert sandbox.snapshot(times=True) == before
    assert (len(service.minted), len(service.projects)) == (1, 1)


@pytest.mark.parametrize(("outcome", "message"), [("deny", "was denied"), ("expire", "code expired")])
def test_failed_login_says_why_and_is_offered_again(service, start, outcome, message):
    service.device = outcome
    wizard = start(*SETUP).answer(SIGN_IN).see(message).see(SIGN_IN)
    assert service.minted == []
    service.device = "approve"
    wizard.answer(SIGN_IN).answer(PLAN).finish()
    assert len(service.minted) == 1


def test_wrong_pasted_key_is_asked_for_again_and_neither_shows(sandbox, service, start):
    wizard = start(*SETUP).pick(SIGN_IN, "Paste").answer("Paste your key", "cs_mistyped_key").see("401")
    wizard.answer(SIGN_IN).answer("Paste your key", f' "Bearer {service.key}" ').see(PLAN)
    assert not sandbox.state.exists()
    wizard.answer(PLAN).finish()
    assert service.key in cursor_entry(sandbox)["headers"].values()
    assert "mistyped" not in wizard.raw
    assert service.key[3:-4] not in wizard.raw


def test_new_key_outranks_a_rejected_one_in_the_environment(sandbox, service, start):
    wizard = start(*SETUP, env={"CONTEXTSTREAM_API_KEY": "cs_revoked"}).see("401")
    wizard.answer(SIGN_IN).answer(PLAN).finish()
    assert service.minted[0] in cursor_entry(sandbox)["headers"].values()


def test_oauth_works_beside_a_rejected_stored_key_and_is_where_a_rerun_starts(sandbox, signed_in, start):
    signed_in.revoke(signed_in.key)
    wizard = start(*SETUP).see("recommended for VS Code").pick(SIGN_IN, "In each editor").answer(PLAN).finish()
    assert "X-ContextStream-API-Key" not in cursor_entry(sandbox)["headers"]

    wizard = start(*SETUP).see(SIGN_IN)
    assert wizard.pointed.startswith("In each editor")
    wizard.pick(SIGN_IN, "In the browser").answer(PLAN).finish()
    assert signed_in.minted[0] in cursor_entry(sandbox)["headers"].values()


def test_minted_key_outlives_a_cancelled_plan_and_its_place_is_announced(sandbox, service, start):
    del sandbox.env["CTXUP_CREDENTIAL_STORE"]
    sandbox.env["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    wizard = start(*SETUP).answer(SIGN_IN).pick(PLAN, "Cancel").finish(1)
    assert wizard.words.count("in a private file") == 1
    assert sandbox.run("whoami", "--json").json["account"] == service.email
    assert not (sandbox.home / ".cursor" / "mcp.json").exists()


def test_no_key_is_minted_that_could_not_be_stored(sandbox, service, start):
    env = {"CTXUP_CREDENTIAL_STORE": "keyring", "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}
    start(*SETUP, env=env).answer(SIGN_IN).see("keyring")
    assert service.requests_to("/auth/device/start") == []


def test_enter_pressed_during_the_wait_does_not_apply_the_plan(sandbox, service, start):
    service.device = "pending"
    wizard = start(*SETUP).answer(SIGN_IN).see("Waiting for you").press(ENTER * 3)
    service.device = "approve"
    wizard.pick(PLAN, "Cancel").finish(1)
    assert not (sandbox.home / ".cursor" / "mcp.json").exists()


@pytest.mark.parametrize("last", ["Where should", SIGN_IN, "Waiting", "Which editors?", "Name your", PLAN, "q goes"])
def test_ctrl_c_at_any_step_changes_nothing(sandbox, service, start, last):
    service.workspaces.clear()
    service.device = "pending"
    before = sandbox.snapshot()
    wizard = start("setup")
    for step in ("Where should", SIGN_IN, "Waiting", "Which editors?", "Name your", PLAN, "q goes"):
        wizard.see(step)
        if step == last:
            break
        if step == "Waiting":
            service.device = "approve"
        elif step == "Where should":
            wizard.pick(step, "ContextStream")
        elif step == PLAN:
            wizard.pick(PLAN, "See the diff")
        else:
            wizard.answer(step)
    wizard.press(CTRL_C).finish(130)
    assert wizard.visible.endswith("Stopped. No editor's file was changed.")
    assert not wizard.screen.cursor.hidden
    assert sandbox.snapshot() == before
    assert service.workspaces == []


def test_dry_run_neither_signs_in_nor_asks_for_confirmation(sandbox, service, start):
    before = sandbox.snapshot(state=True)
    wizard = start("setup", "--dry-run").pick("Where should", "ContextStream").answer("Which editors?").finish()
    assert "+++ ~/.cursor/mcp.json" in wizard.text
    assert sandbox.snapshot(state=True) == before
    assert service.requests == []


def test_offline_takes_a_pasted_key_on_trust(sandbox, service, start):
    wizard = start(*SETUP, "--offline").see(SIGN_IN)
    assert "In the browser" not in wizard.visible
    wizard.answer(SIGN_IN).answer("Paste your key", service.key).answer(PLAN).finish()
    assert "not checked" in wizard.words
    assert service.key in cursor_entry(sandbox)["headers"].values()
    assert service.requests == []


def test_service_that_is_down_is_not_blamed_on_the_key(signed_in, start):
    signed_in.fail("/auth/me", "html")
    wizard = start(*SETUP).finish(1)
    assert "error:" in wizard.text
    assert SIGN_IN not in wizard.raw
