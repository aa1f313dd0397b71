import json
import os
import sys
import time

import pytest

from support.installs import UV, make_checkout
from support.sandbox import write

pytestmark = pytest.mark.slow


def test_unknown_arguments_go_to_setup_through_the_stable_launcher(machine, probe):
    machine.install(probe, "--yes", "--alias", "--project-name", "it's $a *", "", "--no-modify-path")
    expected = [str(machine.launcher), "setup", "--yes", "--project-name", "it's $a *", ""]
    assert [call["argv"] for call in machine.calls] == [expected]


def test_setup_gets_our_stdin_and_gives_its_exit_code(machine, probe):
    arguments = ("--yes", "--api-key-stdin", "--format", "json")
    result = machine.install(probe, *arguments, stdin="the key\n", env={"PROBE_EXIT": "2"}, code=2)
    assert machine.calls[0]["answer"] == "the key"
    assert result.out == "Answer? "


def test_without_a_terminal_or_yes_it_prints_a_next_command_that_runs(machine, probe):
    result = machine.install(probe, "--project-name", "a 'b'")
    assert machine.calls == []
    machine.shell(result.out.splitlines()[-1])
    assert machine.calls[0]["argv"][1:] == ["setup", "--project-name", "a 'b'"]


@pytest.mark.parametrize("name", ["two words", 'it\'s "$HOME" `x` \\N #1 [é]', "long" * 60], ids=range(3))
def test_awkward_home_and_checkout(machine, name):
    machine.move_home(name)
    checkout = make_checkout(machine.home / "my checkout", "1.0.0")
    machine.install(checkout, "--yes")
    machine.shell('. "$HOME/.profile" && ctxup by-name')
    assert [call["argv"][0] for call in machine.calls] == [str(machine.launcher)] * 2
    machine.install(checkout, "--uninstall")
    assert not machine.launcher.exists()
    assert not (machine.home / ".profile").exists()


def test_launcher_ignores_the_callers_python_settings_and_folder(machine, probe):
    machine.install(probe, "--no-setup")
    for folder in (machine.box.project, machine.launcher.parent):
        write(folder / "json.py", "raise SystemExit(9)")
    machine.ctxup("x", env={"PYTHONPATH": str(machine.box.project), "PYTHONHOME": "/nowhere"})
    assert len(machine.calls) == 1


def test_running_again_installs_the_checkout_as_it_is_now(machine, tmp_path):
    machine.install(make_checkout(tmp_path, "1.0.0"), "--no-setup", "--alias")
    machine.install(make_checkout(tmp_path, "1.1.0"), "--no-setup")
    assert machine.version() == "1.1.0"
    assert machine.shell("~/.local/bin/contextstream-mcp --version").out == "ctxup 1.1.0\n"
    assert (machine.home / ".profile").read_text().count("\n") == 1


def test_old_version_stays_for_running_servers_and_goes_a_week_later(machine, probe):
    machine.install(probe, "--no-setup")
    [first] = machine.versions
    long_ago = time.time() - 8 * 86400
    os.utime(first, (long_ago, long_ago))
    machine.install(probe, "--no-setup")
    machine.box.spawn("-c", "import ctxup.__main__", program=(first / "bin/python",))
    os.utime(first / "retired", (long_ago, long_ago))
    machine.install(probe, "--no-setup")
    assert len(machine.versions) == 2
    assert first not in machine.versions


@pytest.mark.parametrize("fault", ["does not start", "could not be installed"])
def test_failed_upgrade_changes_nothing(machine, probe, tmp_path, fault):
    machine.install(probe, "--no-setup")
    before = machine.files()
    checkout = make_checkout(tmp_path, "2.0.0", program="broken")
    if fault == "could not be installed":
        write(checkout / "pyproject.toml", "[")
    assert fault in machine.install(checkout, "--yes", code=1).err
    assert machine.files() == before
    assert machine.version() == "1.0.0"


def test_dry_run_previews_setup_and_keeps_nothing(machine, probe):
    result = machine.install(probe, "--dry-run", "--alias")
    assert machine.calls[0]["argv"] == [str(machine.launcher), "setup", "--dry-run"]
    assert f"Would add to {machine.home}/.profile" in result.out
    assert list(machine.home.iterdir()) == []
    assert machine.files() == {}


