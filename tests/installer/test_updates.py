import json
import sys
import time

import pytest

from ctxup import __version__
from ctxup.base.versions import is_newer
from ctxup.installer.source import split_git_url
from ctxup.updates import notice
from ctxup.updates.notice import DAY, LastCheck, load_last_check, save_last_check, update_notice
from support.installs import make_checkout
from support.sandbox import write


@pytest.fixture
def installed_from(tmp_path, monkeypatch):
    """Makes this process look as if a script had installed it."""
    monkeypatch.setattr(sys, "prefix", str(tmp_path))

    def record(source, **changes):
        fields = {"schema_version": 1, "installer": "install.sh", "kind": "release", "source": str(source)}
        fields |= {"revision": "", "install_dir": str(tmp_path / "root"), "bin_dir": str(tmp_path / "bin")}
        return write(tmp_path / "ctxup-install.json", json.dumps(fields | changes))

    return record


def offer(site, version, **changes):
    summary = {"schema_version": 1, "version": version, "sha256": {"install.sh": "0" * 64}}
    write(site.folder / "version.json", json.dumps(summary | changes))


def error_code(sandbox, *arguments):
    return sandbox.run("self-update", "--json", *arguments, code=1).json["error"]["code"]


def test_not_installed_by_our_scripts(sandbox):
    assert "not installed by install.sh" in sandbox.run("self-update", code=1).err
    assert update_notice(sandbox.host()) is None


def test_offline_makes_no_request(sandbox, site, installed_from):
    installed_from(site.base)
    assert (error_code(sandbox, "--offline"), site.requests) == ("offline", [])


def test_check_and_dry_run_only_look(sandbox, site, installed_from):
    installed_from(site.base)
    offer(site, "99.0.0")
    before = sandbox.snapshot(state=True)
    found = sandbox.run("self-update", "--check", "--json", code=1).json
    assert (found["latest_version"], found["update_available"], found["updated"]) == ("99.0.0", True, False)
    assert "Would install ctxup 99.0.0" in sandbox.run("self-update", "--dry-run").out
    assert sandbox.snapshot(state=True) == before
    assert set(site.requests) == {"/version.json"}


@pytest.mark.parametrize("version", [__version__, "0.0.1"])
def test_same_or_older_release_is_not_installed(sandbox, site, installed_from, version):
    installed_from(site.base)
    offer(site, version)
    assert "up to date" in sandbox.run("self-update").out


def test_installer_with_the_wrong_checksum_is_not_run(sandbox, site, installed_from):
    installed_from(site.base)
    offer(site, "99.0.0")
    write(site.folder / "install.sh", f": > {sandbox.home}/ran")
    assert error_code(sandbox) == "bad_checksum"
    assert not (sandbox.home / "ran").exists()


@pytest.mark.parametrize("changes", [{"schema_version": 2}, {"sha256": []}, {"version": "9.9.9\x1b[2J"}])
def test_unreadable_release(sandbox, site, installed_from, changes):
    installed_from(site.base)
    offer(site, **{"version": "99.0.0", **changes})
    assert error_code(sandbox) == "bad_release"


def test_damaged_or_newer_record(sandbox, installed_from):
    installed_from("x", schema_version=2)
    assert error_code(sandbox) == "newer_state"
    installed_from("x").write_text("[]")
    assert error_code(sandbox) == "corrupt_state"
    assert update_notice(sandbox.host()) is None


@pytest.mark.slow
def test_checkout_that_moved_on_or_went_away(machine, installed_from, tmp_path):
    installed_from(tmp_path / "checkout", kind="checkout")
    assert error_code(machine.box) == "source_gone"
    make_checkout(tmp_path / "checkout", "99.0.0")
    machine.box.run("self-update")
    assert machine.box.spawn("--version", program=(tmp_path / "bin/ctxup",)).out == "ctxup 99.0.0\n"
    assert not (machine.home / ".profile").exists()


def test_versions_are_ordered_by_number_and_stage():
    rising = ["nonsense", "0.9.0", "0.10.0a1", "0.10.0rc1", "0.10.0rc2", "0.10.0", "1.0.0"]
    for index, version in enumerate(rising):
        assert [other for other in rising if is_newer(version, other)] == rising[:index]


def test_only_an_at_sign_in_the_path_starts_a_ref():
    assert split_git_url("git+ssh://git@host/a.git") == ("ssh://git@host/a.git", "HEAD")
    assert split_git_url("git@host:a.git@stable/1") == ("git@host:a.git", "stable/1")


@pytest.fixture
def checks(monkeypatch, installed_from):
    installed_from("base")
    started = []
    monkeypatch.setattr(notice, "_start_check", started.append)
    return started


def test_notice_and_check_each_come_once_a_day(sandbox, checks):
    host, now = sandbox.host(), int(time.time())
    save_last_check(host.cache_dir, LastCheck("base", "99.0.0", now - DAY, now - DAY))
    assert "ctxup 99.0.0 is available" in update_notice(host)
    assert update_notice(host) is None
    assert len(checks) == 1


def test_notice_can_be_turned_off(sandbox, checks):
    host = sandbox.host(env={"CTXUP_NO_UPDATE_CHECK": "1"})
    save_last_check(host.cache_dir, LastCheck("base", "99.0.0"))
    assert (update_notice(host), checks) == (None, [])


@pytest.mark.parametrize(
    "cached", [LastCheck("elsewhere", "99.0.0"), LastCheck("base", __version__), LastCheck("base", 9, "x")]
)
def test_no_notice_from_a_stale_or_damaged_cache(sandbox, checks, cached):
    save_last_check(sandbox.host().cache_dir, cached)
    assert (update_notice(sandbox.host()), len(checks)) == (None, 1)


def test_unwritable_cache_starts_no_check(sandbox, checks):
    write(sandbox.host().cache_dir, "a file")
    assert (update_notice(sandbox.host()), checks) == (None, [])


def test_background_check_feeds_the_next_notice(machine, site, tmp_path):
    # An environment of its own that borrows this one's packages, for the record to sit in.
    prefix = tmp_path / "prefix"
    machine.box.spawn("-m", "venv", "--without-pip", prefix, program=(sys.executable,))
    write(next(prefix.glob("lib/*/site-packages")) / "borrowed.pth", "\n".join(sys.path))
    fields = dict.fromkeys(("revision", "install_dir", "bin_dir"), "")
    fields |= {"schema_version": 1, "installer": "install.sh", "kind": "release", "source": site.base}
    write(prefix / "ctxup-install.json", json.dumps(fields))
    offer(site, "99.0.0")
    code = """if True:
        import sys
        from ctxup.base.host import Host
        from ctxup.updates.notice import update_notice
        print(Host.current().cache_dir, update_notice(Host.current()), "httpx" in sys.modules, sep="|")
    """

    def ask():
        return machine.box.spawn("-c", code, program=(prefix / "bin/python",)).out.strip().split("|")

    cache, *first = ask()
    assert first == ["None", "False"]
    deadline = time.monotonic() + 60
    while not load_last_check(machine.home / cache, site.base).latest and time.monotonic() < deadline:
        time.sleep(0.05)
    assert "99.0.0 is available" in ask()[1]
    assert site.requests == ["/version.json"]
