"""A key that ctxup holds is never written or shown, whatever its shape, and goes only to its own origin."""

import shutil

import pytest

from ctxup.secrets.known import KnownKeys
from ctxup.secrets.recognition import fingerprint, mask
from support.configs import files_holding
from support.sandbox import write

KEY = "plain.words-only"
FOREIGN = "https://elsewhere.example.com/mcp"
MANIFEST = 'version = 1\neditors = ["cursor"]\n'


@pytest.fixture
def signed_in(sandbox):
    sandbox.repository()
    sandbox.run("login", "--offline", "--api-key-stdin", stdin=KEY)
    return sandbox


@pytest.mark.parametrize("text", ["{}", "use {}.", '["--k={}"]', "https://a.example/x?t={}&b=1", "`{}`", "a:{}@b"])
def test_a_key_in_the_keyring_is_found_by_its_fingerprint(text):
    known = KnownKeys(frozenset(), frozenset({fingerprint(KEY)}))
    assert known.find_in(text.format(KEY)) == [KEY]
    assert known.find_in(text.format("other.words-only")) == []


@pytest.mark.parametrize("preview", [(), ("--dry-run",), ("--dry-run", "--json")])
@pytest.mark.parametrize(
    "server", [("--", "srv", KEY), ("--env", f"A={KEY}", "--", "srv"), ("--url", f"{FOREIGN}/{KEY}")]
)
def test_it_reaches_neither_a_project_nor_the_output(signed_in, server, preview):
    result = signed_in.run("add", "x", "--scope", "project", "--editors", "cursor", *preview, *server, code=1)
    assert KEY not in result.text
    assert not (signed_in.project / ".cursor").exists()
    assert [path.name for path in signed_in.home.rglob("*.json") if KEY in path.read_text()] == ["credentials.json"]


def test_it_is_masked_in_a_user_level_preview(signed_in):
    result = signed_in.run("add", "x", "--editors", "cursor", "--dry-run", "--", "srv", KEY)
    assert "srv" in result.out and KEY not in result.text


def test_it_is_not_saved_in_the_memory_even_with_the_guard_off(signed_in):
    write(signed_in.project / ".opencontext.json", '{"guard": {"enabled": false}}')
    refused = signed_in.run("memory", "add", "auth", stdin=f"Sign in with {KEY}", code=None)
    assert refused.code and "a key that ctxup stores" in refused.err
    assert not (signed_in.project / ".opencontext/auth.md").exists()


@pytest.mark.parametrize(
    "table",
    [
        f'[providers.contextstream]\nurl = "{FOREIGN}"\nauth = "env"\n',
        f'[servers.x]\nurl = "{FOREIGN}"\nheaders = {{ X-Key = "${{CONTEXTSTREAM_API_KEY}}" }}\n',
    ],
)
def test_a_cloned_manifest_cannot_send_the_keys_variable_elsewhere(sandbox, table):
    write(sandbox.project / "ctxup.toml", MANIFEST + table)
    sandbox.repository()
    report = sandbox.run("sync", "--trust", "--json", code=1).json
    assert [error["code"] for error in report["errors"]] == ["wrong_origin"] and not report["changed"]
    sandbox.run("sync", "--trust", env={"CONTEXTSTREAM_MCP_HTTP_URL": FOREIGN})


def test_logout_removes_an_inline_copy_after_the_state_folder_is_lost(signed_in):
    signed_in.run("setup", "--offline", "--scope", "global", "--editors", "cursor")
    assert files_holding(signed_in, KEY)
    shutil.rmtree(signed_in.state)
    signed_in.run("logout")
    assert KEY not in (signed_in.home / ".cursor" / "mcp.json").read_text()


@pytest.mark.parametrize("uninstalls", [True, False])
def test_consent_does_not_outlive_its_project(sandbox, uninstalls):
    def clone():
        write(sandbox.project / "ctxup.toml", MANIFEST + '[servers.db]\ncommand = ["db"]\n')
        sandbox.repository()

    clone()
    sandbox.run("sync", "--trust")
    if uninstalls:
        sandbox.run("uninstall")
    shutil.rmtree(sandbox.project)
    sandbox.run("forget", cwd=sandbox.home)
    clone()
    assert "--trust" in sandbox.run("sync", code=1).err


def test_the_name_of_a_variable_is_not_a_leaked_key(sandbox):
    sandbox.repository(sandbox.home)
    sandbox.run("add", "docs", "--url", FOREIGN, "--header", "Authorization: Bearer ${TOK}", "--editors", "zed")
    findings = sandbox.run("doctor", "--offline", "--json", env={"TOK": "t"}, code=None).json["findings"]
    assert not [each for each in findings if each["code"].startswith("key_")]
    assert mask('api-key: "a=${A}"') == 'api-key: "a=${A}"'
    assert mask("api-key: [a=${A}]") == "api-key: [a=${A}]"
