import types

import pytest

from ctxup.base.errors import CtxupError
from ctxup.providers.contextstream import device_login
from support.standin import StandIn
from support.standin.wire import Response

POLL, MINT = "/auth/device/token", "/auth/api-keys"


@pytest.fixture
def service():
    with StandIn() as running:
        running.interval = 5
        yield running


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    taken = []
    monkeypatch.setattr(device_login, "time", types.SimpleNamespace(monotonic=lambda: sum(taken), sleep=taken.append))
    return taken


def sign_in(sandbox, service):
    host = sandbox.host(env=service.env)
    return device_login.finish_device_login(host, service.url, device_login.start_device_login(host, service.url))


@pytest.mark.parametrize("wrapped", [False, True])
def test_approved_code_gives_one_key(sandbox, service, wrapped):
    service.wrapped = wrapped
    code = device_login.start_device_login(sandbox.host(), service.url)
    assert code.url == f"{service.url}/device?user_code=KQ7M-22XA"
    assert code.device_code not in repr(code)
    assert [device_login.finish_device_login(sandbox.host(), service.url, code)] == service.minted


def test_polling_waits_first_adds_a_margin_and_keeps_a_raised_interval(sandbox, service, waits):
    for reply in ({"interval": 10}, {}, {"interval": 1}, {"interval": "x"}, {"status": "slow_down"}):
        service.fail(POLL, Response(200, {"status": "pending", **reply}), times=1)
    service.fail(POLL, 429, times=1, retry_after=25)
    service.fail(POLL, "hang_up", times=1)
    sign_in(sandbox, service)
    assert waits == [6, 12, 12, 12, 12, 18, 25, 18]


@pytest.mark.parametrize(
    ("device", "fault", "code"),
    [
        ("deny", None, "login_denied"),
        ("expire", None, "login_expired"),
        ("pending", None, "login_expired"),
        ("approve", 410, "login_expired"),
        ("approve", 503, "server_error"),
        ("approve", "html", "bad_reply"),
    ],
)
def test_sign_in_that_does_not_succeed(sandbox, service, device, fault, code):
    service.device, service.expires_in = device, 60
    if fault:
        service.fail(POLL, fault)
    with pytest.raises(CtxupError) as caught:
        sign_in(sandbox, service)
    assert (caught.value.code, service.minted) == (code, [])


@pytest.mark.parametrize("fault", ["work_then_502", "work_then_hang_up"])
def test_lost_key_is_not_minted_again(sandbox, service, fault):
    service.fail(MINT, fault, times=1)
    with pytest.raises(CtxupError, match="revoke it"):
        sign_in(sandbox, service)
    assert len(service.minted) == 1


def test_minting_that_certainly_did_not_run_is_retried(sandbox, service):
    service.fail(MINT, 429, times=1, retry_after=0)
    assert [sign_in(sandbox, service)] == service.minted


def test_page_that_is_no_web_address(sandbox, service):
    reply = {"device_code": "d", "user_code": "u", "verification_uri": "file:///notes.txt"}
    service.fail("/auth/device/start", Response(200, reply))
    with pytest.raises(CtxupError, match="not an http or https address"):
        sign_in(sandbox, service)
