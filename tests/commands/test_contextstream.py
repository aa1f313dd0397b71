"""Signing in to ContextStream, linking, and how the key reaches each editor."""

import base64
import json
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from ctxup.commands import execute
from support.configs import WITH_MCP, edit_json, entry_of, files_holding, load
from support.sandbox import CTXUP, write
from support.standin import LEGACY_TOOLS, StandIn

KEY_HEADER = "X-ContextStream-API-Key"


def set_up(sandbox, service, editors, *arguments, verify=False, key=None, **options):
    flags = ("--api-key-stdin", "--editors", editors, *arguments, *(() if verify else ("--no-verify",)))
    return sandbox.run("setup", *flags, stdin=key or service.key, **options)


def entry(sandbox, editor, project=None):
    return entry_of(sandbox, editor, "contextstream", project)


def linked_ids(sandbox):
    link = load(sandbox.project / ".contextstream/config.json")
    return {name: value for name, value in link.items() if name.startswith(("workspace_", "project_"))}


def mode_of(found):
    text = json.dumps(found)
    marks = {"bridge": '"bridge"', "helper": " headers ", "env": "CONTEXTSTREAM_API_KEY", "inline": "X-Configured-By"}
    return next((mode for mode, mark in marks.items() if mark in text), "oauth")


@pytest.mark.parametrize(
    ("auth", "scope", "expected"),
    [
        ("auto", "global", "helper helper inline inline bridge"),
        ("auto", "project", "helper oauth oauth bridge"),
        ("helper", "global", "helper helper bridge bridge bridge"),
        ("inline", "global", "inline inline inline inline bridge"),
        ("inline", "project", "bridge bridge bridge bridge"),
        ("oauth", "global", "oauth oauth oauth bridge bridge"),
        ("env", "global", "env env env env bridge"),
        ("bridge", "global", "bridge bridge bridge bridge bridge"),
    ],
)
@pytest.mark.slow
def test_each_auth_mode_becomes_what_the_editor_allows(sandbox, service, auth, scope, expected):
    editors = ["claude", "codex", "cursor", "roo", "claude-desktop"][: len(expected.split())]
    result = set_up(sandbox, service, ",".join(editors), "--auth", auth, "--scope", scope)

    project = sandbox.project if scope == "project" else None
    assert " ".join(mode_of(entry(sandbox, editor, project)) for editor in editors) == expected
    assert len(files_holding(sandbox, service.key)) == expected.count("inline")
    assert ("goes through `ctxup bridge`" in result.out) == ("bridge" in expected and auth not in ("auto", "bridge"))
    before = sandbox.snapshot(state=True, times=True)
    for command in (("update-configs", "--scope", "all"), ("status", "--check")):
        sandbox.run(*command)
    assert sandbox.snapshot(times=True) == {name: before[name] for name in sandbox.snapshot()}


@pytest.mark.slow
def test_a_whole_setup_connects_through_helper_key_and_bridge(sandbox, service):
    workspace = service.add_workspace("Acme")
    sandbox.repository()
    result = set_up(sandbox, service, "claude,cursor,claude-desktop", "--project-name", "app", "--json", verify=True)

    assert sorted(each["editors"] for each in result.json["verified"]) == [["claude"], ["claude-desktop"], ["cursor"]]
    assert linked_ids(sandbox) == {
        "workspace_id": workspace["id"],
        "workspace_name": "Acme",
        "project_id": service.projects[0]["id"],
        "project_name": "app",
    }
    assert entry(sandbox, "cursor")["headers"] == {
        KEY_HEADER: service.key,
        "X-ContextStream-Consolidated": "true",
        "X-ContextStream-Progressive-Mode": "false",
        "X-ContextStream-Router-Mode": "false",
        "X-ContextStream-Transcripts-Enabled": "false",
        "X-ContextStream-Hook-Transcripts-Enabled": "false",
        "X-ContextStream-Workspace-Id": workspace["id"],
        "X-Configured-By": "ctxup",
    }
    assert workspace["id"] in (sandbox.project / "CLAUDE.md").read_text()
    assert workspace["id"] not in (sandbox.home / ".claude/CLAUDE.md").read_text()
    assert "contextstream-mcp index" in result.out

    before = sandbox.snapshot(state=True, times=True)
    set_up(sandbox, service, "claude,cursor,claude-desktop", "--project-name", "app", verify=True)
    assert sandbox.snapshot(state=True, times=True) == before and len(service.projects) == 1


