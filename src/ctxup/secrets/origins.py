"""Validates URLs and compares their origins, which decide where a key or secret may be sent."""

import ipaddress
import re
from collections.abc import Mapping
from urllib.parse import SplitResult, urlsplit

from ctxup.base.errors import UsageError
from ctxup.base.terminal_text import one_line
from ctxup.secrets.recognition import mask

_DEFAULT_PORTS = {"http": 80, "https": 443}
_EXAMPLE = "Write it like https://example.com/mcp."


def origin_of(url: str) -> str:
    """Returns `scheme://host[:port]` in lower case, without a default port. Raises UsageError for a bad URL."""
    parts = _split(url)
    name = _host_name(parts)
    port = "" if parts.port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
    return f"{parts.scheme}://{f'[{name}]' if ':' in name else name}{port}"


def same_origin(one: str, other: str) -> bool:
    """Whether two URLs have the same origin. False if either is not a valid http or https URL."""
    try:
        return origin_of(one) == origin_of(other)
    except UsageError:
        return False


def is_loopback(url: str) -> bool:
    return is_loopback_name(_host_name(_split(url)))


def is_loopback_name(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name.lower() == "localhost"


def check_url(url: str, *, allow_http: bool) -> str:
    """Returns the trimmed URL. Raises UsageError if it is invalid, or if a key sent to it would be unencrypted."""
    if _split(url).scheme == "http" and not (allow_http or is_loopback(url)):
        raise UsageError(
            f"{origin_of(url)} is plain http, so anyone on the way could read what is sent to it.",
            "Use https, or pass --allow-http.",
        )
    return url.strip()


def _split(url: str) -> SplitResult:
    url = url.strip()
    # URL parsers disagree about these characters, so we might check one host and then connect to another.
    if not url.isprintable() or " " in url or "\\" in url:
        raise UsageError(f"The URL {_shown(url)} holds a space, a backslash or a control character.", _EXAMPLE)
    try:
        parts = urlsplit(url)
        if parts.scheme not in _DEFAULT_PORTS:
            raise UsageError(f"{_shown(url)} is not an http or https URL.", _EXAMPLE)
        if "@" in parts.netloc:
            raise UsageError(
                f"The URL for {_shown(url)} holds a user name or password.",
                "Remove it, and give the key with --api-key-stdin.",
            )
        if parts.port == 0 or not _host_name(parts):
            raise ValueError
    except ValueError:
        raise UsageError(f"The URL {_shown(url)} has no valid host and port.", _EXAMPLE) from None
    return parts


def _shown(url: str) -> str:
    """Quotes a URL for an error message, without its password or any other secret."""
    return f"'{one_line(mask(re.sub(r'(?s)(?:(?<=://)|^(?!.*://)).*@', '', url[:2000])))}'"


def _host_name(parts: SplitResult) -> str:
    name = parts.hostname or ""
    if parts.netloc.startswith("["):
        return ipaddress.IPv6Address(name).compressed
    # An international name is compared as it is typed: IDNA editions map some letters to different hosts.
    if not re.fullmatch(r"(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?", name):
        raise ValueError(name)
    return name


def host_of(entry: Mapping[str, object]) -> str | None:
    """The host and port of the URL in an editor's entry, or None if it has no URL."""
    for value in entry.values():
        if isinstance(value, str) and value.startswith(("http://", "https://")):
            return value.split("/")[2].partition("?")[0].casefold()
    return None
