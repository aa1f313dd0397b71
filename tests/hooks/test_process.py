import json
import subprocess
import sys

import pytest
from platformdirs.macos import MacOS
from platformdirs.unix import Unix

from ctxup import providers
from ctxup.base import provider_list
from ctxup.base.own_folders import default_folders
from ctxup.editors.hook_locations import hook_locations
from ctxup.editors.registry import EDITORS
from ctxup.hooks.process import MAX_PAYLOAD_BYTES
from support.sandbox import CTXUP, write

START = ("hook", "start", "--provider", "local", "--editor", "claude")


@pytest.mark.parametrize(
    ("event", "provider", "expected", "also_unwanted"),
    [
        ("prompt", "local", "migrations", {"httpx", "platformdirs"}),
        ("tool", "contextstream", "search", {"typing", "pathlib", "dataclasses", "sqlite3"}),
        ("prompt", "contextstream", "from the stand-in", {"click", "pygments"}),
    ],
)
def test_a_hook_loads_nothing_heavy(hooks, service, event, provider, expected, also_unwanted):
    hooks.remember()
    hooks.sign_in(service)
    argv = (sys.executable, "-X", "importtime", CTXUP, "hook", event, "--provider", provider, "--editor", "claude")
    _, out, err = hooks.run(argv, hooks.payload("claude", event))
    loaded = {line.rpartition("|")[2].strip() for line in err.splitlines()}
    assert expected in out
    assert "json" in loaded
    assert not loaded & {"typer", "rich", "mcp", "jinja2", *also_unwanted}
    assert {name for name in loaded if name.startswith(("ctxup.editors.", "ctxup.providers."))} == {
        "ctxup.editors.adapters",
        "ctxup.editors.adapters.claude_hooks",
        f"ctxup.providers.{provider}",
        f"ctxup.providers.{provider}.hooks",
        *(["ctxup.providers.contextstream.searches"] if event == "tool" else []),
        *(["ctxup.providers.local.touched"] if provider == "local" else []),
    }


def test_no_editors_protocol_and_no_providers_hooks_import_anything_heavy():
    protocols = sorted({editor.hooks.protocol_id for editor in EDITORS.values() if editor.hooks})
    script = f"""
import json, sys
before = set(sys.modules)
from ctxup.hooks.protocol import load_protocol
from ctxup.hooks.turn import provider_hooks
from ctxup.base.provider_list import LISTED_PROVIDERS
assert [load_protocol(each).id for each in {protocols}] == {protocols}
assert any([provider_hooks(listed.id).events for listed in LISTED_PROVIDERS])
print(*set(sys.modules) - before)
"""
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert {name.partition(".")[0] for name in loaded.split()} == {"ctxup"}


@pytest.mark.parametrize(
    ("provider", "editor"), [("newer", "claude"), ("../x", "claude"), ("local", "newer"), ("local", "a.b")]
)
def test_an_unknown_provider_or_editor_gets_the_neutral_answer(hooks, provider, editor):
    hooks.remember()
    assert hooks.call("start", provider, editor, sent=hooks.payload("claude", "start")) == "{}"


@pytest.fixture
def add_provider(tmp_path, monkeypatch):
    """Lists a provider called acme, whose code is the given files."""

    def add(files):
        for name, text in files.items():
            write(tmp_path / name, text)
        monkeypatch.setattr(providers, "__path__", [*providers.__path__, str(tmp_path)])
        listed = (*provider_list.LISTED_PROVIDERS, provider_list.ListedProvider("acme"))
        monkeypatch.setattr(provider_list, "LISTED_PROVIDERS", listed)

    yield add
    for name in ("ctxup.providers.acme", "ctxup.providers.acme.hooks"):
        sys.modules.pop(name, None)


ACME_HOOKS = """
HOOK_EVENTS = ("start",)
HOOKS_USE_NETWORK = False

def answer_hook(turn):
    return turn.say(f"Call {turn.tool('recall')} first.")
"""