@pytest.mark.parametrize("auth", ["auto", "inline"])
@pytest.mark.slow
def test_the_key_is_in_no_project_no_dotfiles_no_receipt_and_no_output(sandbox, service, auth):
    service.add_workspace("Acme")
    sandbox.repository(), sandbox.repository(sandbox.home)
    shown = [
        set_up(sandbox, service, "all", "--auth", auth, "--scope", scope, *more)
        for scope in ("all", "project")
        for more in (("--dry-run",), ("-v",))
    ]
    shown += [sandbox.run(*command) for command in (("status",), ("whoami",), ("history", "-v"), ("generate-configs",))]

    assert files_holding(sandbox, service.key) == []
    assert not [result for result in shown if service.key in result.text]
    sandbox.git("add", "-A", cwd=sandbox.home)
    assert service.key not in sandbox.git("diff", "--cached", cwd=sandbox.home)


def test_a_preview_shows_no_key_stores_none_and_creates_nothing(sandbox, service):
    service.add_workspace("Acme")
    sandbox.repository()
    before = sandbox.snapshot(state=True)
    with_key = set_up(sandbox, service, "cursor", "--dry-run", "--project-name", "app")
    without = sandbox.run("setup", "--editors", "cursor", "--dry-run")
    assert service.key not in with_key.text and f'"{KEY_HEADER}": "********"' in with_key.out
    assert KEY_HEADER in without.out
    assert sandbox.snapshot(state=True) == before
    assert {request.method for request in service.requests} == {"GET"}


@pytest.mark.parametrize(
    "command",
    [
        ("login",),
        ("update-configs", "--editors", "claude"),
        ("setup", "--editors", "claude", "--scope", "project", "--no-verify"),
        ("configure",),
    ],
)
@pytest.mark.slow
def test_a_new_key_replaces_every_copy_and_the_old_never_returns(sandbox, service, command):
    set_up(sandbox, service, "all", "--auth", "inline")
    copies, new = files_holding(sandbox, service.key), service.issue_key()
    assert len(copies) == len(WITH_MCP) - 1

    sandbox.run(*command, "--api-key-stdin", stdin=new)
    assert files_holding(sandbox, service.key) == [] and files_holding(sandbox, new) == copies

    assert "since been replaced" in sandbox.run("undo").out
    assert files_holding(sandbox, service.key) == []


def test_logout_removes_the_copies_and_login_brings_them_back(sandbox, service):
    write(
        sandbox.home / ".contextstream/credentials.json", json.dumps({"api_key": service.key, "api_url": service.url})
    )
    sandbox.run("setup", "--editors", "cursor,claude", "--no-verify")
    assert entry(sandbox, "cursor")["headers"][KEY_HEADER] == service.key

    sandbox.run("logout")
    assert files_holding(sandbox, service.key) == ["home/.contextstream/credentials.json"]
    sandbox.run("whoami", code=1)
    sandbox.run("setup", "--no-verify", code=1)

    result = sandbox.run("login", "--no-browser")
    assert service.user_code in result.err and service.minted[0] not in result.text
    assert entry(sandbox, "cursor")["headers"][KEY_HEADER] == service.minted[0]
    assert sandbox.run("whoami", "--json").json | {"url": ""} == {
        "schema_version": 1,
        "ok": True,
        "provider": "contextstream",
        "account": service.email,
        "url": "",
        "stored_in": "file",
        "checked": True,
        "team": None,
    }


def test_no_key_is_minted_if_it_could_not_be_stored(sandbox, service):
    write(sandbox.home / ".local", "a file where the state folder would go")
    sandbox.run("login", code=1)
    assert service.requests == []


def test_unattended_setup_without_a_key_names_the_ways_out(sandbox, service):
    error = sandbox.run("setup", "--editors", "cursor", code=1).err
    assert all(way in error for way in ("--api-key-stdin", "--auth oauth", "--provider local"))
    assert service.requests == [] and not list(sandbox.home.iterdir())


