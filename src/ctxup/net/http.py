"""Makes plain HTTP requests, with limits on time and size. This is the only module that uses httpx."""

import json as jsonlib
import re
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from dataclasses import field
from typing import TYPE_CHECKING, Any

from ctxup import __version__
from ctxup.base.errors import CtxupError
from ctxup.base.frozen import frozen
from ctxup.base.host import Host
from ctxup.net import faults
from ctxup.net.faults import NetworkError
from ctxup.net.settings import proxy_for, retry_pauses, time_limit, tls_context
from ctxup.secrets.positions import secrets_in

if TYPE_CHECKING:
    import httpx

USER_AGENT = f"ctxup/{__version__}"
MAX_REPLY_BYTES = 32 * 1024 * 1024


@frozen
class Reply:
    url: str
    status: int
    headers: Mapping[str, str] = field(repr=False)
    """Names are in lower case."""
    body: bytes = field(repr=False)

    def json(self) -> Any:
        try:
            return jsonlib.loads(self.body)
        except (ValueError, RecursionError):
            raise faults.unexpected_body(self.url, self.body, "JSON") from None


class Http:
    def __init__(self, host: Host) -> None:
        self._host = host

    def request(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        json: Any = None,
        retry: bool = True,
        timeout: float | None = None,
        repeatable: bool = True,
        secrets: Iterable[str] = (),
    ) -> Reply:
        """Sends a request and returns its 2xx reply. Any other status, even a redirect, raises NetworkError.

        `timeout` covers all attempts together, but not the pauses between them. A request that is not `repeatable`
        is retried only if it certainly did not run. Errors mask `secrets`, and any secrets in the headers.
        """
        import httpx

        limit = time_limit(self._host) if timeout is None else timeout
        all_headers = {"Accept": "application/json, */*;q=0.5", "Accept-Encoding": "identity", **(headers or {})}
        if json is not None:
            all_headers = {"Content-Type": "application/json", **all_headers}
        encoded, to_mask = encode_headers(all_headers), [*secrets_in(all_headers), *secrets]
        content = None if json is None else jsonlib.dumps(json).encode()
        proxy, tls = proxy_for(self._host, url), tls_context(self._host, url)

        def attempt(deadline: float) -> Reply:
            try:
                proxy_config = httpx.Proxy(proxy.url, ssl_context=tls if proxy.secure else None) if proxy else None
                with (
                    httpx.Client(verify=tls, proxy=proxy_config, trust_env=False, timeout=limit) as client,
                    client.stream(method, url, headers=encoded, content=content) as response,
                ):
                    body = _read_body(url, response, deadline, limit)
            except httpx.TimeoutException:
                raise faults.timed_out(url, limit) from None
            except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
                raise faults.connection_error(url, error, proxy, to_mask) from None
            if not response.is_success:
                raise faults.status_error(url, response.status_code, response.headers, body, to_mask)
            return Reply(url, response.status_code, dict(response.headers), body)

        pauses = iter(retry_pauses(self._host) if retry else ())
        deadline = time.monotonic() + limit
        while True:
            try:
                return _run_with_deadline(deadline, attempt, faults.timed_out(url, limit))
            except NetworkError as error:
                pause = error.pause_before_retry(pauses, repeatable=repeatable)
                if pause is None:
                    raise
            time.sleep(pause)
            deadline += pause


def encode_headers(headers: Mapping[str, str]) -> list[tuple[bytes, bytes]]:
    """Validates and encodes headers, and adds our User-Agent.

    Of two names that differ only in case, the later one wins. Errors never quote a value, since it may be a key.
    """
    encoded = {}
    for name, value in {"User-Agent": USER_AGENT, **headers}.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
            raise CtxupError(
                "A header's name is empty or holds a character that HTTP forbids.",
                "Use letters, digits and hyphens.",
                code="bad_header",
            )
        if re.search("[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]", value.strip()):
            raise CtxupError(
                f"The value of the header {name} holds a line break or a control character.",
                "Remove that character.",
                code="bad_header",
            )
        encoded[name.lower()] = (name.encode(), value.strip().encode())
    return list(encoded.values())


def _read_body(url: str, response: "httpx.Response", deadline: float, limit: float) -> bytes:
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise faults.bad_reply(url, f"sent more than the limit of {MAX_REPLY_BYTES // 2**20} MB")
        if time.monotonic() > deadline:
            raise faults.timed_out(url, limit)
    return bytes(body)


def _run_with_deadline(deadline: float, attempt: Callable[[float], Reply], timeout_error: NetworkError) -> Reply:
    """Runs the attempt in a thread, and gives up on it at the deadline.

    httpx's own timeout applies to each read rather than to the whole request, and not to DNS lookups at all.
    """
    outcome: Future[Reply] = Future()

    def work() -> None:
        try:
            outcome.set_result(attempt(deadline))
        except BaseException as error:
            outcome.set_exception(error)

    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    while not outcome.done():
        if time.monotonic() > deadline:
            raise timeout_error
        # Wait in short steps, because Windows delivers Ctrl-C only between waits.
        worker.join(0.05)
    return outcome.result()
