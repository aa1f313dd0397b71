import os
import time

import pytest

from ctxup.base.errors import CtxupError
from ctxup.net.browser import open_browser
from ctxup.providers.contextstream.stand_in import vendor_key
from ctxup.secrets.api_key import clean_key
from ctxup.secrets.store import Credential
from support.sandbox import write

PAGE = "https://example.invalid/device?user_code=A&b=$(c)"
DESKTOP = {"DISPLAY": ":99"}
unix_only = pytest.mark.skipif(os.name == "nt", reason="Windows would open the real browser")


@pytest.mark.parametrize(
    "pasted", [" k1 ", '"k1"\r\n', "\ufeffk1\n", "Bearer k1", "'bearer  k1'", "Authorization: Bearer “k1”"]
)
def test_pasted_key_is_trimmed(pasted):
    assert clean_key(pasted) == "k1"


@pytest.mark.parametrize("pasted", ["", " \n", '""', "Bearer ", "hunter2 b", "hunter2\nX: y", "hunter2é", "k" * 9000])
def test_unfit_key_is_refused_without_being_shown(pasted):
    with pytest.raises(CtxupError) as caught:
        clean_key(pasted)
    assert (caught.value.code, "hunter2" in str(caught.value)) == ("bad_key", False)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('\ufeff{"api_key": "k1", "saved_at": "now"}', Credential("k1", "")),
        ('{"api_key": "k1", "api_url": "https://own.invalid"}', Credential("k1", "", "https://own.invalid")),
        ('{"api_key": ""}', None),
        ("\n", None),
    ],
)
def test_vendor_file(sandbox, content, expected):
    assert vendor_key(sandbox.host()) is None
    write(sandbox.home / ".contextstream" / "credentials.json", content)
    assert vendor_key(sandbox.host()) == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"api_key": "hunter2", "api_url": 5}', "not a string"),
        ('{"api_key": "hunter2 b"}', "not a key"),
        ('{\n"api_key": "hunter2"', "line 2"),
        ("[]", "not a JSON object"),
    ],
)
def test_damaged_vendor_file_is_named_only_when_a_key_is_needed(sandbox, content, cause):
    write(sandbox.home / ".contextstream" / "credentials.json", content)
    said = sandbox.run("setup", "--editors", "cursor", "--offline", code=1).text
    assert "~/.contextstream/credentials.json" in said and cause in said and "hunter2" not in said
    sandbox.run("setup", "--editors", "cursor", "--offline", "--auth", "oauth")


def install(sandbox, name, code=0):
    record = sandbox.root / f"{name}.opened"
    write(sandbox.bin / name, f'#!/bin/sh\nprintf %s "$1$BROWSER" > "{record}"\nexit {code}\n').chmod(0o755)
    return record


@unix_only
def test_graphical_browser_gets_the_url_and_a_text_browser_never_does(sandbox):
    opened, text = install(sandbox, "xdg-open"), install(sandbox, "lynx")
    assert open_browser(sandbox.host(env={**DESKTOP, "BROWSER": "lynx"}), PAGE)
    deadline = time.monotonic() + 30
    while not (opened.exists() and opened.read_text()) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert (opened.read_text(), text.exists()) == (PAGE, False)


@unix_only
@pytest.mark.parametrize(
    ("env", "url"),
    [
        ({}, PAGE),
        ({**DESKTOP, "SSH_CONNECTION": "a 1 b 2"}, PAGE),
        (DESKTOP, "file:///notes.txt"),
        (DESKTOP, "--help"),
    ],
)
def test_nothing_is_opened_over_ssh_without_a_display_or_for_another_scheme(sandbox, env, url):
    opened = install(sandbox, "xdg-open")
    assert (open_browser(sandbox.host(env=env), url), opened.exists()) == (False, False)


@unix_only
def test_no_opener_is_installed(sandbox):
    assert not open_browser(sandbox.host(env=DESKTOP), PAGE)