def test_oauth_needs_no_key_and_a_401_is_what_is_expected(sandbox, service):
    assert "waiting for your sign-in" in sandbox.run("setup", "--editors", "vscode", "--auth", "oauth").out


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (401, "401"),
        (402, "credits"),
        (429, "429"),
        (503, "503"),
        ("html", "HTML"),
        ("redirect", "redirect"),
        ("silence", "answer"),
    ],
)
@pytest.mark.parametrize("path", ["/auth/me", "/workspaces", "/mcp"])
@pytest.mark.slow
def test_a_fault_of_the_service_names_the_cause_and_nothing_is_written(sandbox, service, path, fault, cause):
    sandbox.repository()
    service.fail(path, fault, retry_after=0)
    before = sandbox.snapshot(state=True)
    result = set_up(
        sandbox, service, "cursor", verify=True, code=1, env={"CTXUP_HTTP_TIMEOUT": "2"} if fault == "silence" else {}
    )
    assert cause.lower() in result.err.lower() and "Unexpected" not in result.err
    assert sandbox.snapshot(state=True) == before


def test_offline_makes_no_call(sandbox, service):
    sandbox.repository()
    set_up(sandbox, service, "cursor", "--offline", "--workspace-id", "w1", verify=True)
    assert service.requests == [] and linked_ids(sandbox) == {"workspace_id": "w1"}


def test_several_workspaces_are_not_guessed_at_and_any_page_can_be_chosen(sandbox, service):
    sandbox.repository()
    service.page_cap, service.wrapped = 2, True
    last = [service.add_workspace(f"W{number}") for number in range(5)][-1]
    assert "No ContextStream workspace was linked" in set_up(sandbox, service, "cursor").out
    assert "no workspace nope" in set_up(sandbox, service, "cursor", "--workspace-id", "nope", code=1).err
    set_up(sandbox, service, "cursor", "--workspace-id", last["id"])
    assert load(sandbox.project / ".contextstream/config.json")["workspace_name"] == "W4"
    assert service.projects == []


def test_the_vendors_link_is_used_and_its_fields_are_kept(sandbox, service):
    first, second = service.add_workspace("First"), service.add_workspace("Second")
    link = {
        "workspace_id": first["id"],
        "project_id": service.add_project("app", first["id"])["id"],
        "checkout_root": "/x",
    }
    path = write(sandbox.project / ".contextstream/config.json", original := json.dumps(link))
    sandbox.repository()

    set_up(sandbox, service, "claude")
    assert link["project_id"] in (sandbox.project / "CLAUDE.md").read_text()

    sandbox.run("update-rules", "--workspace-id", second["id"], "--workspace-name", "Second")
    assert load(path) == {"workspace_id": second["id"], "workspace_name": "Second", "checkout_root": "/x"}
    assert link["project_id"] not in (sandbox.project / "CLAUDE.md").read_text()

    sandbox.run("uninstall")
    assert path.read_text() == original


def test_a_team_account_gets_tips_rules_and_its_mode(sandbox, service):
    assert "no team" in set_up(sandbox, service, "claude", "--account-mode", "team", code=1).err
    service.team = "Acme"
    output = sandbox.run(
        "--account-mode",
        "team",
        "setup",
        "--editors",
        "claude",
        "--no-verify",
        env={"CONTEXTSTREAM_API_KEY": service.key},
    ).out
    rules = (sandbox.home / ".claude/CLAUDE.md").read_text()
    assert output.count("Team: ") == 4 and service.selected == "team"
    assert 'account_mode="team"' in rules and "mcp__contextstream__entity" in rules


def test_an_older_gateways_tool_names_are_saved(sandbox, service):
    service.tools = list(LEGACY_TOOLS)
    set_up(sandbox, service, "cursor", verify=True)
    sandbox.run("update-rules", "--offline", "--rules", "minimal")
    assert (
        "`session_init("
        in (sandbox.home / ".cursor/plugins/local/ctxup-contextstream/rules/contextstream.mdc").read_text()
    )


