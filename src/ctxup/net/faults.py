"""Turns a failed request into an error for the user, and decides whether it may be retried."""

import json
import re
import socket
import ssl
import time
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import urljoin

from ctxup.base.errors import CtxupError
from ctxup.base.terminal_text import one_line
from ctxup.net.settings import Proxy
from ctxup.secrets.origins import origin_of
from ctxup.secrets.recognition import MASK, mask

LONGEST_RETRY_AFTER = 30
_RETRY_STATUSES = frozenset({408, 429, 500, 502, 503, 504})
_CHECK_URL = "Check the URL."
_TRY_LATER = "Try again later."
_STATUSES = {
    401: ("unauthorized", "did not accept the key", "Sign in again with `ctxup login`."),
    402: ("out_of_credits", "says that the account is out of credits", "Add credits, or change the plan."),
    403: ("forbidden", "refused access", "Check what this key and account are allowed to do."),
    404: ("not_found", "has nothing at that address", _CHECK_URL),
    407: ("proxy", "is behind a proxy that requires a login", "Put the user and password in HTTPS_PROXY."),
    408: ("server_error", "gave up waiting for the request", _TRY_LATER),
    429: ("rate_limited", "is limiting the rate of requests", _TRY_LATER),
}


class NetworkError(CtxupError):
    """A request failed. `status` is the HTTP status, if the server sent one."""

    def __init__(
        self,
        cause: str,
        fix: str,
        *,
        code: str,
        status: int | None = None,
        temporary: bool = False,
        may_have_run: bool = False,
        retry_after: float | None = None,
        challenge: str = "",
    ) -> None:
        super().__init__(cause, fix, code=code)
        self.status = status
        self.temporary = temporary
        """Whether another attempt might succeed."""
        self.may_have_run = may_have_run
        """Whether the server may have carried out the request despite the error."""
        self.retry_after = retry_after
        self.challenge = challenge
        """The reply's WWW-Authenticate header."""

    def pause_before_retry(self, pauses: Iterator[float], *, repeatable: bool) -> float | None:
        """Returns how long to wait before the next attempt, or None if the request must not be retried."""
        if not self.temporary or (self.may_have_run and not repeatable):
            return None
        pause = next(pauses, None)
        return None if pause is None else max(pause, self.retry_after or 0)


def quote(text: str, secrets: Iterable[str] = (), limit: int = 300) -> str:
    """Makes text from a server safe to show: one short line, with secrets masked."""
    for secret in filter(None, secrets):
        text = text.replace(secret, MASK)
    return one_line(mask(text[:2000]), limit)


def bad_reply(url: str, problem: str) -> NetworkError:
    """Builds the error for a reply that makes no sense. `problem` completes the sentence "The server ..."."""
    fix = "Check the URL, and whether this network requires you to sign in first."
    return NetworkError(f"{origin_of(url)} {problem}.", fix, code="bad_reply", may_have_run=True)


def unexpected_body(url: str, body: bytes, wanted: str) -> NetworkError:
    start = body.lstrip()[:1]
    found = {b"<": "an HTML page", b"": "nothing"}.get(start, "something else")
    return bad_reply(url, f"answered with {found} instead of {wanted}")


def timed_out(url: str, seconds: float) -> NetworkError:
    return NetworkError(
        f"{origin_of(url)} did not answer within {seconds:g} seconds.",
        "Check the connection and try again; CTXUP_HTTP_TIMEOUT allows a request more time.",
        code="timeout",
        may_have_run=True,
    )


def status_error(
    url: str, status: int, headers: Mapping[str, str], body: bytes, secrets: Iterable[str]
) -> NetworkError:
    """Builds the error for an HTTP status outside 2xx. The names in `headers` must be in lower case."""
    if 300 <= status < 400:
        target = quote(_redirect_target(url, headers.get("location", "")), secrets)
        code, problem = "redirect", f"redirects to {target}"
        fix = "ctxup does not follow redirects that could drop the request or leak your key. Give the final URL."
    elif status in _STATUSES:
        code, problem, fix = _STATUSES[status]
    elif status >= 500:
        code, problem, fix = "server_error", "had a server error", _TRY_LATER
    else:
        code, problem, fix = "rejected", "rejected the request", ""
    wait = _retry_after(headers.get("retry-after", "")) if status in _RETRY_STATUSES else None
    if wait:
        fix = f"Try again in {wait:.0f} s."
    server_message = quote(_error_text_in(body), secrets).rstrip(".")
    return NetworkError(
        f"{origin_of(url)} {problem} (HTTP {status}){f': {server_message}' if server_message else ''}.",
        fix,
        code=code,
        status=status,
        temporary=status in _RETRY_STATUSES and (wait or 0) <= LONGEST_RETRY_AFTER,
        may_have_run=status >= 500,
        retry_after=wait,
        challenge=headers.get("www-authenticate", ""),
    )


