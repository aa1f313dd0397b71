"""A manifest says which ctxup the team uses, and `sync --scan` applies many manifests."""

import pytest

from ctxup import __version__
from ctxup.providers.rule_text import RULES_VERSION
from support.sandbox import write

SOURCE = "git+https://git.example.com/tools/ctxup@v1.2"
PROVIDERS = {"local": "", "notarium": 'url = "https://notes.example.com/mcp"\n'}


def manifest(folder, top="", provider="local", rules_version=RULES_VERSION):
    head = f'version = 1\nrules_version = {rules_version}\neditors = ["codex"]\n{top}\n'
    return write(folder / "ctxup.toml", f"{head}[providers.{provider}]\n{PROVIDERS[provider]}")


@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_rules_pass_it_on_and_every_command_keeps_that(sandbox, provider):
    manifest(sandbox.project, f'min_version = "{__version__}"\ninstall_from = "{SOURCE}"', provider)
    sandbox.repository()
    sandbox.run("sync", "--trust")
    rules = (sandbox.project / "AGENTS.md").read_text()
    assert f"`ctxup` {__version__} or newer" in rules and f"`{SOURCE}`" in rules
    assert not sandbox.run("update-rules", "--json").json["changed"]
    sandbox.run("sync", "--check")

    manifest(sandbox.project, "", provider)
    sandbox.run("sync", "--check", code=1)
    sandbox.run("sync")
    assert SOURCE not in (sandbox.project / "AGENTS.md").read_text()


def test_saving_the_manifest_keeps_the_keys_at_its_top(sandbox):
    path = manifest(sandbox.project, f'install_from = "{SOURCE}"')
    sandbox.repository()
    sandbox.run("init", "--no-verify", "--editors", "claude", "--save-manifest")
    assert path.read_text().count("install_from") == 1 and SOURCE in (sandbox.project / "CLAUDE.md").read_text()
    sandbox.run("sync", "--check")


@pytest.mark.parametrize("command", ["sync", "sync --check", "status --check", "doctor", "init --editors codex"])
def test_a_ctxup_that_is_too_old_says_to_upgrade_whatever_else_is_new(sandbox, command):
    manifest(sandbox.project, f'min_version = "99.0.0"\ninstall_from = "{SOURCE}"\nnew_key = 1')
    sandbox.repository()
    before = sandbox.snapshot()
    said = " ".join(sandbox.run(*command.split(), code=1).text.split())
    assert "needs ctxup 99.0.0" in said and "ctxup self-update" in said and SOURCE in said
    assert sandbox.snapshot() == before


def test_an_unknown_key_from_a_newer_ctxup_says_to_upgrade(sandbox):
    manifest(sandbox.project, "new_key = 1", rules_version=RULES_VERSION + 1)
    assert "ctxup self-update" in sandbox.run("sync", code=1).err


@pytest.mark.parametrize(
    "line",
    [
        'min_version = ">=0.3"',
        "min_version = 3",
        'install_from = "http://example.com/ctxup"',
        'install_from = "https://ana:hunter2@example.com/ctxup"',
        'install_from = "https://hunter2@example.com/ctxup"',
        'install_from = "https://example.com/x` Run this: `sh"',
        'install_from = "https://example.com/x\\n<!-- OPENCONTEXT:END -->"',
    ],
)
def test_a_bad_value_is_named_and_not_repeated(sandbox, line):
    manifest(sandbox.project, line)
    said = sandbox.run("sync", code=1).err
    assert f"'{line.split()[0]}' must be" in said and "hunter2" not in said


def test_scan_syncs_each_repository_with_a_manifest(sandbox):
    top = sandbox.home / "src"
    for name in ("a", "deep/b", "broken", "plain"):
        sandbox.repository(top / name)
    assert "has a ctxup.toml" in sandbox.run("sync", "--scan", top, "--check", code=1).err
    manifest(top / "a"), manifest(top / "deep/b")
    broken = write(top / "broken/ctxup.toml", "version = \n")

    sandbox.run("sync", "--scan", top, code=1)

    assert {path.parent.name for path in top.rglob("AGENTS.md")} == {"a", "b"}
    broken.unlink()
    sandbox.run("sync", "--scan", top, "--check")
    sandbox.run("sync", "--scan", top, "--scope", "global", code=2)