def test_configure_changes_headers_and_rules_and_keeps_the_users_keys(sandbox, service):
    set_up(sandbox, service, "cursor")
    edit_json(
        sandbox.home / ".cursor/mcp.json",
        lambda data: data["mcpServers"]["contextstream"]["headers"].update({"X-Mine": "1"}),
    )

    for auth in ("bridge", "inline"):
        sandbox.run(
            "configure", "--toolset", "router", "--transcripts", "on", "--hook-transcripts", "off", "--auth", auth
        )
    sandbox.run("update-configs")

    headers = entry(sandbox, "cursor")["headers"]
    assert [
        headers[f"X-ContextStream-{name}"]
        for name in ("Router-Mode", "Transcripts-Enabled", "Hook-Transcripts-Enabled")
    ] == ["true", "true", "false"]
    assert headers["X-Mine"] == "1"
    assert (
        "execute_operation"
        in (sandbox.home / ".cursor/plugins/local/ctxup-contextstream/rules/contextstream.mdc").read_text()
    )
    options = sandbox.run("configure", "--list-options", "--json").json["options"]
    assert {"name": "toolset", "values": ["consolidated", "progressive", "router"], "current": "router"} in options


def test_update_configs_keeps_each_entrys_url_transport_and_way_of_signing_in(sandbox, service):
    del sandbox.env["CONTEXTSTREAM_MCP_HTTP_URL"]
    url = f"{service.mcp_url}?mine=1"
    entries = {
        ".cursor/mcp.json": {"url": url, "headers": {"X-API-Key": "old-key-123"}},
        ".kiro/settings/mcp.json": {"url": url, "headers": {"X-API-Key": "${MY_KEY}"}},
        ".gemini/settings.json": {"type": "http", "url": url},
        ".junie/mcp/mcp.json": {
            "command": "/opt/contextstream-mcp",
            "args": [],
            "env": {"CONTEXTSTREAM_API_KEY": "old-key-123"},
        },
    }
    for file, found in entries.items():
        write(sandbox.home / file, json.dumps({"mcpServers": {"contextstream": found}}))

    for _ in range(2):
        sandbox.run("update-configs", env={"CONTEXTSTREAM_API_KEY": service.key})
        assert entry(sandbox, "cursor") == {
            "url": url,
            "headers": {KEY_HEADER: service.key, "X-Configured-By": "ctxup"},
        }
        assert entry(sandbox, "kiro")["headers"][KEY_HEADER] == "${MY_KEY}"
        assert entry(sandbox, "gemini") == entries[".gemini/settings.json"]
        assert entry(sandbox, "junie") == {
            **entries[".junie/mcp/mcp.json"],
            "env": {"CONTEXTSTREAM_API_KEY": service.key, "CONTEXTSTREAM_API_URL": service.url},
        }


def test_the_stored_key_goes_to_no_other_origin(sandbox, service):
    set_up(sandbox, service, "cursor")
    del sandbox.env["CONTEXTSTREAM_MCP_HTTP_URL"]
    before = sandbox.snapshot()
    assert "for that address" in sandbox.run("setup", "--url", "http://127.0.0.1:9/mcp", code=1).err
    assert "for that address" in sandbox.run("update-configs", "--url", "http://127.0.0.1:9/mcp", code=1).err
    assert sandbox.snapshot() == before
    sandbox.run("status", "--check")
    sandbox.run("whoami")


@pytest.mark.parametrize(("system", "start"), [("linux", ["npx"]), ("windows", ["cmd", "/c", "npx"])])
def test_the_vendors_stdio_server_only_when_allowed(sandbox, service, system, start):
    sandbox.system = system
    assert "ALLOW_LOCAL_MCP" in set_up(sandbox, service, "cursor", "--transport", "local", code=1).err
    set_up(sandbox, service, "cursor", "--transport", "local", env={"CONTEXTSTREAM_ALLOW_LOCAL_MCP": "1"}, verify=True)
    found = entry(sandbox, "cursor")
    assert [found["command"], *found["args"]] == [*start, "--prefer-online", "-y", "@contextstream/mcp-server@latest"]
    assert (found["env"]["CONTEXTSTREAM_API_KEY"], found["env"]["CONTEXTSTREAM_API_URL"]) == (service.key, service.url)
    assert "ALLOW_LOCAL_MCP" in set_up(sandbox, service, "zed", code=1).err
    set_up(sandbox, service, "zed", "--transport", "remote")


