"""Reads the user's network settings: the proxy, the trusted certificates and the time limits."""

import ipaddress
import sys
from dataclasses import field
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from ctxup.base.errors import CtxupError
from ctxup.base.frozen import frozen
from ctxup.base.host import Host
from ctxup.base.terminal_text import one_line
from ctxup.secrets.origins import is_loopback, origin_of

if TYPE_CHECKING:
    import ssl

DEFAULT_TIME_LIMIT = 20.0
_RETRY_PAUSES = (1.0, 2.0, 4.0)


@frozen
class Proxy:
    url: str = field(repr=False)
    """It may contain a password, so it is never shown."""
    variable: str
    """The environment variable that set it."""

    @property
    def secure(self) -> bool:
        return self.url.lower().startswith("https:")

    def __str__(self) -> str:
        return f"the proxy {one_line(urlsplit(self.url).netloc.rpartition('@')[2])} ({self.variable})"


def time_limit(host: Host) -> float:
    """Returns how many seconds one request may take."""
    return host.env_seconds("CTXUP_HTTP_TIMEOUT", DEFAULT_TIME_LIMIT)


def retry_pauses(host: Host) -> list[float]:
    """Returns the pause before each retry. A time limit below the default shortens the pauses in proportion."""
    scale = min(1.0, time_limit(host) / DEFAULT_TIME_LIMIT)
    return [pause * scale for pause in _RETRY_PAUSES]


def proxy_for(host: Host, url: str) -> Proxy | None:
    """Returns the proxy that the environment or the system sets for this URL. Loopback addresses never use one."""
    if is_loopback(url) or _is_exempt(url, _proxy_variable(host, "no_proxy")[1]):
        return None
    name, value = _proxy_variable(host, f"{urlsplit(url).scheme}_proxy")
    if not value:
        name, value = _proxy_variable(host, "all_proxy")
    if not value:
        name, value = "the system's proxy setting", _system_proxy(url)
    if not value:
        return None
    address = value if "://" in value else f"http://{value}"
    fix = f"Set {name} to an HTTP proxy, such as http://proxy.example:3128, or list the server in NO_PROXY."
    if address.lower().startswith("socks"):
        raise CtxupError(f"{name} names a SOCKS proxy, which ctxup cannot use.", fix, code="proxy")
    try:
        parts = urlsplit(address)
        origin_of(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}")
    except (ValueError, CtxupError):
        raise CtxupError(f"{name} is not the address of a proxy.", fix, code="proxy") from None
    return Proxy(address, name)


def _system_proxy(url: str) -> str:
    """Returns the proxy that the Windows or macOS settings name for this URL, if any."""
    if sys.platform not in ("win32", "darwin"):
        return ""
    from urllib.request import getproxies, proxy_bypass

    parts = urlsplit(url)
    return "" if proxy_bypass(parts.hostname or "") else getproxies().get(parts.scheme, "")


def _proxy_variable(host: Host, lower_case: str) -> tuple[str, str]:
    """Returns a variable's name and value. As in curl, the lower-case spelling wins."""
    name = lower_case if host.env.get(lower_case, "").strip() else lower_case.upper()
    return name, host.env.get(name, "").strip()


def _is_exempt(url: str, no_proxy: str) -> bool:
    """Whether NO_PROXY covers this URL."""
    parts = urlsplit(url)
    name = parts.hostname or ""
    port = parts.port or (443 if parts.scheme == "https" else 80)
    for entry in no_proxy.lower().replace(",", " ").split():
        domain = entry.removesuffix(f":{port}").lstrip("*.").strip("[]")
        if entry == "*" or name == domain or (domain and name.endswith(f".{domain}")):
            return True
        try:
            if ipaddress.ip_address(name) in ipaddress.ip_network(entry, strict=False):
                return True
        except ValueError:
            continue
    return False


def tls_context(host: Host, url: str) -> "ssl.SSLContext":
    """Builds a TLS context that trusts the system's certificates, plus those in SSL_CERT_FILE and SSL_CERT_DIR."""
    import ssl

    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if not origin_of(url).startswith("https:"):
        return context
    if folder := host.env.get("SSL_CERT_DIR", "").strip():
        context.load_verify_locations(capath=folder)
    if file := host.env_path("SSL_CERT_FILE"):
        try:
            context.load_verify_locations(cafile=file)
        except OSError as error:
            reason = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
            raise CtxupError(
                f"SSL_CERT_FILE names {file}, which cannot be used: {reason}.",
                "Point it at a PEM file, or unset it.",
                code="tls",
            ) from error
    return context
