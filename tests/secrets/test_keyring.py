import dataclasses

import pytest

from ctxup.base.errors import CtxupError
from ctxup.secrets.store import Credential, CredentialStore
from support.keyrings import gnome_keyring

URL = "https://mcp.example.invalid/mcp"
FIRST, SECOND = Credential("first-key", URL), Credential("second-key", URL)
UNFORCED = {"CTXUP_CREDENTIAL_STORE": ""}
IMPATIENT = {"CTXUP_KEYRING_TIMEOUT": "1"}


@pytest.fixture
def keyring(sandbox):
    with gnome_keyring(sandbox) as running:
        yield running


def store_in(sandbox, env):
    return CredentialStore(sandbox.host(env=env))


@pytest.mark.slow
def test_key_goes_to_the_keyring_and_is_found_from_a_bare_environment(sandbox, keyring):
    store = store_in(sandbox, keyring.env)
    assert store.save("contextstream", FIRST) is None
    assert (keyring.secrets(), store.describe("contextstream").where) == ([FIRST.key], "keyring")
    assert FIRST.key not in store.path.read_text()
    before = sandbox.snapshot(state=True, times=True)[str(store.path.relative_to(sandbox.root))]
    store.save("contextstream", FIRST)
    assert sandbox.snapshot(state=True, times=True)[str(store.path.relative_to(sandbox.root))] == before

    (sandbox.project / "keyring.py").write_text("raise SystemExit('imported from the project')")
    sandbox.env = {"HOME": str(sandbox.home)}
    assert sandbox.spawn("headers").out == '{"Authorization": "Bearer first-key"}\n'


@pytest.mark.slow
def test_after_a_reboot_the_bus_is_elsewhere(sandbox, keyring):
    store = store_in(sandbox, keyring.env)
    store.save("contextstream", FIRST)
    store.path.write_text(store.path.read_text().replace(str(keyring.runtime), str(sandbox.root)))
    assert sandbox.run("headers", env={"XDG_RUNTIME_DIR": str(keyring.runtime)}).json == {
        "Authorization": "Bearer first-key"
    }
    lost = sandbox.run("headers", env={"XDG_RUNTIME_DIR": str(sandbox.root)}, code=1)
    assert "is in the system keyring, which cannot be reached" in lost.err


@pytest.mark.slow
def test_rotation_logout_and_purge_leave_nothing_and_spare_another_home(sandbox, keyring):
    store = store_in(sandbox, keyring.env)
    other = CredentialStore(dataclasses.replace(sandbox.host(env=keyring.env), state_dir=sandbox.root / "other"))
    store.save("contextstream", FIRST)
    other.save("contextstream", FIRST)
    store.save("contextstream", SECOND)
    assert keyring.secrets() == [FIRST.key, SECOND.key]
    assert store.delete("contextstream") is None
    assert other.load("contextstream") == FIRST
    other.purge()
    assert (keyring.secrets(), other.path.exists()) == ([], False)


@pytest.mark.slow
def test_forcing_the_other_store_moves_the_key(sandbox, keyring):
    store_in(sandbox, {}).save("contextstream", FIRST)
    forced = store_in(sandbox, {**keyring.env, "CTXUP_CREDENTIAL_STORE": "keyring"})
    forced.probe()
    forced.save("contextstream", FIRST)
    assert (keyring.secrets(), FIRST.key in forced.path.read_text()) == ([FIRST.key], False)
    store_in(sandbox, {}).save("contextstream", FIRST)
    assert (keyring.secrets(), forced.load("contextstream"), forced.retired()) == ([], FIRST, set())


def test_key_removed_from_the_keyring_by_hand(sandbox, keyring):
    store = store_in(sandbox, keyring.env)
    store.save("contextstream", FIRST)
    keyring.empty()
    assert "no longer in the system keyring" in sandbox.run("headers", code=1).err
    store.save("contextstream", FIRST)
    assert keyring.secrets() == [FIRST.key]


def test_locked_keyring_falls_back(sandbox, keyring):
    keyring.lock()
    store = store_in(sandbox, keyring.env)
    assert "in a private file, because the system keyring is locked" in store.save("contextstream", FIRST)
    assert (store.describe("contextstream").where, store.load("contextstream")) == ("file", FIRST)


def test_frozen_keyring_falls_back_only_for_that_key(sandbox, keyring):
    with keyring.frozen():
        notice = store_in(sandbox, {**keyring.env, **IMPATIENT}).save("contextstream", FIRST)
    assert "did not answer within 1 seconds" in notice
    store = store_in(sandbox, keyring.env)
    store.save("contextstream", SECOND)
    assert (store.describe("contextstream").where, keyring.secrets()) == ("keyring", [SECOND.key])


@pytest.mark.slow
def test_logout_while_frozen_says_so_and_is_finished_later(sandbox, keyring):
    store, impatient = store_in(sandbox, keyring.env), store_in(sandbox, {**keyring.env, **IMPATIENT})
    store.save("contextstream", FIRST)
    with keyring.frozen():
        assert "did not answer" in sandbox.run("headers", env=IMPATIENT, code=1).err
        assert "still in the system keyring" in impatient.delete("contextstream")
        assert store.load("contextstream") is None
        with pytest.raises(CtxupError, match="still in the system keyring"):
            impatient.purge()
    store.purge()
    assert keyring.secrets() == []


@pytest.mark.parametrize("backend", ["keyring.backends.fail.Keyring", "keyring.backends.null.Keyring"])
def test_missing_keyring_falls_back_unless_it_is_demanded(sandbox, backend):
    env = {"PYTHON_KEYRING_BACKEND": backend}
    demanding = store_in(sandbox, {**env, "CTXUP_CREDENTIAL_STORE": "keyring"})
    with pytest.raises(CtxupError, match="no session bus") as caught:
        demanding.probe()
    assert (caught.value.code, sandbox.state.exists()) == ("keyring_unavailable", False)
    store = store_in(sandbox, {**env, **UNFORCED})
    assert "in a private file" in store.save("contextstream", FIRST)
    assert store.save("contextstream", FIRST) is None
    with pytest.raises(CtxupError):
        demanding.save("contextstream", SECOND)
    assert store.load("contextstream") == FIRST