@pytest.mark.parametrize(
    "command",
    [
        ["contextstream-mcp"],
        ["/home/a/.contextstream/bin/contextstream-mcp"],
        ["npx", "-y", "@contextstream/mcp-server"],
        ["cmd", "/c", "npx", "x"],
    ],
)
def test_migrate_remote_maps_settings_and_moves_the_key(sandbox, service, command):
    env = {"CONTEXTSTREAM_API_KEY": service.key, "CONTEXTSTREAM_SEARCH_LIMIT": "7", "CONTEXTSTREAM_PROJECT_ID": "p1"}
    old = {"command": command[0], "args": command[1:], "env": env, "timeout": 5}
    user = write(
        sandbox.home / ".claude.json",
        json.dumps(
            {"mcpServers": {"contextstream": old}, "projects": {"/src/a": {"mcpServers": {"contextstream": old}}}}
        ),
    )
    write(sandbox.project / ".cursor/mcp.json", json.dumps({"mcpServers": {"contextstream": old}}))
    sandbox.repository()

    output = sandbox.run("migrate-remote").out

    headers = {"X-ContextStream-Search-Limit": "7", "X-ContextStream-Project-Id": "p1"}
    headers |= {f"X-ContextStream-{name}-Enabled": "false" for name in ("Transcripts", "Hook-Transcripts")}
    new = {
        "type": "http",
        "url": service.mcp_url,
        "headers": headers,
        "timeout": 5,
        "headersHelper": f"{CTXUP} headers contextstream --url {service.url}",
    }
    for _ in range(2):
        assert entry(sandbox, "claude") == new == load(user)["projects"]["/src/a"]["mcpServers"]["contextstream"]
        assert entry(sandbox, "cursor", sandbox.project) == {"url": service.mcp_url, "headers": headers, "timeout": 5}
        sandbox.run("update-configs", "--scope", "all")
    assert files_holding(sandbox, service.key) == [] and entry(sandbox, "cursor") is None
    assert "Rotate the key" in output and "contextstream-mcp index" in output
    assert service.key in sandbox.run("headers").out

    assert "Left out" in sandbox.run("uninstall").out
    assert files_holding(sandbox, service.key) == ["home/.claude.json"]


def test_generate_configs_prints_the_key_only_with_preauth(sandbox, service):
    before = sandbox.snapshot(state=True)
    arguments = ("generate-configs", "--editors", "cursor,codex,aider", "--api-key", "k3y-123456", "--project-id", "p1")
    plain, signed = sandbox.run(*arguments), sandbox.run(*arguments, "--preauth").json["editors"]

    assert "k3y" not in plain.text and plain.json["remote_mcp_url"] == service.mcp_url
    assert [each["config_path"] for each in signed] == [
        str(sandbox.home / ".cursor/mcp.json"),
        str(sandbox.home / ".codex/config.toml"),
        "",
    ]
    assert signed[0]["server_config"]["headers"][KEY_HEADER] == "k3y-123456"
    assert signed[0]["server_config"]["headers"]["X-ContextStream-Project-Id"] == "p1"
    assert signed[1]["server_config"]["http_headers"]["Authorization"] == "Bearer k3y-123456"
    assert "remote" in sandbox.run("generate-configs", "--editors", "cursor", "--transport", "local").err
    assert service.requests == [] and sandbox.snapshot(state=True) == before


def test_install_links_carry_the_entry(sandbox):
    cursor, vscode = sandbox.run("generate-configs", "--editors", "cursor,vscode", "--links").json["editors"]
    assert (
        json.loads(base64.b64decode(parse_qs(urlsplit(cursor["install_link"]).query)["config"][0]))
        == cursor["server_config"]
    )
    assert json.loads(unquote(urlsplit(vscode["install_link"]).query)) == {
        "name": "contextstream",
        **vscode["server_config"],
    }


def test_oauth_does_not_stumble_over_a_revoked_key(sandbox, service):
    sandbox.run("login", "--api-key-stdin", stdin=service.key)
    service.revoke(service.key)
    assert "401" in sandbox.run("setup", "--editors", "vscode", "--no-verify", code=1).err
    sandbox.run("setup", "--editors", "vscode", "--no-verify", "--auth", "oauth")
    assert mode_of(entry(sandbox, "vscode")) == "oauth"


