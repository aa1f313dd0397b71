"""Each real release, installed by its own script, updates itself to a release of this checkout."""

import json
import re
import shutil
import zipfile

import pytest

from ctxup import __version__
from ctxup.providers.rule_text import RULES_VERSION
from support.clients import Claude
from support.configs import entry_of
from support.fake_model import FakeModel
from support.installs import make_checkout
from support.interface import ask_memory_server
from support.sandbox import REPOSITORY, write
from support.standin import StandIn

pytestmark = pytest.mark.slow

COMMITS = {"0.1.0": "fcd15c2", "0.2.0": "7ac03b9"}
ITS_UTILITIES = "chmod cp date dd find grep id ln mkdir mv readlink rmdir tail tar touch tr tty wc"
ITS_TOOLS = {name: shutil.which(name) for name in ITS_UTILITIES.split()}
SETUP = ("--yes", "--no-verify", "--provider", "local", "--editors", "claude,codex,cursor,continue")
LESSON = "Run migrations before deploying"
USERS_OWN = {
    "home/.profile": "umask 022",
    "home/.claude.json": '{"theme": "dark"}',
    "home/.claude/CLAUDE.md": "Answer briefly.\r\n",
    "home/.claude/settings.json": '{"permissions": {"allow": ["Bash(ls)"]}}',
    "home/.codex/config.toml": '# mine\nmodel = "café"\n',
    "home/.cursor/mcp.json": '{ "mcpServers": { } } // mine\n',
    "home/.continue/config.yaml": "name: Mine\nversion: 1.0.0\nschema: v1\n",
    "project/CLAUDE.md": "Mine.",
    "project/.opencontext/lesson-db.md": f"---\ndescription: {LESSON}\ntype: lesson\nseverity: high\n---\nAlways.\n",
    "team/AGENTS.md": "# Our conventions\n",
    "team/ctxup.toml": 'version = 1\nrules_version = 1\neditors = ["claude", "cursor"]\n\n[providers.local] # why\n',
}


def check_out(machine, version, tmp_path):
    """A checkout of the release, on a machine that has the utilities that its install.sh needs."""
    archive = tmp_path / f"{version}.tar"
    command = ["git", "-c", "safe.directory=*", "archive", "--output", archive, COMMITS[version]]
    if machine.box.spawn(program=command, cwd=REPOSITORY, code=None).code:
        pytest.skip(f"needs commit {COMMITS[version]}, which a shallow clone or an sdist does not have")
    (tmp_path / version).mkdir()
    machine.add(**ITS_TOOLS)
    machine.box.spawn("-xf", archive, program=("tar",), cwd=tmp_path / version)
    return tmp_path / version


@pytest.fixture
def claude(machine):
    model = FakeModel()
    yield Claude(machine.box, model)
    model.stop()


@pytest.fixture
def service():
    with StandIn() as standin:
        yield standin


def users_files(sandbox):
    left_out = ("home/.local", "home/.cache", "tmp", "bin")
    return {name: found for name, found in sandbox.snapshot().items() if not name.startswith(left_out)}


def differing(one, other):
    return {name for name in {*one, *other} if one.get(name) != other.get(name)}


def assert_wheel_is_whole(wheel):
    with zipfile.ZipFile(wheel) as archive:
        packed = set(archive.namelist())
    for folder, prefix in ((REPOSITORY / "src", ""), (REPOSITORY / "templates", "ctxup/templates/")):
        files = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
        assert {prefix + path.relative_to(folder).as_posix() for path in files} <= packed


@pytest.mark.parametrize("version", COMMITS)
def test_self_update_switches_to_this_code_which_takes_everything_back(machine, site, tmp_path, version):
    profile = write(machine.home / ".profile", "umask 022")
    rules = write(machine.home / ".claude/CLAUDE.md", "Answer briefly.\n")
    machine.one_liner(site.publish(check_out(machine, version, tmp_path)), *SETUP, "--scope", "global")
    assert machine.version() == version

    site.publish(make_checkout(tmp_path / "next", "99.0.0", program="borrowing"))
    report = machine.ctxup("self-update", "--json").json
    assert report["updated"] and {each["ok"] for each in report["refreshed"]} == {True}
    assert machine.version() == "99.0.0" and f"ctxup rules v{RULES_VERSION}" in rules.read_text()

    machine.one_liner(site, "--uninstall", cwd=machine.home)
    assert not [*machine.versions, *machine.launcher.parent.iterdir()]
    assert (profile.read_text(), rules.read_text()) == ("umask 022", "Answer briefly.\n")


