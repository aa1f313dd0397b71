"""The installer's Windows side, with a file for the registry. scripts/check-wine runs it on a Windows Python."""

import json
import os
from pathlib import Path

import pytest

from ctxup.installer.console import Console
from ctxup.installer.windows import PathValue, Windows
from support.installs import UV, make_checkout
from support.sandbox import write

REG_SZ = 1
# Most Windows accounts may not create links.
AS_WINDOWS = """
import json, os, pathlib
from ctxup.installer.windows import PathValue, Windows

class FileRegistry:
    file = pathlib.Path.home().with_name("registry")
    def read(self): return PathValue(*json.loads(self.file.read_text()))
    def write(self, value): self.file.write_text(json.dumps(value))

def refuse(*arguments, **options): raise PermissionError
os.symlink = refuse
"""
# Gives an environment the names that it has on Windows.
WINDOWS_UV = f"""
"{UV}" "$@" || exit
for version in "$LOCALAPPDATA"/Programs/ctxup/versions/* "$PWD"/preview; do
    [ -d "$version/bin" ] || continue
    [ -d "$version/Scripts" ] || {{ /bin/ln -s bin "$version/Scripts"; /bin/ln -s python "$version/bin/python.exe"; }}
    [ ! -f "$version/bin/ctxup" ] || /bin/mv "$version/bin/ctxup" "$version/bin/ctxup.exe"
done
"""


@pytest.fixture
def install(machine):
    machine.move_home("Zoë Lee")
    machine.box.env["LOCALAPPDATA"] = str(machine.home / "AppData/Local")
    machine.fake("uv", WINDOWS_UV)
    write(machine.box.root / "registry", json.dumps(["%TOOLS%;", REG_SZ]))

    def run(checkout, *arguments, **options):
        system = {"before": AS_WINDOWS, "system": "Windows(FileRegistry())", "script": "install.ps1"}
        return machine.run_installer(checkout, *arguments, **system, **options)

    return run


@pytest.mark.slow
def test_install_upgrade_and_uninstall(machine, install, probe, tmp_path):
    launcher, registry = machine.launcher.with_suffix(".exe"), machine.box.root / "registry"
    assert f"& '{launcher}' 'setup' 'it''s'" in install(probe, "--alias", "it's").out
    assert json.loads(registry.read_text()) == [f"{launcher.parent};%TOOLS%;", REG_SZ]

    install(make_checkout(tmp_path / "next [2]", "2.0.0"), "--no-setup")
    assert sorted(os.listdir(launcher.parent)) == ["contextstream-mcp.exe", "ctxup.exe"]
    for command in launcher.parent.iterdir():
        assert machine.box.spawn("--version", program=(command,)).out == "ctxup 2.0.0\n"

    install(probe, "--uninstall")
    assert machine.calls[0]["argv"][1] == "uninstall"
    assert (machine.files(), json.loads(registry.read_text())) == ({}, ["%TOOLS%;", REG_SZ])


def test_dry_run_keeps_nothing(machine, install, probe):
    assert "to your Path" in install(probe, "--dry-run").out
    assert machine.calls[0]["argv"] == [str(machine.launcher.with_suffix(".exe")), "setup", "--dry-run"]
    assert (machine.files(), json.loads((machine.box.root / "registry").read_text())) == ({}, ["%TOOLS%;", REG_SZ])


def test_somebody_elses_launcher_is_left(machine, install, probe):
    launcher = write(machine.launcher.with_suffix(".exe"), "theirs")
    assert "did not write it" in install(probe, "--yes", code=1).err
    assert machine.files() == {launcher: b"theirs"}


class Registry:
    def __init__(self, text):
        self.value = PathValue(text)

    def read(self):
        return self.value

    def write(self, value):
        self.value = value


@pytest.mark.parametrize(
    ("before", "folder", "after"),
    [
        (r"%TOOLS%\bin;;C:\x;", r"C:\new", r"C:\new;%TOOLS%\bin;;C:\x;"),
        (r"%TOOLS%\bin", r"C:\t\bin", r"%TOOLS%\bin"),
        ("c:\\NEW\\", r"C:\new", "c:\\NEW\\"),
        ("", r"C:\new", r"C:\new"),
        (r"C:\x", r"C:\a;b", r"C:\x"),
    ],
)
def test_path_gains_the_folder_once_and_is_restored_exactly(tmp_path, monkeypatch, before, folder, after):
    monkeypatch.setenv("TOOLS", r"C:\t")
    registry = Registry(before)
    for _ in range(2):
        Windows(registry).add_to_path(Path(folder), tmp_path, Console(), dry_run=False)
        assert registry.value == PathValue(after)
    Windows(registry).remove_from_path(tmp_path, Console())
    assert registry.value == PathValue(before)


def test_old_launcher_comes_back_if_the_new_one_cannot_be_put_in_place(tmp_path, monkeypatch):
    launcher, original = write(tmp_path / "bin/ctxup.exe", "old"), write(tmp_path / "ctxup.exe", "new")
    rename = Path.rename

    def refuse_the_new_one(path, target):
        if path.read_text() == "new":
            raise PermissionError
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", refuse_the_new_one)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with pytest.raises(PermissionError):
        Windows(Registry("")).replace_launcher(launcher, original)
    assert {path.name: path.read_text() for path in launcher.parent.iterdir()} == {"ctxup.exe": "old"}
