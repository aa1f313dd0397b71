"""ctxup follows each service's own contract."""

import json
import re
import sys

import pytest

from ctxup.net.settings import proxy_for
from ctxup.providers.loaded import DEFAULT
from support.configs import entry_of, load
from support.sandbox import Sandbox, write
from support.standin import StandIn

INSTALLATION = "7d1c3f5e-8a90-4e7b-9a42-0b8f6d3e5c1a"
INSTALLATION_HEADER = "X-ContextStream-Installation-Id"
TRANSCRIPTS_HEADER = "X-ContextStream-Transcripts-Enabled"


@pytest.fixture
def service(sandbox):
    with StandIn() as running:
        sandbox.env |= running.env | {"CONTEXTSTREAM_API_KEY": running.key, "NOTARIUM_TOKEN": running.notarium_token}
        sandbox.repository()
        yield running


def set_up(sandbox, *arguments, editors="cursor", **options):
    return sandbox.run("setup", "--no-verify", "--editors", editors, *arguments, **options)


def link_of(project):
    return load(project / ".contextstream" / "config.json")


@pytest.mark.parametrize("kind", ["clone", "worktree", "folder"])
def test_the_link_is_bound_as_the_vendors_indexer_wants_and_stays_out_of_git(sandbox, service, kind):
    project = sandbox.project if kind == "clone" else sandbox.root / kind
    marker = sandbox.project / ".git" / "contextstream" / "repository-id"
    if kind == "worktree":
        sandbox.git("worktree", "add", "-q", project)
    elif kind == "folder":
        project.mkdir()
        marker = project / ".contextstream" / "folder-id"

    set_up(sandbox, "--project-path", project, "--project-name", "app")

    link = link_of(project)
    assert re.fullmatch(r"git-common-dir-v1:\w{8}-\w{4}-4\w{3}-[89ab]\w{3}-\w{12}", link["repository_fingerprint"])
    assert (link["checkout_root"], link["repository_fingerprint"]) == (str(project), marker.read_text().strip())
    assert link["checkout_identity_kind"] == ("folder" if kind == "folder" else "git")
    if kind != "folder":
        assert ".contextstream" not in sandbox.git("status", "--porcelain", "-uall", cwd=project)
    set_up(sandbox, "--project-path", project, "--check")
    sandbox.run("uninstall", "--project-path", project)
    assert not marker.parent.exists() and not (project / ".contextstream").exists()


def test_a_committed_link_gets_nothing_of_this_machine(sandbox, service):
    workspace = service.workspaces[0]
    link = {"workspace_id": workspace["id"], "workspace_name": workspace["name"]}
    write(sandbox.project / ".contextstream" / "config.json", json.dumps(link))
    sandbox.repository()
    set_up(sandbox)
    assert link_of(sandbox.project) == link
    assert ".contextstream" not in sandbox.git("status", "--porcelain", "-uall")


def test_a_teammate_gets_the_link_from_the_rules(sandbox, service):
    workspace = service.add_workspace("Second")
    set_up(sandbox, "--scope", "project", "--workspace-id", workspace["id"], "--project-name", "app")
    sandbox.repository()
    (sandbox.root / "teammate").mkdir()
    teammate = Sandbox(sandbox.root / "teammate")
    teammate.env |= service.env | {"CONTEXTSTREAM_API_KEY": service.key}
    teammate.git("clone", "-q", sandbox.project, ".")

    set_up(teammate)

    assert link_of(teammate.project)["project_id"] == service.projects[0]["id"]
    assert teammate.git("status", "--porcelain") == ""


def test_the_installation_id_is_sent_but_never_written_into_a_project(sandbox, service):
    write(sandbox.home / ".contextstream" / "installation.json", json.dumps({"installation_id": INSTALLATION}))
    set_up(sandbox)
    set_up(sandbox, "--scope", "project")
    assert entry_of(sandbox, "cursor", "contextstream")["headers"][INSTALLATION_HEADER] == INSTALLATION
    assert INSTALLATION not in json.dumps(entry_of(sandbox, "cursor", "contextstream", sandbox.project))
    assert sandbox.run("headers").json[INSTALLATION_HEADER] == INSTALLATION


