"""ContextStream's sign-in: the user approves a code in a browser, and one API key is minted."""

import time
from dataclasses import field
from typing import Any
from urllib.parse import parse_qs, urlencode, urlsplit

from ctxup.base.errors import CtxupError, UsageError
from ctxup.base.frozen import frozen
from ctxup.base.host import Host
from ctxup.base.terminal_text import one_line
from ctxup.net.faults import NetworkError, bad_reply
from ctxup.providers.contextstream.rest import Rest, text_in
from ctxup.secrets.api_key import clean_key
from ctxup.secrets.origins import check_url

_CLIENT = {"client_id": "contextstream-cli", "scope": "openid profile email"}
_KEY_NAME = "ctxup"
_DEFAULT_INTERVAL, _DEFAULT_LIFETIME = 5.0, 600.0
_SHORTEST_INTERVAL, _LONGEST_WAIT = 0.05, 1800.0
# Clocks drift, most of all under WSL and in virtual machines, and a poll that comes early is refused.
_MARGIN = 1.2
_SLOW_DOWN = 5.0
_FAILED_POLLS_IN_A_ROW = 5
_AGAIN = "Run `ctxup login` to get a new code."


@frozen
class DeviceCode:
    user_code: str
    url: str
    """The page on which to approve the code."""
    device_code: str = field(repr=False)
    interval: float
    expires_in: float


def start_device_login(host: Host, api_url: str) -> DeviceCode:
    rest = Rest(host, api_url, {})
    fields = rest.call("POST", "/auth/device/start", _CLIENT)
    user_code = one_line(rest.required(fields, "user_code"), 64)
    page = text_in(fields, "verification_uri_complete") or rest.required(fields, "verification_uri")
    try:
        parts = urlsplit(check_url(page, allow_http=True))
    except UsageError:
        raise bad_reply(api_url, "named a sign-in page that is not an http or https address") from None
    if not text_in(fields, "verification_uri_complete") and "user_code" not in parse_qs(parts.query):
        parts = parts._replace(query=f"{parts.query}&{urlencode({'user_code': user_code})}".lstrip("&"))
    return DeviceCode(
        user_code=user_code,
        url=parts.geturl(),
        device_code=rest.required(fields, "device_code"),
        interval=_seconds(fields, "interval", _DEFAULT_INTERVAL),
        expires_in=_seconds(fields, "expires_in", _DEFAULT_LIFETIME),
    )


def finish_device_login(host: Host, api_url: str, code: DeviceCode) -> str:
    """Wait for the user's approval, and return the new key."""
    token = _wait_for_token(Rest(host, api_url, {}, [code.device_code]), code)
    rest = Rest(host, api_url, {"Authorization": f"Bearer {token}"})
    try:
        minted = rest.call("POST", "/auth/api-keys", {"name": _KEY_NAME}, repeatable=False)
        return clean_key(rest.required(minted, "secret_key"))
    except NetworkError as error:
        if not error.may_have_run:
            raise
        # A key is shown only once, so asking again would leave a second one that nobody holds.
        fix = f"If your account now lists a new key named '{_KEY_NAME}', revoke it. Then run `ctxup login`."
        raise CtxupError(f"No key was received. {error.cause}", fix, code=error.code) from error


def _wait_for_token(rest: Rest, code: DeviceCode) -> str:
    deadline = time.monotonic() + code.expires_in
    interval, hold_off, failures = code.interval, 0.0, 0
    while (left := deadline - time.monotonic()) > 0:
        time.sleep(min(max(interval * _MARGIN, hold_off), left))
        try:
            fields = rest.call("POST", "/auth/device/token", {"device_code": code.device_code}, retry=False)
        except NetworkError as error:
            if error.status in (404, 410):
                break
            failures, hold_off = failures + 1, error.retry_after or 0.0
            if failures == _FAILED_POLLS_IN_A_ROW or not (error.temporary or error.code == "timeout"):
                raise
            continue
        failures, hold_off = 0, 0.0
        status = rest.required(fields, "status")
        if status == "authorized":
            return rest.required(fields, "access_token")
        if status == "denied":
            raise CtxupError("The sign-in was denied in the browser.", _AGAIN, code="login_denied")
        if status == "expired":
            break
        if status not in ("pending", "slow_down"):
            raise bad_reply(rest.base, f"answered with the unknown status '{rest.shown(status)}'")
        unsaid = interval + _SLOW_DOWN if status == "slow_down" else interval
        interval = max(interval, _seconds(fields, "interval", unsaid))
    raise CtxupError("The sign-in code expired before it was approved.", _AGAIN, code="login_expired")


def _seconds(fields: Any, name: str, default: float) -> float:
    value = fields.get(name)
    if isinstance(value, bool) or not isinstance(value, int | float) or not value > 0:
        return default
    return max(_SHORTEST_INTERVAL, min(value, _LONGEST_WAIT))
