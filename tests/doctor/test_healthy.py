"""A setup that works has no finding, and doctor's output can be shown to anybody."""

import json
import re
from typing import get_args

import pytest

from ctxup import __version__
from ctxup.doctor.findings import Code
from support.sandbox import REPOSITORY, write
from support.standin import ROUTER_TOOLS


@pytest.mark.parametrize("provider", ["local", "contextstream", "notarium"])
def test_a_healthy_setup_has_no_finding(clinic, provider):
    clinic.setup(provider, "claude,cursor,claude-desktop", hooks="advise", scope="all")
    before = clinic.box.snapshot(state=True, times=True)
    report = clinic.doctor()
    assert (report["findings"], report["skipped"]) == ([], [])
    working = {each["detail"].partition(",")[0]: set(each["editors"]) for each in report["working"]}
    assert working == {"connected": {"claude", "cursor", "claude-desktop"}, "hooks ran": {"claude", "cursor"}}
    assert clinic.box.snapshot(state=True, times=True) == before


@pytest.mark.parametrize("provider", ["contextstream", "notarium"])
@pytest.mark.slow
def test_every_editor_at_both_levels_lacks_only_its_approvals(clinic, provider):
    # Offline, ContextStream's hooks are compared but not run, which keeps this quick.
    hooks = "advise" if provider == "contextstream" else "off"
    clinic.setup(provider, "all", hooks=hooks, scope="all")
    clinic.setup(provider, "all", hooks=hooks, scope="project")
    clinic.service.requests.clear()
    report = clinic.doctor("--offline")
    assert {(each["code"], each["where"][0]["editor"]) for each in report["findings"]} >= {("trust_pending", "claude")}
    assert {each["code"] for each in report["findings"]} == {"trust_pending"}
    assert {each["reason"].partition(", ")[2] for each in report["skipped"]} == {"because of --offline."}
    assert clinic.service.requests == []


@pytest.mark.parametrize("flags", [("--rules", "enhanced"), ("--rules", "minimal"), ("--toolset", "router")])
def test_other_rule_levels_and_the_router_are_healthy_too(clinic, flags):
    if "router" in flags:
        clinic.service.tools = list(ROUTER_TOOLS)
    clinic.setup("contextstream", "cursor,opencode", *flags, scope="all")
    assert clinic.codes() == []


def test_an_oauth_entry_that_answers_401_is_healthy(clinic):
    clinic.setup("contextstream", "vscode", "--auth", "oauth")
    report = clinic.doctor()
    assert report["findings"] == []
    assert "signs in by itself" in report["working"][0]["detail"]


def test_with_nothing_set_up_it_suggests_setup(clinic):
    assert "ctxup setup" in clinic.box.run("doctor").out


def test_another_installers_entry_is_tried_without_a_receipt_and_left_alone(clinic):
    entry = {"url": clinic.service.mcp_url, "headers": {"Authorization": f"Bearer {clinic.service.key}"}}
    clinic.put(clinic.cursor, "contextstream", entry)
    clinic.cursor.chmod(0o600)
    report = clinic.doctor("--repair")
    assert (report["findings"], report["repair"]) == ([], None)
    assert report["working"][0]["editors"] == ["cursor"]
    clinic.service.revoke(clinic.service.key)
    clinic.cannot_repair("key_rejected")


def test_the_same_entry_in_many_projects_is_tried_once(clinic):
    for number in range(5):
        project = clinic.box.repository(clinic.box.root / f"repository{number}")
        clinic.setup("notarium", "cursor", "--auth", "oauth", scope="project", cwd=project)
    clinic.service.requests.clear()
    assert clinic.codes("--all-projects") == []
    assert len(clinic.service.requests_to("/notarium/mcp", "POST")) == 1


@pytest.mark.slow
def test_many_different_entries_are_each_tried(clinic):
    projects = [clinic.box.root / "many" / str(number) for number in range(45)]
    for project in projects:
        (project / ".git").mkdir(parents=True)
    clinic.setup("notarium", "cursor", "--auth", "oauth", "--scan", projects[0].parent, scope="project")
    for project in projects:
        clinic.change(project / ".cursor" / "mcp.json", "notarium", headers={"X-Project": project.name})
    clinic.service.requests.clear()
    assert clinic.codes("--all-projects") == []
    assert {request.headers["x-project"] for request in clinic.service.requests} == {each.name for each in projects}


def test_the_json_holds_no_key_address_or_home(clinic):
    box, secret = clinic.box, "correct-horse-battery"
    clinic.setup("contextstream", "cursor")
    talker = clinic.script(box.home / "talker", 'echo "no luck for ana@example.com with $PHRASE in $HOME/x" >&2')
    box.run("add", "talker", "--editors", "cursor", "--env", "PHRASE=${PHRASE}", "--", talker)
    clinic.put(clinic.cursor, "neighbour", {"command": "x", "args": ["an-unremarkable-secret"]})
    clinic.edit(clinic.cursor, lambda data: data["mcpServers"].pop("contextstream"))
    report = clinic.doctor("--repair", "--dry-run", env={"PHRASE": secret})
    text = json.dumps(report)
    assert "no luck for <e-mail> with ******** in ~/x" in text
    assert "~/.cursor/mcp.json" in [file["path"] for file in report["repair"]["files"]]
    for private in (secret, clinic.service.key, clinic.service.email, str(box.home), "an-unremarkable-secret"):
        assert private not in text
    assert report["versions"]["ctxup"] == __version__
    assert report["versions"]["python"].startswith("3.") and report["versions"]["os"]


def test_the_text_names_the_problem_its_file_and_its_fix(clinic):
    clinic.setup("notarium", "cursor")
    write(clinic.cursor, "{}")
    for flags, stream in (((), "out"), (("-q",), "err")):
        text = getattr(clinic.box.run("doctor", "--offline", *flags, code=1), stream)
        assert "Notarium: The entry is missing. [missing]\n    ~/.cursor/mcp.json (Cursor)\n  Fix: Run `ctxup" in text


def test_the_manual_lists_every_code():
    manual = (REPOSITORY / "docs" / "troubleshooting.md").read_text(encoding="utf-8")
    first_cells = re.findall(r"(?m)^\|([^|]*)\|", manual.split("## Findings")[1].split("\n## ")[0])
    assert set(re.findall(r"`(\w+)`", "".join(first_cells))) == set(get_args(Code))
