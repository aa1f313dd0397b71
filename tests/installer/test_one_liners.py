import hashlib
import re
import sys
import tomllib
from itertools import chain

import pytest

from support.installs import TOOLS, make_checkout, need
from support.sandbox import REPOSITORY

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("shell", ["dash", "bash"])
def test_piped_without_a_terminal(machine, probe_site, shell):
    need(TOOLS[shell], shell)
    assert f"{machine.launcher} setup" in machine.one_liner(probe_site, shell=shell).out
    assert machine.calls == []
    machine.one_liner(probe_site, "--yes", shell=shell)
    assert machine.calls == [{"argv": [str(machine.launcher), "setup", "--yes"], "terminal": False}]


@pytest.mark.parametrize("shell", ["dash", "bash"])
def test_piped_on_a_terminal_it_shows_progress_and_setup_can_ask(machine, probe_site, shell):
    import pexpect

    need(TOOLS[shell], shell)
    command = f"curl -fsSL {probe_site.base}/install.sh | {shell}"
    with pexpect.spawn("/bin/sh", ["-c", command], env={**machine.box.env, "TERM": "xterm"}, timeout=120) as terminal:
        terminal.expect(r"\r  \| Downloading and installing packages \(\d+s\)")
        terminal.expect(r"\r  \+ Checking that it starts \(\d+s\)\r\n")
        terminal.expect_exact("Answer? ")
        terminal.sendline("typed")
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == 0
    assert machine.calls == [{"argv": [str(machine.launcher), "setup"], "terminal": True, "answer": "typed"}]


def test_wget_serves_where_there_is_no_curl(machine, probe_site):
    need(TOOLS["wget"], "wget")
    machine.remove("curl")
    machine.shell(f"wget -qO- {probe_site.base}/install.sh | sh")
    assert machine.version() == "1.0.0"


@pytest.mark.parametrize("shell", ["dash", "bash"])
def test_script_cut_short_does_nothing(machine, probe_site, shell):
    need(TOOLS[shell], shell)
    script = (probe_site.folder / "install.sh").read_text().rstrip()
    requests = len(probe_site.requests)
    for end in [*range(0, len(script), 197), *range(len(script) - 20, len(script))]:
        machine.box.spawn("-s", "--", "--yes", program=(shell,), stdin=script[:end], code=None)
    assert list(machine.home.iterdir()) == []
    assert len(probe_site.requests) == requests


@pytest.mark.parametrize("pattern", ["*2.0.0*.whl", "constraints-2.0.0.txt"])
def test_tampered_or_missing_file_leaves_the_old_version(machine, probe, site, tmp_path, pattern):
    machine.install(probe, "--no-setup")
    before = machine.files()
    site.publish(make_checkout(tmp_path / "next", "2.0.0"))
    [file] = site.folder.glob(pattern)
    file.write_bytes(file.read_bytes() + b"\n")
    assert f"{file.name} has the wrong checksum" in machine.one_liner(site, "--yes", code=1).err
    file.unlink()
    assert "cannot be downloaded" in machine.one_liner(site, "--yes", code=1).err
    assert machine.files() == before


def unstamped(machine, **options):
    return machine.box.spawn(program=("sh",), stdin=(REPOSITORY / "install.sh").read_text(), **options)


def test_unstamped_script_outside_a_checkout_asks_for_a_source(machine):
    assert "CTXUP_SOURCE" in unstamped(machine, code=1).err


@pytest.mark.parametrize("kind", ["wheel", "wheel URL", "git"])
def test_unstamped_script_takes_the_installer_from_the_source(machine, probe_site, tmp_path, kind):
    [wheel] = probe_site.folder.glob("*.whl")
    source = {
        "wheel": str(wheel),
        "wheel URL": f"{probe_site.base}/{wheel.name}#sha256={hashlib.sha256(wheel.read_bytes()).hexdigest()}",
        "git": f"git+{machine.box.repository(make_checkout(tmp_path / 'git', '1.0.0')).as_uri()}@HEAD",
    }[kind]
    # The probe has no dependencies, so only the site is asked.
    unstamped(machine, env={"CTXUP_SOURCE": source, "UV_OFFLINE": "0"})
    assert machine.version() == "1.0.0"


def test_unstamped_script_runs_no_installer_that_it_cannot_trust(machine, probe_site):
    [wheel] = probe_site.folder.glob("*.whl")
    wrong = f"{probe_site.base}/{wheel.name}#sha256={'0' * 64}"
    assert "wrong checksum" in unstamped(machine, env={"CTXUP_SOURCE": wrong}, code=1).err
    machine.fake("curl", "exit 1")
    result = unstamped(machine, env={"CTXUP_SOURCE": "http://ann:hunter2@example.invalid/c.whl"}, code=1)
    assert "not encrypted" in result.err
    assert "hunter2" not in result.text
    assert machine.files() == {}


@pytest.mark.parametrize("base", ["http://example.invalid", "https://example.invalid/it's", "example.invalid"])
def test_release_refuses_an_unsafe_base(sandbox, base):
    sandbox.spawn(base, "out", program=(sys.executable, REPOSITORY / "scripts/release.py"), code=2)
    assert not (sandbox.project / "out").exists()


def test_every_dependency_is_pinned_and_no_host_is_named():
    from packaging.requirements import Requirement

    text = (REPOSITORY / "constraints.txt").read_text()
    pins = dict(re.findall(r"(?m)^([\w-]+)==(\S+)", text))
    settings = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())
    project = settings["project"]
    wanted = project["dependencies"] + [*chain(*project["optional-dependencies"].values())]
    for requirement in map(Requirement, wanted + settings["build-system"]["requires"]):
        pin = pins.get(re.sub(r"[._]", "-", requirement.name.lower()))
        assert pin and pin in requirement.specifier, f"{requirement}: run scripts/pin"
    assert "://" not in text