def _redirect_target(url: str, location: str) -> str:
    try:
        return re.split("[?#]", urljoin(url, location))[0] if location else "nowhere"
    except ValueError:
        return "an invalid address"


def _retry_after(value: str) -> float | None:
    """Parses a Retry-After header, which holds either seconds or a date."""
    from email.utils import parsedate_to_datetime

    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", value.strip()):
        return float(value)
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None


def _error_text_in(body: bytes) -> str:
    """Finds the server's own explanation in the body of an error response. HTML is ignored."""
    text = body.decode(errors="replace").strip()
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return "" if text.startswith("<") else text
    if not isinstance(data, dict):
        return ""
    inner = data["error"] if isinstance(data.get("error"), dict) else {}
    fields = [inner.get("message"), *map(data.get, ("message", "error_description", "error", "detail"))]
    fields += [inner.get("code"), data.get("code")]
    return next((field for field in fields if isinstance(field, str) and field), "")


def connection_error(url: str, error: BaseException, proxy: Proxy | None, secrets: Iterable[str]) -> NetworkError:
    """Builds the error for a connection that failed or broke.

    Exceptions are told apart by class name, so that this works for both httpx and the MCP SDK's fork of it.
    """
    origin, kind = origin_of(url), type(error).__name__
    chain = list(_exception_chain(error))
    detail = quote(next((str(link) for link in reversed(chain) if str(link)), kind), secrets).rstrip(".")

    def caused_by(wanted: type[BaseException]) -> bool:
        return any(isinstance(link, wanted) for link in chain)

    if kind in ("InvalidURL", "UnsupportedProtocol") or isinstance(error, UnicodeError):
        return NetworkError(f"The address of {origin} is not valid: {detail}.", _CHECK_URL, code="bad_url")
    if kind == "DecodingError":
        return bad_reply(url, "sent a reply that cannot be unpacked")
    if kind not in ("ConnectError", "ConnectTimeout", "ProxyError", "PoolTimeout"):
        cause = f"The connection to {origin} broke before the answer was complete: {detail}."
        return NetworkError(cause, _TRY_LATER, code="unreachable", temporary=True, may_have_run=True)
    if caused_by(ssl.SSLCertVerificationError):
        reason = next((link.verify_message for link in chain if hasattr(link, "verify_message")), detail)
        return NetworkError(
            f"The TLS certificate of {origin} is not trusted: {quote(reason).rstrip('.')}.",
            "If your company has its own certificates, add them to the system or set SSL_CERT_FILE.",
            code="tls",
        )
    if kind == "ConnectError" and any(_is_tls_refusal(link) for link in chain):
        cause = f"No TLS connection could be made to {origin}: {detail}."
        return NetworkError(cause, "Check that the server speaks https on that port.", code="tls")
    if caused_by(socket.gaierror):
        detail = "its name was not found in DNS"
    elif caused_by(ConnectionRefusedError):
        detail = "the connection was refused"
    elif kind.endswith("Timeout"):
        detail = "connecting timed out"
    if proxy:
        return NetworkError(
            f"{origin} cannot be reached through {proxy}: {detail}.",
            f"Check {proxy.variable}, or list the server in NO_PROXY.",
            code="proxy",
            temporary=kind != "ProxyError",
        )
    fix = "Check the URL and the network, and that the server is running."
    return NetworkError(f"{origin} cannot be reached: {detail}.", fix, code="unreachable", temporary=True)


def _is_tls_refusal(error: BaseException) -> bool:
    return isinstance(error, ssl.SSLError) and error.errno == ssl.SSL_ERROR_SSL


def _exception_chain(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(20):
        if error is None:
            return
        yield error
        error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__ or error.__context__