@pytest.mark.parametrize("version", COMMITS)
def test_everything_that_a_release_stored_opens_after_self_update(machine, site, service, tmp_path, version):
    sandbox, has_0_2_features = machine.box, version != "0.1.0"
    sandbox.program = machine.launcher
    secret = "secret-of-the-vault-0a1b2c3d"
    vault = {"command": "sh", "args": ["-c", "echo $VAULT_TOKEN"], "env": {"VAULT_TOKEN": secret}}
    write(machine.home / ".factory/mcp.json", json.dumps({"mcpServers": {"vault": vault}})).chmod(0o600)
    cursor = write(machine.home / ".cursor/mcp.json", '{ "mcpServers": { "crm": { "command": "old" } } } // mine\n')
    cursors_own = cursor.read_bytes()
    sandbox.repository()

    def call(tool, **arguments):
        (result,) = ask_memory_server(sandbox, ("tools/call", {"name": tool, "arguments": arguments}))
        assert not result.get("isError"), result

    def shown(name, *flags):
        return machine.ctxup("memory", "show", name, *flags).out.strip()

    release = site.publish(check_out(machine, version, tmp_path))
    machine.one_liner(release, "--yes", "--no-verify", "--provider", "local", "--editors", "claude")
    assert machine.version() == version
    for text in ("# First", "# Second", "# Third"):
        call("save_context", topic="api", content=text)
    call("save_context", topic="gone", content="# Deleted")
    call("delete_context", topic="gone")
    if has_0_2_features:
        for text in ("# Long answers", "# Short answers"):
            call("save_context", topic="style", content=text, scope="personal")
        machine.ctxup("secure", "vault")
        machine.ctxup("add", "paused", "--editors", "claude", "--", "paused-server", "--flag")
        machine.ctxup("disable", "paused")
    machine.ctxup("add", "crm", "--editors", "cursor", "--url", service.mcp_url, "--api-key-stdin", stdin=service.key)
    runs = machine.ctxup("history", "--json").json["runs"]
    secured = entry_of(sandbox, "droid", "vault")

    site.publish(REPOSITORY)
    report = machine.ctxup("self-update", "--json").json
    assert report["updated"] and {each["ok"] for each in report["refreshed"]} == {True}
    assert machine.version() == __version__ != version

    def check_secrets():
        assert machine.ctxup("headers", "crm").json == {"Authorization": f"Bearer {service.key}"}
        if has_0_2_features:
            assert entry_of(sandbox, "droid", "vault") == secured and secret not in json.dumps(secured)
            started = sandbox.spawn(*secured["args"], program=(secured["command"],), env=secured.get("env"))
            assert started.out.strip() == secret

    check_secrets()
    history = machine.ctxup("history", "--json").json["runs"]
    assert [(run["run"], run["command"], run["files"]) for run in history[-len(runs) :]] == [
        (run["run"], run["command"], run["files"]) for run in runs
    ]
    assert {"opencontext", "crm"} <= {row["server"] for row in machine.ctxup("status", "--json").json["editors"]}

    # The old backups are read as they are, and again once a write has migrated them.
    assert [shown("api", "--previous", steps) for steps in "012"] == ["# Third", "# Second", "# First"]
    machine.ctxup("memory", "restore", "gone")
    machine.ctxup("memory", "restore", "api", "--previous", "2")
    assert [shown("gone"), shown("api"), shown("api", "--previous", "1")] == ["# Deleted", "# First", "# Third"]
    if has_0_2_features:
        assert shown("style", "--personal") == "# Short answers"
        machine.ctxup("memory", "restore", "style", "--personal")
        assert shown("style", "--personal") == "# Long answers"
        machine.ctxup("enable", "paused")
        paused = entry_of(sandbox, "claude", "paused")
        assert (paused["command"], paused["args"]) == ("paused-server", ["--flag"])
    check_secrets()

    # Undo goes through this release's runs into the old one's, whose last had displaced the user's entry.
    since = len(machine.ctxup("history", "--json").json["runs"]) - len(runs)
    machine.ctxup("undo", str(since + 1))
    assert cursor.read_bytes() == cursors_own and shown("api") == "# Third"


