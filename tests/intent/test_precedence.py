"""Which source of a setting wins, and that a request is checked before anything is changed."""

import json

import pytest

from ctxup.base.settings import Settings
from ctxup.intent.precedence import chosen_settings, settings_at
from ctxup.providers.registry import PROVIDERS
from ctxup.state.choices import Choices
from ctxup.state.context import Context
from support.configs import load
from support.sandbox import write

LOCAL = ("setup", "--provider", "local", "--no-verify", "--editors", "claude")
A, B, C, D = (f"https://{name}.example.com/mcp" for name in "abcd")


@pytest.mark.parametrize(
    ("provider", "name", "flag", "variable", "link_file", "for_project", "for_user", "expected"),
    [
        ("local", "rules", None, None, None, None, None, "standard"),
        ("local", "rules", None, None, None, None, "minimal", "minimal"),
        ("local", "rules", None, None, None, "enhanced", "minimal", "enhanced"),
        ("local", "rules", "off", None, None, "enhanced", "minimal", "off"),
        ("contextstream", "url", A, B, None, C, D, A),
        ("contextstream", "url", None, B, None, C, D, B),
        ("contextstream", "url", None, None, None, None, D, D),
        ("contextstream", "transcripts", False, None, None, None, True, False),
        ("contextstream", "workspace_id", "flag", None, "file", "project", "user", "flag"),
        ("contextstream", "workspace_id", None, None, "file", "project", "user", "file"),
        ("contextstream", "workspace_id", None, None, None, "project", "user", "project"),
        # A project inherits neither a link nor the user's own memory server.
        ("contextstream", "workspace_id", None, None, None, None, "user", None),
        ("local", "url", None, None, None, None, D, None),
        ("notarium", "handle", None, None, None, "a/b", None, "a/b"),
        ("notarium", "handle", "c/d", None, None, "a/b", None, "c/d"),
        ("notarium", "toolset", "router", None, None, None, None, None),
    ],
)
def test_a_projects_setting_comes_from_the_strongest_source(
    sandbox, provider, name, flag, variable, link_file, for_project, for_user, expected
):
    provider = PROVIDERS[provider]
    if link_file:
        write(sandbox.project / ".contextstream" / "config.json", json.dumps({name: link_file}))
    scopes = {str(sandbox.project): {"settings": {name: for_project}}}
    choices = Choices({provider.server: {"settings": {name: for_user}, "places": scopes}})
    context = Context.blank(sandbox.host(env={"CONTEXTSTREAM_MCP_HTTP_URL": variable or ""}))

    chosen = chosen_settings(context, provider, Settings(**{name: flag})).settings

    assert settings_at(choices, provider, sandbox.project, chosen).values.get(name) == expected


@pytest.mark.parametrize(
    ("arguments", "manifest"),
    [
        (("--editors", "claude", "--rules-file", "notes.json"), None),
        (("--editors", "aider", "--rules", "off", "--scope", "global"), None),
        (("--editors", "claude", "--save-manifest"), "version = 99\n"),
    ],
)
def test_a_refused_setup_stores_no_key_creates_nothing_and_writes_nothing(sandbox, service, arguments, manifest):
    workspace = service.add_workspace("Acme")
    sandbox.repository()
    if manifest:
        write(sandbox.project / "ctxup.toml", manifest)
    link = () if "global" in arguments else ("--workspace-id", workspace["id"], "--project-name", "new")
    before = sandbox.snapshot(state=True)

    result = sandbox.run("setup", "--api-key-stdin", "--no-verify", *link, *arguments, stdin=service.key, code=None)

    assert result.code != 0
    assert sandbox.snapshot(state=True) == before
    assert not service.projects


def test_a_refused_add_stores_no_key(sandbox):
    before = sandbox.snapshot(state=True)
    sandbox.run("add", "x", "--editors", "aider", "--url", A, "--api-key-stdin", stdin="k" * 20, code=1)
    assert sandbox.snapshot(state=True) == before


def test_another_providers_flag_gets_a_warning_and_is_not_saved(sandbox):
    warning = "--toolset only applies to ContextStream, so it was ignored."
    for command in (LOCAL, ("configure",)):
        result = sandbox.run(*command, "--toolset", "router", "--json")
        assert result.json["warnings"] == [warning] and warning in result.err
    assert "router" not in (sandbox.state / "receipt.json").read_text()


def test_a_second_rules_file_reaches_the_manifest(sandbox):
    sandbox.repository()
    for name in ("A.md", "B.md"):
        sandbox.run("init", "--no-verify", "--editors", "claude", "--save-manifest", "--rules-file", name)
    assert load(sandbox.project / "ctxup.toml")["providers"]["local"]["rules_files"] == ["A.md", "B.md"]
    sandbox.run("sync", "--check")


def test_a_rules_file_that_a_manifest_overrules_does_not_end_up_at_home(sandbox):
    sandbox.repository()
    sandbox.run(*LOCAL, "--scope", "global")
    sandbox.run("init", "--no-verify", "--editors", "claude", "--save-manifest")
    for _ in range(2):
        sandbox.run("configure", "--rules-file", "NOTES.md")
    assert not (sandbox.home / "NOTES.md").exists()
