"""Each editor reaches the ContextStream stand-in, which turns away any request without the key."""

import pytest

from support.clients import CONNECTED, merge, only
from support.sandbox import CTXUP

pytestmark = pytest.mark.real_clients


def files_holding(sandbox, key):
    """All but ctxup's own store."""
    files = (path for path in sandbox.root.rglob("*") if path.is_file() and not path.is_symlink())
    return [path for path in files if key.encode() in path.read_bytes() and path != sandbox.data / "credentials.json"]


def assert_connects(client, service):
    client.trust_folder()
    service.requests.clear()
    assert client.status("contextstream") == CONNECTED
    assert any(service.mcp.admits(request) for request in service.requests_to("/mcp", "POST"))


@only("claude", "codex")
def test_connects_with_no_key_in_any_editor_file(sandbox, client, service, set_up_contextstream):
    set_up_contextstream()
    assert_connects(client, service)
    assert files_holding(sandbox, service.key) == []

    service.revoke(service.key)
    assert client.status("contextstream") not in (CONNECTED, None)


@only("opencode", "gemini", "qwen", "copilot-cli")
def test_connects_with_the_key_in_a_private_user_file(sandbox, client, service, set_up_contextstream):
    set_up_contextstream()
    (holder,) = files_holding(sandbox, service.key)
    assert holder.is_relative_to(sandbox.home)
    assert holder.stat().st_mode & 0o777 == 0o600
    assert_connects(client, service)


def test_connects_through_the_bridge(sandbox, client, service, set_up_contextstream):
    set_up_contextstream("--auth", "bridge")
    assert_connects(client, service)
    assert files_holding(sandbox, service.key) == []


def test_connects_with_the_key_in_a_variable(sandbox, client, service, set_up_contextstream):
    set_up_contextstream("--auth", "env")
    assert files_holding(sandbox, service.key) == []
    # The bridge or a helper would find the stored key, and so hide a reference that does not work.
    client.env["CONTEXTSTREAM_API_KEY"] = service.issue_key()
    service.revoke(service.key)
    assert_connects(client, service)


@only("claude")
def test_project_entry_gets_its_key_from_the_helper(sandbox, client, service, set_up_contextstream, ctxup_on_path):
    set_up_contextstream("--scope", "project")
    client.approve_server("contextstream")
    assert_connects(client, service)
    assert files_holding(sandbox, service.key) == []


@only("claude")
def test_entry_written_for_the_vendors_program_connects_through_the_alias(sandbox, client, service):
    (sandbox.bin / "contextstream-mcp").symlink_to(CTXUP)
    entry = {"command": "contextstream-mcp", "args": [], "env": {**service.env, "CONTEXTSTREAM_API_KEY": service.key}}
    merge(sandbox.home / ".claude.json", {"mcpServers": {"contextstream": entry}})
    assert_connects(client, service)
