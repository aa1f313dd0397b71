"""Recognises secrets and masks them. Every guess at what a secret looks like belongs here, or for notes in `prose`.

There are three main questions, and each tolerates a different kind of mistake. `mask` prepares text for display,
and would rather hide too much. `is_secret_setting` judges one header, variable or argument. `prose.find_leak` judges
a note that is about to be saved, and must not refuse prose that only talks about secrets.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

MASK = "********"

TOKEN_SHAPES = {
    "a private key": r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY",
    "a GitHub token": r"\b(?:gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,})",
    "a GitLab token": r"\bglpat-[\w-]{20,}",
    "an AWS access key": r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b(?<!EXAMPLE)",
    "a Google API key": r"\bAIza[\w-]{35}",
    "a Slack token": r"\bxox[abprs]-[\w-]{10,}",
    "a Slack webhook": r"hooks\.slack\.com/services/T\w+/B\w+/\w{20,}",
    "a Discord webhook": r"discord(?:app)?\.com/api/webhooks/\d+/[\w-]{30,}",
    "a webhook secret": r"\bwhsec_[A-Za-z0-9+/]{24,}",
    "a SendGrid key": r"\bSG\.[\w-]{20,30}\.[\w-]{40,}",
    "a PyPI token": r"\bpypi-Ag[\w-]{40,}",
    "a Django secret key": r"\bdjango-insecure-[^\s\"']{30,}",
    "a Hugging Face token": r"\bhf_[A-Za-z0-9]{30,}",
    "an npm token": r"\bnpm_[A-Za-z0-9]{30,}",
    "a Notarium token": r"\bnt[por]_[0-9a-f]{12}_[0-9a-f]{20,}",
    "an API key": r"(?<![\w-])(?:sk|rk)[-_](?=[\w-]{0,60}\d)[\w-]{20,}",
    "a JSON web token": r"(?<![\w-])eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}",
}
# Compiling a pattern takes longer than a short command's use of it, so each is tried only on a text that has a
# literal part of it. A shape that is not listed here is always tried.
_LITERAL_PARTS = {
    "a private key": ("-----BEGIN ",),
    "a GitHub token": ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
    "a GitLab token": ("glpat-",),
    "an AWS access key": ("AKIA", "ASIA"),
    "a Google API key": ("AIza",),
    "a Slack token": ("xox",),
    "a Slack webhook": ("hooks.slack.com",),
    "a Discord webhook": ("/api/webhooks/",),
    "a webhook secret": ("whsec_",),
    "a SendGrid key": ("SG.",),
    "a PyPI token": ("pypi-Ag",),
    "a Django secret key": ("django-insecure-",),
    "a Hugging Face token": ("hf_",),
    "an npm token": ("npm_",),
    "a Notarium token": ("ntp_", "nto_", "ntr_"),
    "an API key": ("sk-", "sk_", "rk-", "rk_"),
    "a JSON web token": (".eyJ",),
}
_SECRET_WORDS = frozenset(
    {"key", "apikey", "token", "secret", "password", "passwd", "passphrase", "pass", "pwd", "pat"}
    | {"auth", "authorization", "credential", "credentials", "cookie", "signature", "sig", "dsn"}
    | {"senha", "contrasena", "passwort", "kennwort", "dbpass", "pgpass"}
)
_SECRET_ENDINGS = ("token", "secret", "password", "apikey")
# A name that ends in one of these, such as TOKEN_FILE, describes a secret instead of holding it.
_POINTER_WORDS = frozenset(
    {"file", "path", "dir", "env", "var", "url", "uri", "id", "name", "type", "mode", "method", "helper", "limit"}
    | {"provider", "sock", "socket", "scheme", "prefix", "host", "domain", "endpoint", "ttl", "timeout", "length"}
    | {"hashing", "algorithm", "enabled", "required"}
)
_PASSWORD_WORDS = frozenset({"password", "passwords", "passwd", "passphrase", "pass", "pwd"})
# Keys that only identify something, such as a sort key or a project key.
_IDENTIFIER_KEYS = (
    r"(?i)(?:.*[_-])?(?:project|sort|primary|foreign|partition|cache|routing|idempotency|space|issue|object)[_-]?key"
)
_SIGN_IN_KINDS = r"(?i)oauth2?|oidc|sso|basic|bearer|token|pat|api[_-]?key|jwt|iam|cli|browser|auto|default|env"
_FILE = r"(?:~|\.\.?|[A-Za-z]:|/[A-Z]?[a-z]+)[/\\].*|.*\.(?:json|pem|p12|key|txt|ya?ml)"
UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_NAME = r"(?<![\w.-])(?P<name>[\w.-]{1,80})"
_QUOTED = r"""\\?"(?:[^"\\\n]|\\.)*"|'[^'\n]*'"""
PRIVATE_KEY = (
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,9}-{0,5}"
    r"(?:[\s\S]{0,12000}?-----END [A-Z ]{1,50}-----|(?:(?:\s|\\[nr]){1,40}[A-Za-z0-9+/=]{16,})*)"
)
# A password may have a slash or an @ in it. A host with a port, as in `localhost:80/@me`, is no user with a password.
_URL_PASSWORD = (
    r"(?<=://)(?!(?:localhost|[\w-]+\.[\w.-]+|\[[\w:]+\]):\d{1,5}[/?#])(?P<user>[^\s/:@\"'${\[]{0,200}|\$?\{[^}]+\})"
    r":(?P<password>[^\s\"']{1,500})@"
)
# Some services put the key into the address itself.
_URL = r"https?://[^\s\"']{1,2000}"
_PATH_SEGMENT = r"(?<=/)[\w=-]{24,}"
_AUTH_HEADER_VALUE = r"\b(?:Bearer|Basic) +(?P<value>[\w.~+/=-]{6,})"