@pytest.mark.parametrize(("old", "sent"), [({}, "false"), ({"CONTEXTSTREAM_TRANSCRIPTS_ENABLED": "true"}, "true")])
def test_a_migration_keeps_the_vendors_headers_and_is_honest_about_transcripts(sandbox, service, old, sent):
    env = {"CONTEXTSTREAM_INSTALLATION_ID": INSTALLATION, "CONTEXTSTREAM_TEACHING_VERSION": "7", **old}
    entry = {"command": "contextstream-mcp", "env": env}
    write(sandbox.home / ".cursor" / "mcp.json", json.dumps({"mcpServers": {"contextstream": entry}}))

    result = sandbox.run("migrate-remote")

    headers = entry_of(sandbox, "cursor", "contextstream")["headers"]
    assert (headers[INSTALLATION_HEADER], headers["X-ContextStream-Teaching-Version"]) == (INSTALLATION, "7")
    assert headers[TRANSCRIPTS_HEADER] == sent
    assert ("Transcripts stay on" in result.out) == (sent == "true")


@pytest.mark.parametrize("indexed", [True, False])
def test_the_service_is_asked_whether_the_project_is_indexed(sandbox, service, indexed):
    project = service.add_project("app", file_count=3)
    service.indexed = {project["id"]} if indexed else set()
    set_up(sandbox, "--project-id", project["id"])
    saved = load(sandbox.state / "receipt.json")["choices"]["contextstream"]["places"][str(sandbox.project)]
    assert saved["settings"]["indexed"] is indexed


def test_the_vendors_python_hooks_are_not_doubled(sandbox, service):
    script = write(sandbox.home / ".claude" / "hooks" / "contextstream-reminder.py", "print('hi')\n")
    theirs = [{"hooks": [{"type": "command", "command": f'python3 "{script}"'}]}]
    settings = write(sandbox.home / ".claude" / "settings.json", json.dumps({"hooks": {"UserPromptSubmit": theirs}}))
    set_up(sandbox, editors="claude")
    assert load(settings)["hooks"]["UserPromptSubmit"] == theirs
    assert "SessionStart" in load(settings)["hooks"]


def test_an_aider_config_with_the_vendors_html_markers_is_repaired_and_put_back(sandbox, service):
    text = "model: x\n\n<!-- BEGIN ContextStream -->\nsystem-message: |\n  Rules: use it\n<!-- END ContextStream -->\n"
    config = write(sandbox.project / ".aider.conf.yml", text)
    set_up(sandbox, "--scope", "project", editors="aider")
    assert set(load(config, "yaml")) == {"model", "read"}
    set_up(sandbox, "--scope", "project", "--check", editors="aider")
    sandbox.run("uninstall")
    assert config.read_text() == text


@pytest.mark.parametrize("command", [name for name in DEFAULT.vendor_program.unsupported if not name.startswith("-")])
def test_the_vendors_other_commands_say_what_to_run_instead(sandbox, command):
    assert DEFAULT.vendor_program.unsupported[command] in sandbox.run(command, code=2).err


def notarium(sandbox, service, *arguments, **options):
    return set_up(sandbox, "--provider", "notarium", "--url", service.notarium_url, *arguments, **options)


@pytest.mark.parametrize(("handle", "code"), [("website", 0), ("acme/former", 0), ("acme/typo", 1)])
def test_notarium_decides_whether_a_handle_exists(sandbox, service, handle, code):
    service.notarium_former_handles.append("acme/former")
    notarium(sandbox, service, "--handle", handle, code=code)
    assert "start_session" not in [name for name, _ in service.tool_calls]


def test_a_note_id_may_begin_with_a_hyphen_and_the_user_has_a_name(sandbox, service):
    result = notarium(sandbox, service, "--note", "Plan=-a1B2c3D4e5F", "--save-manifest")
    assert "as ana." in result.out and "pat:" not in result.out
    assert any("`-a1B2c3D4e5F`" in path.read_text() for path in sandbox.project.rglob("*.md*"))
    sandbox.run("sync", "--check")


def test_the_systems_proxy_setting_counts_where_no_variable_is_set(sandbox, monkeypatch):
    host = sandbox.host(env={"HTTPS_PROXY": "", "HTTP_PROXY": ""})
    monkeypatch.setattr("urllib.request.getproxies", lambda: {"https": "http://proxy.example:3128"})
    monkeypatch.setattr("urllib.request.proxy_bypass", lambda name: name == "inside.example")
    monkeypatch.setattr(sys, "platform", "darwin")
    assert proxy_for(host, "https://outside.example/").url == "http://proxy.example:3128"
    assert proxy_for(host, "https://inside.example/") is None
