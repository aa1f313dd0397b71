import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from ctxup.base.errors import CtxupError
from ctxup.secrets.recognition import fingerprint
from ctxup.secrets.store import Credential, CredentialStore
from support.sandbox import write

MCP, API = "https://mcp.example.invalid/mcp?fast=1", "https://api.example.invalid"
FIRST, SECOND = Credential("first-key", MCP, API, "ana@example.com"), Credential("second-key", MCP, API)


@pytest.fixture
def store(sandbox):
    return CredentialStore(sandbox.host())


def code_of(action, *arguments):
    with pytest.raises(CtxupError) as caught:
        action(*arguments)
    assert FIRST.key not in str(caught.value)
    return caught.value.code


def test_reads_write_nothing(sandbox, store):
    before = sandbox.snapshot(state=True)
    assert (store.names(), store.describe("x"), store.load("x"), store.signed_out("x")) == (
        [],
        None,
        None,
        False,
    )
    assert code_of(store.key_for, "x", MCP) == "no_key"
    store.probe()
    store.purge()
    assert sandbox.snapshot(state=True) == before


def test_saved_key_is_private_and_a_second_save_changes_nothing(sandbox, store):
    store.save("contextstream", FIRST)
    before = sandbox.snapshot(state=True, times=True)
    store.save("contextstream", FIRST)
    assert sandbox.snapshot(state=True, times=True) == before
    assert store.load("contextstream") == FIRST
    assert FIRST.key not in repr(FIRST) + repr(store.describe("contextstream"))
    assert os.name == "nt" or store.path.stat().st_mode & 0o777 == 0o600


def test_home_that_is_a_repository_does_not_pick_the_file_up(sandbox, store):
    sandbox.repository(sandbox.home)
    store.save("contextstream", FIRST)
    assert sandbox.git("status", "--porcelain", cwd=sandbox.home) == ""


@pytest.mark.parametrize(
    "url",
    [
        "http://mcp.example.invalid/mcp",
        "https://mcp.example.invalid:8443/mcp",
        "https://mcp.example.invalid.other.invalid/",
        "https://mcp.example.invalid@other.invalid/",
        "https://other.invalid\\@mcp.example.invalid/",
        "",
    ],
)
def test_key_is_bound_to_its_origins(sandbox, store, url):
    store.save("contextstream", FIRST)
    assert store.key_for("contextstream", "HTTPS://API.example.invalid:443/x") == FIRST.key
    assert code_of(store.key_for, "contextstream", url) == "wrong_origin"
    assert not store.describe("contextstream").covers(url)
    assert sandbox.run("headers", "--url", url, code=1).out == ""


def test_replaced_and_deleted_keys_are_retired_until_saved_again(store):
    store.save("a", FIRST)
    store.save("b", FIRST)
    store.save("a", SECOND)
    assert store.retired() == set()
    store.delete("b")
    assert (store.retired(), store.signed_out("b"), store.names()) == ({fingerprint(FIRST.key)}, True, ["a"])
    assert FIRST.key not in store.path.read_text()
    store.save("b", FIRST)
    assert (store.retired(), store.signed_out("b")) == (set(), False)
    store.delete("never stored")
    assert store.signed_out("never stored")


def test_concurrent_saves_all_take_effect(sandbox, store):
    names = [f"server{number:02}" for number in range(12)]
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda name: CredentialStore(sandbox.host()).save(name, Credential(name, MCP)), names))
    assert store.names() == names


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ('{"version": 3}', "newer_format"),
        ('{"version": 1, "keys": {"a": {"key": "first-key"', "corrupt_credentials"),
        ('{"version": 1, "keys": {"a": 3}}', "corrupt_credentials"),
        ("[]", "corrupt_credentials"),
        (b"\xff\x00\xff", "corrupt_credentials"),
    ],
)
def test_file_that_cannot_be_read_is_not_rewritten(store, content, code):
    before = write(store.path, content).read_bytes()
    assert {code_of(store.names), code_of(store.probe), code_of(store.save, "a", FIRST)} == {code}
    assert store.path.read_bytes() == before


def test_probe_finds_that_nothing_can_hold_a_key(sandbox, store):
    assert code_of(CredentialStore(sandbox.host(env={"CTXUP_CREDENTIAL_STORE": "vault"})).probe) == "bad_setting"
    write(sandbox.home / ".local", "a file")
    assert {code_of(store.probe), code_of(store.save, "a", FIRST)} == {"unwritable"}


def test_headers_prints_exactly_the_header(sandbox, store):
    store.save("contextstream", FIRST)
    store.save("notarium", Credential('quo"te', API))
    assert sandbox.run("headers").out == '{"Authorization": "Bearer first-key"}\n'
    for arguments in (
        ["notarium"],
        ["--provider", "notarium"],
        ["notarium", "--state-dir", "~/.local/state/ctxup"],
    ):
        assert json.loads(sandbox.run("headers", *arguments).out) == {"Authorization": 'Bearer quo"te'}
    assert "No key is stored" in sandbox.run("headers", "--state-dir", "elsewhere", code=1).err


def test_headers_refuses_the_url_that_the_editor_announces(sandbox, store):
    store.save("contextstream", FIRST)
    assert FIRST.key in sandbox.run("headers", env={"CLAUDE_CODE_MCP_SERVER_URL": MCP}).out
    result = sandbox.run("headers", "--url", MCP, env={"CLAUDE_CODE_MCP_SERVER_URL": "https://other.invalid"}, code=1)
    assert (result.out, "other.invalid" in result.err) == ("", True)