def vendors_entry(path, found):
    return write(path, json.dumps({"mcpServers": {"contextstream": found}}))


def test_a_refresh_with_no_key_of_its_own_leaves_the_one_in_an_entry(sandbox, service):
    vendors_entry(
        sandbox.home / ".cursor/mcp.json", found := {"url": service.mcp_url, "headers": {KEY_HEADER: service.key}}
    )
    assert "ctxup login" in sandbox.run("update-configs", "--workspace-id", "w1", code=1).err
    del sandbox.env["CONTEXTSTREAM_MCP_HTTP_URL"], sandbox.env["CONTEXTSTREAM_API_URL"]
    assert "ctxup login" in sandbox.run("update-configs").out
    assert entry(sandbox, "cursor") == found


@pytest.mark.parametrize("missing", ["CONTEXTSTREAM_MCP_HTTP_URL", "CONTEXTSTREAM_API_URL"])
def test_a_self_hosted_key_is_not_sent_to_a_hosted_default(sandbox, service, missing):
    del sandbox.env[missing]
    assert "would also go to https://" in set_up(sandbox, service, "cursor", verify=True, code=1).err
    assert "would also go to https://" in set_up(sandbox, service, "cursor", "--offline").out


def test_the_users_own_authorization_header_survives_refresh_and_rotation(sandbox, service):
    set_up(sandbox, service, "cursor")
    proxy = {"Authorization": "Basic dXNlcjpwYXNz"}
    edit_json(
        sandbox.home / ".cursor/mcp.json", lambda data: data["mcpServers"]["contextstream"]["headers"].update(proxy)
    )
    for command in (("update-configs",), ("login", "--api-key-stdin"), ("logout",), ("login", "--api-key-stdin")):
        sandbox.run(*command, stdin=(key := service.issue_key()))
        assert entry(sandbox, "cursor")["headers"]["Authorization"] == proxy["Authorization"]
    assert entry(sandbox, "cursor")["headers"][KEY_HEADER] == key


def test_projects_in_different_workspaces_leave_the_user_level_entry_without_one(sandbox, service):
    for name in ("a", "b"):
        project = sandbox.repository(sandbox.root / name)
        set_up(sandbox, service, "cursor", "--workspace-id", service.add_workspace(name)["id"], cwd=project)
        assert ("X-ContextStream-Workspace-Id" in entry(sandbox, "cursor")["headers"]) == (name == "a")
    sandbox.run("setup", "--check", cwd=sandbox.root / "a")
    sandbox.run("status", "--all-projects", "--check")


def test_signing_in_to_another_server_takes_the_entries_along(sandbox, service):
    set_up(sandbox, service, "cursor,claude")
    with StandIn() as other:
        sandbox.run("login", "--api-key-stdin", "--url", other.mcp_url, "--api-url", other.url, stdin=other.key)
        assert {entry(sandbox, editor)["url"] for editor in ("cursor", "claude")} == {other.mcp_url}
        assert files_holding(sandbox, service.key) == [] and files_holding(sandbox, other.key)


def test_migration_prefers_the_users_own_working_key_and_saves_the_settings(sandbox, service):
    env = {"CONTEXTSTREAM_ROUTER_MODE": "true", "CONTEXTSTREAM_TRANSCRIPTS_ENABLED": "true", "HTTPS_PROXY": "x"}
    keys = {
        "home/.claude.json": "your_api_key",
        "home/.cursor/mcp.json": service.key,
        "project/.mcp.json": service.issue_key(),
    }
    for file, key in keys.items():
        vendors_entry(
            sandbox.root / file, {"command": "contextstream-mcp", "env": {**env, "CONTEXTSTREAM_API_KEY": key}}
        )
    sandbox.repository()

    output = sandbox.run("migrate-remote").out
    assert service.key in sandbox.run("headers").out
    assert "~/.claude.json does not work" in output and "no place for HTTPS_PROXY" in output

    sandbox.run("setup", "--no-verify")
    assert entry(sandbox, "cursor")["headers"]["X-ContextStream-Transcripts-Enabled"] == "true"
    assert "execute_operation" in (sandbox.home / ".claude/CLAUDE.md").read_text()