@cache
def _pattern(source: str) -> re.Pattern[str]:
    """Compiles a pattern when it is first used, which keeps this module quick to import."""
    return re.compile(source)


def has_any(text: str, *parts: str) -> bool:
    return any(part in text for part in parts)


def shapes_for(text: str) -> list[tuple[str, str]]:
    """The kind and pattern of each token shape that the text could match."""
    kinds = {kind for kind, parts in _LITERAL_PARTS.items() for part in parts if part in text}
    return [(kind, shape) for kind, shape in TOKEN_SHAPES.items() if kind in kinds or kind not in _LITERAL_PARTS]


def fingerprint(key: str) -> str:
    """Returns a hash that identifies a key without revealing it."""
    return hashlib.sha256(f"ctxup key\0{key}".encode(errors="surrogatepass")).hexdigest()[:32]


def words_of(name: str) -> list[str]:
    """Splits a name such as `apiKey` or `API_KEY` into lower-case words."""
    return [word.lower() for word in _pattern(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+").findall(name)]


def names_a_secret(name: str) -> bool:
    """Whether a header, variable, flag or key called `name` is meant to hold a secret."""
    words = words_of(name)
    if words[-2:] in (["secret", "id"], ["session", "id"]):
        return True
    if not words or words[-1] in _POINTER_WORDS or words[0] == "public" or name.startswith("--no-"):
        return False
    return not _SECRET_WORDS.isdisjoint(words) or words[-1].endswith(_SECRET_ENDINGS)


def is_reference(value: str) -> bool:
    """Whether the value is a variable reference, a placeholder or a switch, and so not a secret itself."""
    reference = r"\$\{\{[^}]*\}\}|\$\{(?![^}]*:-[^}])[^}]*\}|\$[A-Z_][A-Z0-9_]*|%\w+%|<[^<>]*>"
    reference += r"|\{(?:env|file|ctxup|secret):[^}]*\}"
    return bool(_pattern(rf"(?:\w+ |[\w-]+=)?(?:{reference})|(?i:true|false|null|none|on|off)|\W*").fullmatch(value))


class Suspect(NamedTuple):
    """Something in a text that looks like a secret."""

    kind: str
    value: str
    position: int
    by_name: bool = False
    """Whether it was recognised only by the name next to it, and not by its shape."""


def suspects_in(text: str) -> Iterator[Suspect]:
    """Finds everything in free text that looks like a secret."""
    for kind, shape in shapes_for(text):
        yield from (Suspect(kind, match[0], match.start()) for match in _pattern(shape).finditer(text))
    for match in _pattern(_URL_PASSWORD).finditer(text) if "@" in text else ():
        if not is_reference(match["password"]) and match["password"].lower() not in ("pass", "password", match["user"]):
            yield Suspect("a password in a URL", match["password"], match.start())
    has_scheme = has_any(text, "Bearer", "Basic", "Token")
    for match in _pattern(_AUTH_HEADER_VALUE.replace("Basic", "Basic|Token")).finditer(text) if has_scheme else ():
        if looks_random(match["value"]):
            yield Suspect("an authorization header", match["value"], match.start())
    if not has_any(text, *":=| "):
        return
    # `name: value`, `name=value`, a table's row, `--flag value`, and "name for something is value".
    between = r"""["']?(?:[ \t]*[:=|]|(?: (?:for|of)(?: [\w-]{1,30}){1,4}?)? is|(?P<flag> ))[ \t]*["']?"""
    for match in _pattern(rf"""{_NAME}{between}(?=(?P<value>[^\s"',;]{{1,500}}))""").finditer(text):
        name, value = match["name"], match["value"]
        if (name.startswith("--") or not match["flag"]) and names_a_secret(name) and _fits_name(name, value):
            yield Suspect(f"a value for {name}", value, match.start(), by_name=True)


def url_passwords(text: str) -> list[tuple[int, int]]:
    """Where the password of each URL starts and ends."""
    return [match.span("password") for match in _pattern(_URL_PASSWORD).finditer(text)] if "@" in text else []


def _fits_name(name: str, value: str) -> bool:
    """Whether the value looks like the kind of secret that its name suggests."""
    words = set(words_of(name))
    if _pattern(UUID).fullmatch(value):
        return not words.isdisjoint(("api", "apikey", "token", "secret", "password"))
    return looks_random(value) or (not words.isdisjoint(_PASSWORD_WORDS) and _looks_like_a_password(value))


def looks_random(value: str) -> bool:
    """Whether the value has a long run of mixed letters and digits. A UUID or `sha256-base64-ed25519` has none."""
    if len(value) < 16:
        return False
    longest = max(_pattern(r"[A-Za-z0-9+/]*").findall(value), key=len)
    return len(longest) >= 16 and len(_pattern(r"[A-Za-z]\d|\d[A-Za-z]").findall(longest)) >= 3


def _looks_like_a_password(value: str) -> bool:
    mixed = all(_pattern(kind).search(value) for kind in ("[a-z]", "[A-Z]", r"[A-Za-z]\d"))
    return mixed and len(value) >= 8 and not is_reference(value) and "(" not in value


def is_key_in_path(segment: str) -> bool:
    """Whether a URL's path segment looks like a key. Plain hexadecimal does not count, as it is often just an id."""
    mixed_case = segment not in (segment.lower(), segment.upper())
    return looks_random(segment) and (mixed_case or bool(_pattern(r"[a-z]{2,4}[-_]\w{32,}").fullmatch(segment)))


def _mask_url_path(url: str) -> str:
    return _pattern(_PATH_SEGMENT).sub(lambda segment: MASK if looks_random(segment[0]) else segment[0], url)


def is_secret_setting(name: str, value: str) -> bool:
    """Whether a header, variable or argument holds a literal secret."""
    if not has_any(value, *":=| "):  # One word has no inner settings and no URL.
        return _is_secret_by_name(name, value) or any(suspects_in(value))
    inner = _pattern(rf"{_NAME}(?:=|: +)(?=(?P<value>(?:\w+ )?[^\s&]{{1,500}}))").finditer(value)
    # Some servers take their headers or settings as JSON in one variable or argument.
    in_json = _pattern(rf'"{_NAME}"\s*:\s*"(?P<value>[^"]{{1,500}})"').finditer(value)
    segments = (segment for url in _pattern(_URL).findall(value) for segment in _pattern(_PATH_SEGMENT).findall(url))
    return (
        _is_secret_by_name(name, value)
        or any(map(is_key_in_path, segments))
        or any(suspects_in(value))
        or any(_is_secret_by_name(match["name"], match["value"]) for match in (*inner, *in_json))
    )


def _is_secret_by_name(name: str, value: str) -> bool:
    if not names_a_secret(name) or is_reference(value):
        return False
    if looks_random(value) or _pattern(UUID).fullmatch(value) or not _PASSWORD_WORDS.isdisjoint(words_of(name)):
        return True
    is_sign_in_kind = "auth" in words_of(name) and _pattern(_SIGN_IN_KINDS).fullmatch(value)
    return not (is_sign_in_kind or _pattern(_IDENTIFIER_KEYS).fullmatch(name) or _pattern(_FILE).fullmatch(value))


def may_be_a_password(argument: str) -> bool:
    """Whether a command's argument mixes letters with digits, and is not a path, a package or an address."""
    return bool(re.search(r"[A-Za-z]\d|\d[A-Za-z]", argument)) and not re.search(r"[/\\@. ]", argument)


def without_passwords(text: str) -> str:
    """Removes the user name and password from every URL in the text."""
    return re.sub(r"://[^/@\s]*@", "://", _pattern(_URL_PASSWORD).sub("", text))


def mask(text: str, known: Iterable[str] = ()) -> str:
    """Hides the `known` secrets in the text, and anything else that may be a secret."""
    for secret in known:
        text = text.replace(secret, MASK) if secret else text
    if "-----BEGIN " in text:
        text = _pattern(PRIVATE_KEY).sub(lambda match: re.sub(r"\S[^\r\n]*", MASK, match[0]), text)
    for _, shape in shapes_for(text):
        text = _pattern(shape).sub(MASK, text)
    for start, end in reversed(url_passwords(text)):
        text = text if is_reference(text[start:end]) else text[:start] + MASK + text[end:]
    if has_any(text, "Bearer", "Basic"):
        text = _pattern(_AUTH_HEADER_VALUE).sub(lambda match: match[0].replace(match["value"], MASK), text)
    if "://" in text:
        text = _pattern(_URL).sub(lambda match: _mask_url_path(match[0]), text)
    return _mask_named_values(text)


def _mask_named_values(text: str) -> str:
    if not has_any(text, ":", "=", "-"):  # A name is followed by one of the first two, or is a flag.
        return text
    # `name: value`, `name=value`, `--flag value` and `"--flag", "value"`, the last also across lines.
    names = _pattern(rf"""{_NAME}(?:\\?["']?[ \t]*[:=][ \t]*|(?P<flag>["']\s*,\s*|[ \t]+|\r?\n[ \t]*- +))""")
    placeholder = r"(?:\$\{|\{secret:)[^}\n]*\}"
    values = _pattern(rf"""{_QUOTED}|(?:(?:Bearer|Basic|Token) )?(?:{placeholder}|[^\s"'&,{{}}\[\]]+)""")
    pieces, done = [], 0
    for name in names.finditer(text):
        is_placeholder = text.startswith("{secret:", name.start() - 1)
        if is_placeholder or name.start() < done or (name["flag"] and not name["name"].startswith("-")):
            continue
        value = values.match(text, name.end()) if names_a_secret(name["name"]) else None
        if value is None:
            continue
        quote = value[0][-1] if value[0][-1] in "\"'" else ""
        inner = value[0].strip("\\\"'")
        if not (is_reference(inner) or inner.endswith(MASK) or (name["flag"] and inner.startswith("--"))):
            pieces += [text[done : value.start()], quote, MASK, quote]
            done = value.end()
    return "".join(pieces) + text[done:]
