import os
import sys

import pytest

from support.installs import make_checkout
from support.sandbox import REPOSITORY, write

pytestmark = pytest.mark.slow

SCRIPT = REPOSITORY / "install.ps1"
PARSER = "[Management.Automation.Language.Parser]"


def install(machine, checkout, *arguments, **options):
    return machine.powershell("-File", checkout / "install.ps1", *arguments, **options)


def run(machine, code, **options):
    return machine.powershell("-File", write(machine.box.root / "test.ps1", code), **options)


def test_script_is_ascii():
    assert SCRIPT.read_bytes().isascii()


def test_one_liner_installs_and_changes_only_the_sessions_path(machine, probe_site):
    after = "Write-Host left: $env:PIP_USER $RELEASE_BASE $ErrorActionPreference (gcm Find-Python -ea 0) $PWD"
    after += " $env:PATH.Split(':')[0]"
    result = machine.powershell("-Command", f"irm {probe_site.base}/install.ps1 | iex; {after}")
    assert f"& '{machine.launcher}' 'setup'" in result.out
    assert result.out.split("left:")[1].split() == ["Continue", str(machine.box.project), str(machine.launcher.parent)]
    assert (machine.version(), machine.calls) == ("1.0.0", [])


def test_arguments_reach_setup_then_upgrade_and_uninstall(machine, probe_site, tmp_path):
    machine.move_home("two words [é]")
    script = f"& ([scriptblock]::Create((irm {probe_site.base}/install.ps1)))"
    machine.powershell("-Command", f"{script} --yes --alias --editors claude,codex")
    assert machine.calls[0]["argv"] == [str(machine.launcher), "setup", "--yes", "--editors", "claude,codex"]
    checkout = make_checkout(tmp_path, "2.0.0")
    install(machine, checkout, "--no-setup", "-Semantic")
    assert machine.has_semantic_extra()
    assert machine.shell("~/.local/bin/contextstream-mcp --version").out == "ctxup 2.0.0\n"
    install(machine, checkout, "--uninstall")
    assert machine.calls[-1]["argv"][1:] == ["uninstall", "--all-projects", "--dependents", "--yes"]
    assert machine.files() == {}


def test_failures_keep_the_window_open_and_the_old_version_working(machine, site, tmp_path):
    machine.box.repository(make_checkout(tmp_path / "git", "1.0.0"))
    alone = write(tmp_path / "alone/install.ps1", SCRIPT.read_bytes()).parent
    machine.remove("python3")
    search = os.path.dirname(os.path.realpath(sys.executable))
    env = {"CTXUP_SOURCE": f"git+file://{tmp_path}/git@HEAD", "UV_PYTHON_SEARCH_PATH": search}
    assert "uv will get one" in install(machine, alone, "--no-setup", env=env).err
    machine.add(python3=os.path.realpath(sys.executable))
    before = machine.files()
    site.publish(make_checkout(tmp_path / "next", "2.0.0", program="broken"))
    attempt = f'try {{ irm {site.base}/install.ps1 | iex }} catch {{ "caught $_" }}'
    result = machine.powershell("-Command", attempt)
    assert "The new ctxup does not start" in result.err
    assert "caught ctxup: The installer ended with code 1" in result.out
    write(site.folder / "constraints-2.0.0.txt", "")
    assert "has the wrong checksum" in machine.powershell("-Command", attempt).out
    assert machine.files() == before
    assert machine.version() == "1.0.0"


def test_script_never_exits_and_does_not_parse_when_cut_short(machine):
    result = run(
        machine,
        f"""
        $text = [IO.File]::ReadAllText('{SCRIPT}').TrimEnd()
        $errors = $null
        $tree = {PARSER}::ParseInput($text, [ref]$null, [ref]$errors)
        $errors.Count
        $tree.FindAll({{ $args[0] -is [Management.Automation.Language.ExitStatementAst] }}, $true).Count
        $ends = @(10..100 | % {{ [int]($text.Length * $_ / 101) }}) + ($text.Length - 99)..($text.Length - 1)
        @($ends | Where-Object {{
            $null = {PARSER}::ParseInput($text.Substring(0, $_), [ref]$null, [ref]$errors)
            -not $errors
        }}).Count
        """,
    )
    assert result.out.split() == ["0", "0", "0"]