def test_a_token_for_a_memory_server_is_checked_there_and_goes_nowhere_else(sandbox, service):
    url = service.notarium_url + "/mcp"  # Any MCP server that wants a bearer token will do.
    local = ("setup", "--provider", "local", "--url", url, "--editors", "cursor", "--api-key-stdin")
    assert "did not accept that token" in sandbox.run(*local, stdin="wrong-token", code=1).err
    sandbox.run(*local, stdin=service.notarium_token)
    sandbox.run("login", "--api-key-stdin", stdin="wrong-token", code=1)
    assert files_holding(sandbox, service.notarium_token) == ["home/.cursor/mcp.json"]
    sandbox.run("logout")
    assert files_holding(sandbox, service.notarium_token) == [] == service.requests_to("/auth/me")


@pytest.mark.parametrize("editor", ["cursor", "claude"])
def test_the_users_own_bearer_header_survives_every_way_of_signing_in(sandbox, service, editor):
    set_up(sandbox, service, editor)
    path = sandbox.home / {"cursor": ".cursor/mcp.json", "claude": ".claude.json"}[editor]
    edit_json(
        path, lambda data: data["mcpServers"]["contextstream"]["headers"].update(Authorization="Bearer pr0xy-t0ken")
    )
    for command in (
        "update-configs",
        "logout",
        "login --api-key-stdin",
        "configure --auth bridge",
        "update-configs",
        "configure --auth auto",
    ):
        sandbox.run(*command.split(), stdin=service.issue_key())
        assert "Bearer pr0xy-t0ken" in path.read_text(), command


@pytest.mark.parametrize("first", [(), ("logout",)])
def test_two_servers_keys_never_cross(sandbox, service, first):
    set_up(sandbox, service, "cursor,claude")
    del sandbox.env["CONTEXTSTREAM_MCP_HTTP_URL"], sandbox.env["CONTEXTSTREAM_API_URL"]
    sandbox.run(*(first or ("whoami",)))
    with StandIn() as other:
        login = ("login", "--api-key-stdin", "--url", other.mcp_url)
        assert "--api-url" in sandbox.run(*login, stdin=other.key, code=1).err
        sandbox.run(*login, "--api-url", other.url, stdin=other.key)
        assert {entry(sandbox, editor)["url"] for editor in ("cursor", "claude")} == {other.mcp_url}
        sandbox.run("undo")
    assert entry(sandbox, "cursor")["url"] == service.mcp_url and files_holding(sandbox, other.key) == []
    assert other.key not in str([request.headers for request in service.requests])


def test_bare_login_and_logout_keep_meaning_one_provider(sandbox, service):
    set_up(sandbox, service, "cursor")
    set_up(
        sandbox, service, "cursor", "--provider", "notarium", "--url", service.notarium_url, key=service.notarium_token
    )
    for command in (("logout",), ("logout",), ("login", "--api-key-stdin")):
        sandbox.run(*command, stdin=service.key)
    assert (
        files_holding(sandbox, service.key)
        == files_holding(sandbox, service.notarium_token)
        == ["home/.cursor/mcp.json"]
    )


def test_a_logout_during_a_setup_leaves_no_copy(sandbox, service, monkeypatch):
    sandbox.run("login", "--api-key-stdin", stdin=service.key)
    real_apply, pending = execute.apply, ["logout"]

    def logout_first(*arguments):
        while pending:
            sandbox.spawn(pending.pop())
        return real_apply(*arguments)

    monkeypatch.setattr(execute, "apply", logout_first)
    assert "meanwhile" in sandbox.run("setup", "--editors", "cursor", "--no-verify").out
    assert files_holding(sandbox, service.key) == []


def test_a_run_for_copilot_cli_keeps_claudes_helper_in_the_file_that_they_share(sandbox, service):
    set_up(sandbox, service, "claude", "--scope", "project")
    before = entry(sandbox, "claude", sandbox.project)
    set_up(sandbox, service, "copilot-cli", "--scope", "project")
    assert "headersHelper" in before and entry(sandbox, "claude", sandbox.project) == before
    sandbox.run("status", "--check")
