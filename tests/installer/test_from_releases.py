"""Each real release, installed by its own script, updates itself to a release of this checkout."""

import json
import re
import shutil
import zipfile

import pytest

from ctxup import __version__
from ctxup.providers.rule_text import RULES_VERSION
from support.clients import Claude
from support.fake_model import FakeModel
from support.installs import make_checkout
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

    # Only rule files have changed: there is no new permission or skill, and the team's files are as they were.
    updated = users_files(sandbox)
    changed = {name for name in differing(before_update, updated) if (sandbox.root / name).is_file()}
    assert "home/.claude/CLAUDE.md" in changed
    rule_files = r"(home|project)/(.*/)?(CLAUDE\.md|AGENTS\.md|rules/opencontext\.mdc?|\.cursor-plugin/plugin\.json)"
    assert [name for name in changed if not re.fullmatch(rule_files, name)] == []
    machine.ctxup("sync", "--check", cwd=team)

    claude.trust_folder()
    listed = claude.run("mcp", "list").text
    assert re.findall(r"(?m)^(\w+):.*✔ Connected", listed) == ["opencontext", "crm"], listed
    assert LESSON in claude.converse("Hello")[0].text
    written_by_claude = differing(updated, users_files(sandbox))
    assert written_by_claude & set(USERS_OWN) == {"home/.claude.json"}

    # What is left to do was said, and doing it leaves doctor with only the editors' own approvals.
    assert "Run `ctxup update-configs` to bring the entries in Continue up to date." in said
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
