import json

import pytest

from support.sandbox import write
from support.terminal import CTRL_U, ESCAPE

pytestmark = pytest.mark.slow

SETUP = ("setup", "--provider", "contextstream", "--editors", "claude", "--no-verify")
NOTARIUM = ("setup", "--provider", "notarium", "--editors", "claude,cursor", "--no-verify")
PLAN = "Apply this plan?"


def link_of(sandbox):
    path = sandbox.project / ".contextstream" / "config.json"
    link = json.loads(path.read_text()) if path.exists() else None
    return link and {name: value for name, value in link.items() if name.startswith(("workspace_", "project_"))}


def test_only_workspace_and_the_project_named_like_the_folder_are_not_asked_for(sandbox, signed_in, start):
    signed_in.add_project("api")
    project = signed_in.add_project("Website")
    wizard = start(*SETUP).see("Acme / Website").answer(PLAN).finish()
    assert wizard.answers == 1
    assert link_of(sandbox)["project_id"] == project["id"]
    assert len(signed_in.projects) == 2


def test_first_workspace_is_created_only_after_the_confirmation(sandbox, signed_in, start):
    signed_in.workspaces.clear()
    wizard = start(*SETUP).answer("Name your first workspace", CTRL_U + "Lab").see("Lab (new) / website (new)")
    assert signed_in.workspaces == []
    wizard.answer(PLAN).finish()
    (workspace,), (project,) = signed_in.workspaces, signed_in.projects
    assert (workspace["name"], project["workspace_id"]) == ("Lab", workspace["id"])
    assert link_of(sandbox)["project_id"] == project["id"]


def test_dry_run_creates_no_workspace(sandbox, signed_in, start):
    signed_in.workspaces.clear()
    before = sandbox.snapshot(state=True)
    start(*SETUP, "--dry-run").answer("Name your first workspace").finish()
    assert (signed_in.workspaces, signed_in.projects) == ([], [])
    assert sandbox.snapshot(state=True) == before


def test_long_list_of_workspaces_is_searched_and_names_stay_text(sandbox, signed_in, start):
    signed_in.page_cap = 7
    for number in range(30):
        signed_in.add_workspace(f"Team {number}")
    odd = signed_in.add_workspace("[red]odd[/red]\x1b]0;title\x07")
    wizard = start(*SETUP).see("22 more").press("odd").see("[red]odd[/red]\\x1b]0;title\\x07")
    wizard.answer("Which workspace?").answer(PLAN).finish()
    assert "\x1b]" not in wizard.raw
    assert link_of(sandbox)["workspace_id"] == odd["id"]


def test_project_is_changed_on_the_plan_screen(sandbox, signed_in, start):
    signed_in.add_project("api")
    wizard = start(*SETUP).pick(PLAN, "Project").pick("Which project", "api").see("Acme / api")
    wizard.pick(PLAN, "Project").see("Which project").press(ESCAPE).see("Acme / api")
    wizard.pick(PLAN, "Project").pick("Which project", "A new project").answer("Name of", CTRL_U + "shop")
    wizard.see("Acme / shop (new)").answer(PLAN).finish()
    assert [project["name"] for project in signed_in.projects] == ["api", "shop"]
    assert link_of(sandbox)["project_name"] == "shop"


def test_folder_left_unlinked_stays_so_on_a_rerun(sandbox, signed_in, start):
    start(*SETUP).pick(PLAN, "Project").pick("Which project", "Do not link").see("not linked").answer(PLAN).finish()
    start(*SETUP).see("no file needs to change").see("not linked").answer(PLAN).finish()
    assert (link_of(sandbox), signed_in.projects) == (None, [])
    assert (sandbox.project / "CLAUDE.md").exists()


def test_linked_folder_keeps_its_link_through_a_change_of_scope(sandbox, signed_in, start):
    link = {"workspace_id": signed_in.add_workspace("Other")["id"], "workspace_name": "Other"}
    write(sandbox.project / ".contextstream" / "config.json", json.dumps(link))
    wizard = start(*SETUP).pick(PLAN, "Scope").pick("Where should it", "global").pick("Which workspace?", "Acme")
    wizard.pick(PLAN, "Scope").pick("Where should it", "all").answer(PLAN).finish()
    assert (link_of(sandbox), signed_in.projects) == (link, [])