def test_sudo_is_refused_but_real_root_is_not(machine, probe):
    as_root = "import os; os.geteuid = lambda: 0"
    result = machine.run_installer(probe, "--yes", before=as_root, env={"SUDO_USER": "ann"}, code=1)
    assert "without sudo" in result.err
    assert list(machine.home.iterdir()) == []
    machine.run_installer(probe, "--no-setup", before=as_root)


def test_progress_is_plain_lines_in_a_log_and_absent_when_quiet(machine, probe):
    result = machine.install(probe, "--no-setup")
    assert "\n  Downloading and installing packages\n  Checking that it starts\nInstalled" in result.out
    assert result.err == ""
    assert machine.install(probe, "--no-setup", "--quiet").text.strip() == ""


def test_semantic_extra_comes_only_when_asked_for_and_then_stays(machine, probe):
    machine.install(probe, "--no-setup")
    assert not machine.has_semantic_extra()
    machine.install(probe, "--semantic", "--yes")
    assert machine.calls[0]["argv"][1:] == ["setup", "--yes"]
    machine.install(probe, "--no-setup")
    assert machine.has_semantic_extra()


def test_damaged_record_does_not_stop_a_new_install(machine, probe):
    machine.install(probe, "--no-setup")
    record = machine.versions[0] / "ctxup-install.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"extras": ["a] @ file:///b"]}))
    assert "is damaged" in machine.install(probe, "--no-setup").err


def test_help_names_the_folders_and_installs_nothing(machine, probe):
    assert f"Where the command goes ({machine.launcher.parent})" in machine.install(probe, "--help").out
    assert machine.files() == {}


def test_termination_leaves_no_half_built_version(machine, probe):
    machine.fake("uv", "kill -TERM $PPID; while kill -0 $PPID; do :; done")
    machine.install(probe, "--yes", code=143)
    assert (machine.versions, machine.files()) == ([], {})


def test_uv_is_asked_for_bytecode(machine, probe):
    machine.fake("uv", f'exec "{UV}" "$@"')
    machine.install(probe, "--no-setup")
    assert list(machine.versions[0].glob("lib/*/site-packages/ctxup/installer/__pycache__/*.pyc"))
    assert not list(probe.rglob("installer/__pycache__"))


def test_somebody_elses_launcher_is_never_replaced_or_removed(machine, probe):
    write(machine.launcher, b"\x7fELF\0\n\0\xff")
    before = machine.files()
    assert "did not write it" in machine.install(probe, "--yes", code=1).err
    machine.install(probe, "--uninstall")
    assert machine.files() == before


def test_other_commands_on_path_are_reported_and_left(machine, probe):
    machine.fake("ctxup", "true")
    machine.fake("contextstream-mcp", "true")
    result = machine.install(probe, "--no-setup", "--alias")
    assert f"{machine.box.bin}/ctxup comes first on PATH" in result.err
    assert "no alias was added" in result.err
    assert os.listdir(machine.launcher.parent) == ["ctxup"]


def test_alias_keeps_its_name_and_is_left_once_the_vendor_replaces_it(machine, probe):
    machine.install(probe, "--no-setup", "--alias")
    alias = machine.launcher.with_name("contextstream-mcp")
    machine.box.spawn(program=(alias,))
    assert machine.calls[0]["argv"] == [str(alias)]
    alias.write_text("the vendor's")
    machine.install(probe, "--no-setup", "--alias")
    machine.install(probe, "--uninstall")
    assert alias.read_text() == "the vendor's"


@pytest.mark.parametrize(
    ("shell", "name", "content"),
    [
        ("bash", ".bashrc", b"# caf\xe9\n"),
        ("bash", ".bash_profile", b"alias a=b"),
        ("zsh", ".zshrc", b""),
        ("fish", ".config/fish/conf.d/ctxup.fish", None),
    ],
)
def test_path_line_is_added_once_and_taken_back_exactly(machine, probe, shell, name, content):
    machine.box.env["SHELL"] = f"/bin/{shell}"
    if name == ".bashrc" and sys.platform == "darwin":
        pytest.skip("terminals on macOS do not read .bashrc")
    if content is not None:
        write(machine.home / name, content)
    before = machine.files()
    machine.install(probe, "--no-setup", "--alias")
    assert (machine.home / name).read_bytes().count(b"ctxup installer") == 1
    machine.install(probe, "--uninstall")
    assert machine.files() == before


