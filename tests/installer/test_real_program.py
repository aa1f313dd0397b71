"""The whole way, with the real ctxup: install, set up, upgrade, uninstall."""

import json
import shutil
import subprocess

import pytest

from support.installs import LOCAL_SETUP, make_checkout
from support.sandbox import write
from support.standin import StandIn

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def project(sandbox):
    sandbox.repository()


def assert_set_up(machine):
    entry = json.loads((machine.home / ".claude.json").read_text())["mcpServers"]["opencontext"]
    assert (entry["command"], entry["env"]["PATH"]) == ("ctxup", f"{machine.launcher.parent}:${{PATH}}")
    assert "read_context" in (machine.home / ".claude/CLAUDE.md").read_text()
    assert any(".opencontext/" in file.read_text() for file in machine.box.project.glob("*.md"))


def test_checkout_with_venv_and_pip_then_uninstall(machine, borrowing):
    machine.remove("uv")
    write(machine.home / ".claude.json", '{"theme": "dark"}')
    before = users_files(machine)
    machine.install(borrowing, *LOCAL_SETUP, "--semantic")
    assert machine.has_semantic_extra()
    assert_set_up(machine)
    assert list(machine.versions[0].glob("lib/*/site-packages/ctxup/providers/__pycache__/*.pyc"))
    machine.install(borrowing, "--uninstall")
    assert users_files(machine) == before
    assert not [*machine.versions, *machine.launcher.parent.iterdir()]


def test_the_keys_outlive_the_program_unless_it_is_purged(machine, borrowing):
    machine.install(borrowing, "--no-setup")
    add = ("add", "crm", "--editors", "cursor", "--url", "https://a.example/mcp", "--auth", "bridge", "--api-key-stdin")
    machine.box.spawn(*add, program=(machine.launcher,), stdin="k3y-123456")
    machine.install(borrowing, "--uninstall")
    assert not machine.versions and "k3y-123456" in (machine.box.data / "credentials.json").read_text()
    machine.install(borrowing, "--no-setup")
    machine.install(borrowing, "--uninstall", "--purge")
    assert not machine.box.data.exists()


def test_the_program_outlives_uvs_cache_whatever_the_link_mode(machine, tmp_path):
    cache = tmp_path / "cache"
    machine.box.env |= {"UV_LINK_MODE": "symlink", "UV_CACHE_DIR": str(cache)}
    machine.install(make_checkout(tmp_path / "probe", "1.0.0"), "--no-setup")
    shutil.rmtree(cache)
    assert machine.version() == "1.0.0"


def users_files(machine):
    own = ("home/.local", "home/.cache", "tmp")
    return {name: found for name, found in machine.box.snapshot().items() if not name.startswith(own)}


def assert_alias_is_the_bridge(machine):
    client = {"name": "test", "version": "1"}
    params = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params})
    with StandIn() as service:
        env = {**machine.box.env, **service.env, "CONTEXTSTREAM_API_KEY": service.key}
        alias = machine.launcher.with_name("contextstream-mcp")
        with subprocess.Popen([alias], env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as bridge:
            bridge.stdin.write(request.encode() + b"\n")
            bridge.stdin.flush()
            assert "serverInfo" in json.loads(bridge.stdout.readline())["result"]
            bridge.stdin.close()
        assert service.requests[0].headers["authorization"] == f"Bearer {service.key}"


def test_wheel_and_alias_in_a_home_with_spaces(machine, borrowing, site):
    machine.move_home("two words")
    [wheel] = site.publish(borrowing).folder.glob("*.whl")
    machine.install(borrowing, *LOCAL_SETUP, "--alias", env={"CTXUP_SOURCE": str(wheel)})
    assert_set_up(machine)
    assert_alias_is_the_bridge(machine)
    assert machine.ctxup("self-update", "--json", code=1).json["error"]["code"] == "not_updatable"


def test_git_url_then_self_update_to_a_new_commit(machine, borrowing, tmp_path):
    origin = machine.box.repository(shutil.copytree(borrowing, tmp_path / "origin"))
    machine.install(borrowing, *LOCAL_SETUP, env={"CTXUP_SOURCE": f"git+{origin.as_uri()}"})
    assert_set_up(machine)
    assert "up to date" in machine.ctxup("self-update", "--check").out
    # The probe is enough to show which commit was installed, and what it was then asked to do.
    machine.box.repository(make_checkout(origin, "1.0.0"))
    assert machine.ctxup("self-update", "--json").json["updated"]
    assert [call["argv"][1] for call in machine.calls] == ["update-hooks", "update-rules"]


def test_powershell_one_liner_then_self_update_keeps_the_extra(machine, borrowing, site, tmp_path):
    script = f"& ([scriptblock]::Create((irm {site.publish(borrowing).base}/install.ps1)))"
    machine.powershell("-Command", f"{script} -Semantic {' '.join(LOCAL_SETUP)}")
    assert_set_up(machine)
    site.publish(make_checkout(tmp_path / "next", "1.1.0"))
    result = machine.ctxup("self-update", "--json", env={"PROBE_EXIT": "1"}, code=1)
    assert (result.json["updated"], result.json["ok"], machine.version()) == (True, False, "1.1.0")
    assert "then run: ctxup update-hooks" in result.err
    assert machine.has_semantic_extra()


def test_failed_self_update_leaves_this_version_working(machine, borrowing, site, tmp_path):
    machine.one_liner(site.publish(borrowing), "--no-setup")
    site.publish(make_checkout(tmp_path / "broken", "1.0.1", program="broken"))
    assert "1.0.0 is still installed" in machine.ctxup("self-update", code=1).err
    assert (machine.version(), len(machine.versions)) == ("1.0.0", 1)