@pytest.mark.real_clients
def test_self_update_keeps_everything_working_and_removable(machine, site, claude, service, tmp_path):
    first_release = check_out(machine, "0.1.0", tmp_path)
    sandbox, team = machine.box, machine.box.root / "team"
    for name, text in USERS_OWN.items():
        write(sandbox.root / name, text)
    sandbox.repository()
    sandbox.repository(team)
    (sandbox.bin / "ctxup").symlink_to(machine.launcher)  # Project files name the bare command.
    original = users_files(sandbox)

    machine.one_liner(site.publish(first_release), *SETUP, "--hooks", "advise", "--alias")
    assert machine.version() == "0.1.0"
    machine.ctxup("sync", "--trust", cwd=team)
    machine.ctxup("add", "crm", "--editors", "claude", "--url", service.mcp_url, "--api-key-stdin", stdin=service.key)
    old_record = json.loads((machine.versions[0] / "ctxup-install.json").read_text())
    before_update = users_files(sandbox)

    site.publish(REPOSITORY)
    assert_wheel_is_whole(next(site.folder.glob(f"ctxup-{__version__}-*.whl")))
    said = machine.ctxup("self-update").out
    assert machine.shell("~/.local/bin/contextstream-mcp --version").out == f"ctxup {__version__}\n"
    assert [json.loads((each / "ctxup-install.json").read_text()) for each in machine.versions] == [old_record] * 2
    assert "up to date" in machine.ctxup("self-update", "--check").out

    # Only rules and hooks have changed: there is no new permission or skill, and the team's files are as they were.
    updated = users_files(sandbox)
    changed = {name for name in differing(before_update, updated) if (sandbox.root / name).is_file()}
    assert "home/.claude/CLAUDE.md" in changed
    rule_files = r"(home|project)/(.*/)?(CLAUDE\.md|AGENTS\.md|rules/opencontext\.mdc?|\.cursor-plugin/plugin\.json)"
    hook_files = r"(home|project)/\.(claude/settings|(codex|cursor)/hooks)\.json"
    assert [name for name in changed if not re.fullmatch(f"{rule_files}|{hook_files}", name)] == []
    assert "mcp__opencontext" not in (machine.home / ".claude/settings.json").read_text()
    machine.ctxup("sync", "--check", cwd=team)

    claude.trust_folder()
    listed = claude.run("mcp", "list").text
    assert re.findall(r"(?m)^(\w+):.*✔ Connected", listed) == ["opencontext", "crm"], listed
    assert LESSON in claude.converse("Hello")[0].text
    written_by_claude = differing(updated, users_files(sandbox))
    assert written_by_claude & set(USERS_OWN) == {"home/.claude.json"}

    # What is left to do was said, and doing it leaves doctor with only the editors' own approvals.
    assert "Run `ctxup update-configs` to bring the entries in Claude Code, Continue up to date." in said
    assert re.search(r"team was left as it is.*Run `ctxup sync` there", said)
    machine.ctxup("update-configs")
    machine.ctxup("sync", cwd=team)
    findings = machine.ctxup("doctor", "--all-projects", "--json", code=None).json["findings"]
    assert {each["code"] for each in findings} <= {"trust_pending"}

    # The new installer recognises the PATH line that 0.1.0 wrote.
    assert "Would add" not in machine.install(make_checkout(tmp_path / "probe", "1.0.0"), "--dry-run", "--no-setup").out
    # Only the receipt says which projects these were, and which files ctxup created.
    machine.one_liner(site, "--uninstall", cwd=machine.home)
    assert not [*machine.versions, *machine.launcher.parent.iterdir()]
    assert differing(original, users_files(sandbox)) - written_by_claude == set()
    claudes_own = json.loads((machine.home / ".claude.json").read_text())
    assert not claudes_own.get("mcpServers")
    assert claudes_own["projects"][str(sandbox.project)]["hasTrustDialogAccepted"]