def test_global_scope_creates_no_project(sandbox, signed_in, start):
    start(*SETUP).pick(PLAN, "Scope").pick("Where should it", "global").answer(PLAN).finish()
    assert [path.name for path in sandbox.project.iterdir()] == [".git"]
    assert signed_in.projects == []


def test_flags_answer_the_workspace_and_the_project(sandbox, signed_in, start):
    other = signed_in.add_workspace("Other")
    start(*SETUP, "--workspace-id", other["id"], "--project-name", "shop").see("Other / shop").answer(PLAN).finish()
    assert (link_of(sandbox)["workspace_id"], link_of(sandbox)["project_name"]) == (other["id"], "shop")


def test_outside_a_project_only_the_workspace_is_chosen(sandbox, signed_in, start):
    other = signed_in.add_workspace("Other")
    start(*SETUP, cwd=sandbox.home).pick("Which workspace?", "Other").answer(PLAN).finish()
    assert other["id"] in (sandbox.home / ".claude.json").read_text()
    assert signed_in.projects == []


def test_scan_moves_no_link(sandbox, signed_in, start):
    link = {"workspace_id": signed_in.add_workspace("Other")["id"], "workspace_name": "Other"}
    write(sandbox.project / ".contextstream" / "config.json", json.dumps(link))
    sandbox.repository(sandbox.home / "src" / "api")
    start(*SETUP, "--scan", "~/src").see("2 projects").answer(PLAN).finish()
    assert link_of(sandbox) == link


def test_notarium_takes_five_answers(sandbox, service, start):
    wizard = start("setup").pick("Where should", "Notarium").answer("Address of", service.notarium_url)
    wizard.answer("Paste an API token", service.notarium_token).answer("Which editors?").answer(PLAN).finish()
    assert wizard.answers == 5
    assert "answers through the entry for" in wizard.words
    assert service.notarium_token[4:-4] not in wizard.raw
    assert "acme/website" in (sandbox.project / "CLAUDE.md").read_text()
    assert "start_session" not in [tool for tool, _ in service.tool_calls]

    again = start("setup", "--no-verify").answer("Where should").answer("Address of").answer("Which editors?")
    again.see("no file needs to change").answer(PLAN).finish()


def test_notarium_asks_again_for_a_wrong_address_or_token_and_lists_handles(sandbox, service, start):
    service.notarium_projects += [
        {"handle": "acme/old", "displayName": "Old", "status": "archived"},
        {"handle": "acme/shop", "displayName": "Shop", "status": "active"},
    ]
    wizard = start(*NOTARIUM).answer("Address of", "ftp://127.0.0.1").see("✗")
    wizard.answer("Address of", f"{CTRL_U}{service.url}/nowhere").see("404")
    wizard.answer("Address of", CTRL_U + service.notarium_url).answer("Paste an API token", "ntp_wrong")
    wizard.see("did not accept").answer("Paste an API token", service.notarium_token).see("acme/shop")
    assert "acme/old" not in wizard.visible
    wizard.pick("Which project", "acme/shop").answer(PLAN).finish()
    assert "acme/shop" in (sandbox.project / "CLAUDE.md").read_text()


def test_open_notarium_asks_for_no_token(sandbox, service, start):
    service.notarium_auth = False
    wizard = start(*NOTARIUM, "--url", service.notarium_url).answer(PLAN).finish()
    assert "this server is open" in wizard.words
    assert "acme/website" in (sandbox.project / "CLAUDE.md").read_text()


def test_notarium_without_a_token_leaves_the_sign_in_to_the_editors(sandbox, service, start):
    start(*NOTARIUM, "--url", service.notarium_url).answer("Paste an API token").answer(PLAN).finish()
    entry = json.loads((sandbox.home / ".cursor" / "mcp.json").read_text())["mcpServers"]["notarium"]
    assert entry == {"url": f"{service.notarium_url}/mcp"}
