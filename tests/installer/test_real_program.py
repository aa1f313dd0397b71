"""The whole way, with the real ctxup: install, set up, upgrade, uninstall."""

import json
import re
import shlex
import shutil
import subprocess
import time

import pytest

from support.installs import LOCAL_SETUP, make_checkout
from support.sandbox import REPOSITORY, write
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


def test_uninstall_self_needs_no_script_and_no_variable(machine, borrowing):
    write(machine.home / ".profile", "umask 022\n")
    before, root = users_files(machine), machine.home / ".local/elsewhere"
    machine.install(borrowing, *LOCAL_SETUP, "--alias", env={"CTXUP_INSTALL_DIR": str(root)})
    installed = users_files(machine)
    assert "Would remove" in machine.ctxup("uninstall", "--self", "--dry-run").out
    assert "--editors" in machine.ctxup("uninstall", "--self", "--editors", "claude", code=2).err
    assert users_files(machine) == installed and machine.launcher.exists()

    assert machine.ctxup("uninstall", "--self", "--json").json["ok"]

    assert users_files(machine) == before
    assert not root.exists() and not list(machine.launcher.parent.iterdir())


def test_uninstall_self_leaves_a_ctxup_that_the_installer_did_not_make(sandbox):
    assert sandbox.run("uninstall", "--self", "--json", code=1).json["error"]["code"] == "not_removable"


def test_the_removal_that_windows_needs_runs_after_the_program_has_ended(machine, borrowing):
    machine.install(borrowing, "--no-setup", "--no-modify-path")
    code = "from ctxup.installer.main import remove_after_exit; remove_after_exit('install.sh')"
    machine.box.spawn("-I", "-c", code, program=(machine.versions[0] / "bin/python",))
    deadline = time.monotonic() + 60
    while machine.versions and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not (machine.versions or machine.launcher.exists())


def test_the_manuals_container_install_serves_a_shell_that_reads_no_profile(machine, borrowing, site):
    sandbox, image = machine.box, machine.box.root / "image"
    section = (REPOSITORY / "docs/install.md").read_text(encoding="utf-8").split("## Containers")[1]
    install, set_up = re.findall(r"```sh\n(.*)\n```", section)[:2]
    install = re.sub(r"=(/usr|/opt)", rf"={image}\1", install.replace("BASE", site.publish(borrowing).base))
    path = f"{image}/usr/local/bin:{sandbox.bin}"
    machine.shell(f"umask 022; {install}", env={"PATH": path})
    assert not (machine.home / ".profile").exists()
    private = [each for each in image.rglob("*") if not each.is_symlink() and not each.stat().st_mode & 0o004]
    assert {each.name for each in private} <= {"ctxup-install.json", ".lock"}

    # The agent is another user, with an empty home.
    machine.move_home("agent")
    sandbox.env = {"HOME": str(machine.home), "PATH": path}
    machine.shell('ctxup init --yes --editors claude && ctxup remember "Never run make nuke"')
    entry = json.loads((sandbox.project / ".mcp.json").read_text())["mcpServers"]["opencontext"]
    hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18"}}
    assert "result" in machine.shell(shlex.join([entry["command"], *entry["args"]]), stdin=json.dumps(hello)).json
    [hook] = json.loads((sandbox.project / ".claude/settings.json").read_text())["hooks"]["SessionStart"][0]["hooks"]
    event = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(sandbox.project)}
    assert "make nuke" in machine.shell(hook["command"], stdin=json.dumps(event)).out
    machine.shell(set_up)