@pytest.mark.parametrize(
    ("files", "has_hooks"),
    [
        ({"acme.py": ACME_HOOKS}, True),
        ({"acme/__init__.py": "", "acme/hooks.py": ACME_HOOKS}, True),
        ({"acme.py": ""}, False),
        ({"acme/__init__.py": ""}, False),
    ],
)
def test_a_new_provider_gets_hooks_from_its_module_and_one_line_in_the_list(hooks, add_provider, files, has_hooks):
    add_provider(files)
    locations = hook_locations(hooks.sandbox.host(), EDITORS["claude"], None, "acme")
    assert [each.name for each in locations if each.is_useful("advise")] == (["SessionStart"] if has_hooks else [])
    # With a flag before the command, the hook is answered in this process, which has the longer list.
    command = ("-v", "hook", "start", "--provider", "acme", "--editor", "claude")
    reply = hooks.sandbox.run(*command, stdin=json.dumps(hooks.payload("claude", "start"))).out
    assert ("Call `mcp__acme__recall` first." in reply) == has_hooks


@pytest.mark.parametrize("arguments", [("start",), ("later", "--editor"), ("--x", "--provider=new"), ("tool", "-q")])
def test_arguments_that_make_no_sense_get_the_neutral_answer(hooks, arguments):
    assert hooks.run((CTXUP, "hook", *arguments), hooks.payload("claude", "start")) == (0, "{}", "")


def test_a_newer_versions_flag_is_ignored(hooks):
    hooks.remember()
    assert hooks.lesson in hooks.context("start", "local", "claude", "--newer", "value")


def test_a_payload_past_the_limit_is_read_and_let_through(hooks):
    hooks.remember()
    sent = json.dumps(hooks.payload("claude", "start", "")).encode()
    assert hooks.lesson in hooks.run((CTXUP, *START), sent.ljust(MAX_PAYLOAD_BYTES))[1]
    assert hooks.run((CTXUP, *START), sent.ljust(MAX_PAYLOAD_BYTES + 1)) == (0, "{}", "")


@pytest.mark.slow
def test_input_that_never_ends_is_given_up_on(hooks):
    pipe = subprocess.PIPE
    with subprocess.Popen((CTXUP, *START), stdin=pipe, stdout=pipe, env=hooks.sandbox.env) as process:
        assert process.wait(60) == 0
        assert process.stdout.read() == b"{}\n"


def test_help_and_a_flag_before_the_command_go_through_the_usual_parser(hooks):
    hooks.remember()
    assert "--enforce" in hooks.sandbox.spawn("hook", "--help").out
    assert hooks.lesson in hooks.sandbox.run("-v", *START, stdin=json.dumps(hooks.payload("claude", "start"))).out


def test_under_the_vendors_name_it_is_the_bridge_and_its_hooks_are_neutral(hooks, service):
    alias = hooks.sandbox.bin / "contextstream-mcp"
    alias.symlink_to(CTXUP)
    vendors = (alias, "hook", "pre-tool-use", "--contextstream-managed-hook=v1")
    assert hooks.run(vendors, hooks.payload("claude", "tool")) == (0, "{}", "")
    assert hooks.run(vendors, {"toolCall": {"name": "grep_search"}})[1] == '{"decision":"ask"}'

    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    env = {**hooks.sandbox.env, **service.env, "CONTEXTSTREAM_API_KEY": service.key}
    with subprocess.Popen([alias], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env, text=True) as bridge:
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}), file=bridge.stdin)
        bridge.stdin.flush()
        assert "serverInfo" in json.loads(bridge.stdout.readline())["result"]


@pytest.mark.parametrize(("platform", "reference"), [("linux", Unix), ("darwin", MacOS)])
@pytest.mark.parametrize("moved", ["", "relative", "/moved"])
def test_our_folders_are_those_of_platformdirs(hooks, monkeypatch, platform, reference, moved):
    env = dict.fromkeys(("XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"), moved)
    for name in env:
        monkeypatch.setenv(name, moved)
    folders = reference("ctxup", appauthor=False)
    expected = (folders.user_state_dir, folders.user_cache_dir, folders.user_config_dir)
    assert default_folders(platform, str(hooks.sandbox.home), env) == expected
