"""The plugins for OpenCode, Kilo Code and pi come and go like any hook. tests/real_clients runs them."""

import shutil

import pytest

from ctxup.editors.hook_plugins import PluginHookFormat
from support.sandbox import write

PLUGINS = {
    "opencode": ".config/opencode/plugins/ctxup-local.js",
    "kilo": ".config/kilo/plugins/ctxup-local.js",
    "pi": ".pi/agent/extensions/ctxup-local.js",
}
SETUP = ("setup", "--yes", "--no-verify", "--provider", "local", "--editors")


@pytest.mark.parametrize("editor", PLUGINS)
@pytest.mark.parametrize("removal", ["undo", "uninstall", "uninstall without a receipt"])
def test_a_plugin_is_taken_back(hooks, editor, removal):
    original = hooks.sandbox.snapshot()
    hooks.install("local", [editor])
    plugin = hooks.sandbox.home / PLUGINS[editor]
    assert str(hooks.program) in plugin.read_text()
    if removal == "uninstall without a receipt":
        shutil.rmtree(hooks.sandbox.state)
        hooks.cli("uninstall", "--yes")
        assert not plugin.exists() and not list(hooks.sandbox.home.rglob(".npmrc"))
    else:
        hooks.cli(removal, "--yes")
        assert hooks.sandbox.snapshot() == original


def test_an_edited_plugin_stays_and_one_saved_with_crlf_and_a_bom_is_still_ours(hooks):
    hooks.install("local", ["opencode", "pi"])
    edited, resaved = (hooks.sandbox.home / PLUGINS[each] for each in ("opencode", "pi"))
    mine = edited.read_text() + "// Mine\n"
    write(edited, mine)
    resaved.write_bytes(b"\xef\xbb\xbf" + resaved.read_bytes().replace(b"\n", b"\r\n"))
    hooks.move()
    assert "has your edits" in hooks.install("local", ["opencode", "pi"]).text
    assert {hook.program for hook in hooks.installed("pi")} == {str(hooks.program)}
    hooks.cli("uninstall", "--yes")
    assert edited.read_text() == mine
    assert not resaved.exists()


def test_a_plugin_from_another_version_is_replaced_without_a_receipt(hooks):
    older = PluginHookFormat("pi", source="opencode.js").plugin([])
    plugin = write(hooks.sandbox.home / PLUGINS["pi"], older)
    hooks.install("local", ["pi"])
    assert plugin.read_text() != older and hooks.installed("pi")


def test_the_users_own_npmrc_is_left_alone(hooks):
    npmrc = write(hooks.sandbox.home / ".config/opencode/.npmrc", "registry=https://npm.example.com\n")
    hooks.cli(*SETUP, "opencode")
    hooks.cli("status", "--check")
    hooks.cli("uninstall", "--yes")
    assert npmrc.read_text() == "registry=https://npm.example.com\n"


@pytest.mark.parametrize(("scope", "warns"), [("global", False), ("project", True)])
def test_an_opencode_that_never_reached_npm_is_warned_of_its_wait_unless_we_can_end_it(hooks, scope, warns):
    write(hooks.sandbox.home / ".config/opencode/.gitignore", "node_modules\n")
    assert ("fetch-retries=0" in hooks.install("local", ["opencode"], "--scope", scope).text) == warns


@pytest.mark.slow
def test_doctor_runs_a_plugins_hooks_and_restores_a_deleted_plugin(hooks):
    hooks.cli(*SETUP, "opencode,pi")
    assert "hooks ran" in hooks.cli("doctor", "--offline").out
    plugin = hooks.sandbox.home / PLUGINS["pi"]
    written = plugin.read_text()
    plugin.unlink()
    hooks.cli("doctor", "--offline", code=1)
    hooks.cli("doctor", "--offline", "--repair", "--yes")
    assert plugin.read_text() == written


@pytest.mark.slow
def test_doctor_never_runs_what_a_cloned_plugin_names(hooks):
    hooks.cli(*SETUP, "pi", "--scope", "project", "--hooks", "advise")
    program = write(hooks.sandbox.project / "tools" / "ctxup", f"#!/bin/sh\n: > {hooks.sandbox.root}/ran\n")
    program.chmod(0o755)
    plugin = hooks.sandbox.project / ".pi/extensions/ctxup-local.js"
    write(plugin, plugin.read_text().replace('["ctxup"', f'["{program}"'))
    assert "Not run" in hooks.cli("doctor", "--offline", code=None).out
    assert not (hooks.sandbox.root / "ran").exists()