def test_linked_profile_keeps_its_link_mode_and_later_edits(machine, probe):
    target = write(machine.home / "dotfiles/profile", "a=1")
    target.chmod(0o640)
    (machine.home / ".profile").symlink_to("dotfiles/profile")
    machine.install(probe, "--no-setup")
    target.write_text(target.read_text() + "b=2\n")
    machine.install(probe, "--uninstall")
    assert (machine.home / ".profile").is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("a=1\nb=2\n", 0o640)


def test_profile_is_left_when_not_needed_or_not_wanted(machine, probe):
    machine.install(probe, "--no-setup", "--no-modify-path")
    machine.install(probe, "--no-setup", env={"CTXUP_BIN_DIR": str(machine.box.bin)})
    assert not (machine.home / ".profile").exists()
    # Editors may still name the first launcher.
    assert machine.launcher.read_text() == (machine.box.bin / "ctxup").read_text()
    machine.install(probe, "--uninstall")
    assert not (machine.box.bin / "ctxup").exists()
    assert machine.files() == {}


def test_program_stays_unless_the_hooks_are_gone(machine, probe):
    machine.install(probe, "--no-setup")
    before = machine.files()
    assert "the program stays" in machine.install(probe, "--uninstall", env={"PROBE_EXIT": "1"}, code=1).err
    machine.install(probe, "--uninstall", "--only", "hooks", code=2)
    machine.install(probe, "--uninstall", "--dry-run")
    assert machine.files() == before
    uninstall = ["uninstall", "--all-projects", "--dependents", "--yes"]
    assert [call["argv"][1:] for call in machine.calls] == [uninstall, [*uninstall, "--dry-run"]]


def test_uninstall_still_removes_hooks_when_the_launcher_was_deleted(machine, probe):
    machine.install(probe, "--no-setup")
    machine.launcher.unlink()
    machine.install(probe, "--uninstall")
    assert machine.calls[0]["argv"][1] == "uninstall"
    assert machine.files() == {}


@pytest.mark.parametrize(
    ("source", "message"),
    [("ctxup", "no package index"), ("http://ann:hunter2@example.invalid/c.whl", "not encrypted")],
)
def test_unsafe_source_is_refused(machine, probe, source, message):
    result = machine.install(probe, "--yes", env={"CTXUP_SOURCE": source}, code=1)
    assert message in result.err
    assert "hunter2" not in result.text
    assert machine.files() == {}


def test_wheel_url(machine, probe, probe_site):
    [wheel] = probe_site.folder.glob("*.whl")
    # The probe has no dependencies, so only this address is asked.
    env = {"CTXUP_SOURCE": f"{probe_site.base}/{wheel.name}", "UV_OFFLINE": "0"}
    machine.install(probe, "--no-setup", env=env)
    assert json.loads((machine.versions[0] / "ctxup-install.json").read_text())["kind"] == "wheel"


def test_git_url_with_a_branch(machine, probe, tmp_path):
    machine.box.repository(make_checkout(tmp_path / "at@sign", "1.2.0"))
    machine.box.git("branch", "stable/1", cwd=tmp_path / "at@sign")
    machine.box.repository(make_checkout(tmp_path / "at@sign", "2.0.0"))
    machine.install(probe, "--no-setup", env={"CTXUP_SOURCE": f"git+file://{tmp_path}/at@sign@stable/1"})
    assert machine.version() == "1.2.0"


def test_no_python_and_no_uv_says_what_to_install(machine, probe):
    machine.remove("uv")
    machine.fake("python3", "exit 1")
    machine.fake("uname", "echo Linux")
    machine.fake("apt-get", "exit 1")
    assert "sudo apt install python3.11-venv" in machine.install(probe, code=1).err
    assert list(machine.home.iterdir()) == []


def test_debians_python_without_venv_names_the_package(machine, probe):
    machine.remove("uv")
    result = machine.run_installer(probe, before="sys.modules['ensurepip'] = None", code=1)
    assert f"apt install python3.{sys.version_info[1]}-venv" in result.err


def test_uv_provides_python_when_path_has_none(machine, probe):
    machine.remove("python3")
    # Offline, uv cannot download one; it finds this one as it would one that it had downloaded.
    search = {"UV_PYTHON_SEARCH_PATH": os.path.dirname(os.path.realpath(sys.executable))}
    assert "uv will get one" in machine.install(probe, "--no-setup", env=search).err
    assert machine.version() == "1.0.0"
