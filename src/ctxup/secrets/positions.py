"""Decides what is a secret by where it stands in a server's entry.

`recognition` guesses from a name or a shape, so it misses an unusual secret. Here the burden is the other way round:
the value of a variable or header is a secret unless it is evidently harmless. Inside a command or a URL most text is
harmless, so there the functions return the exact spans, each of which covers a whole secret.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from ctxup.secrets.recognition import (
    PRIVATE_KEY,
    UUID,
    has_any,
    is_key_in_path,
    is_reference,
    is_secret_setting,
    looks_random,
    may_be_a_password,
    names_a_secret,
    shapes_for,
    url_passwords,
    words_of,
)

# A name that ends in one of these words, or in its plural, sets an option.
_OPTION_WORDS = frozenset(
    """accept address agent algorithm app arg branch browser bucket by channel client cluster color command config
    context database db debug dir directory display domain email enabled encoding endpoint engine env environment
    feature file filter flag folder format group home host hostname index lang language length level limit list locale
    log max method min mode model name namespace only opt option org organization output owner path pattern platform
    policy port prefix profile project protocol provider region repo repository retries role root schema scheme scope
    server service shell site size stage style table tag team tenant term theme tier timeout timezone title tool
    toolset transport ttl type tz unit uri url user username version warehouse workspace zone""".split()  # noqa: SIM905
)
# What an id may be the id of. A session's or a role's id is a credential.
_PUBLIC_IDS = (
    r"account|app|application|base|board|channel|chat|client|customer|database|db|group|guild|installation|model"
    r"|org|organization|page|project|property|repo|server|site|space|subscription|team|tenant|user|workspace|zone"
)
_CREDENTIAL_WORDS = r"pin|otp|totp|pw|passcode|code|seed|salt|mnemonic|session|login|license|licence|cert|private|jwt"
_CREDENTIAL_FLAG = r"--?(?:[a-z]+-)*(?:pin|t?otp|pw|passcode|mnemonic|jwt|bearer)"
# Any other word of six letters or more may be a password.
_COMMON_VALUES = (
    r"(?i)production|development|staging|(?:en|dis)abled|read-?(?:only|write)|standard|(?:in|ex)ternal|application/json"
    r"|default|verbose|warning|silent|strict|normal|minimal|simple|always|latest|stable|public|remote|std(?:out|err)"
)
_PLACEHOLDER = r"\$\{[^}]*\}|\{(?:env|file|ctxup|secret):[^}]*\}"
_DEFAULT = r"(?:\$\{|\{ctxup:)\w+:-([^}]+)\}"
_SCHEME = r"(?i)(?:Bearer|Basic|Token) +"
_NUMBER = r"-?v?\d{1,5}(?:\.\d{1,4}){0,3}[A-Za-z]{0,3}"
_PATH = r"(?:(?:~|\.\.?|[A-Za-z]:|\$\w+|\$\{X\}|%\w+%|/[A-Z]?[a-z]+)(?:(?:[/\\]|[:;][/~$%.]|;[A-Za-z]:)[^\n]*)?|/)"
_URL = r"""\b[A-Za-z][\w+.:-]{0,30}://[^\s"']+"""
_SETTING_FLAGS = ("-e", "--env", "-H", "--header", "--headers")
_SCRIPT_FLAG = r"(?i)-[a-z]?c|/[ck]|-command"
_ASSIGNMENT = r"""(?<![\w.-])([\w.-]{1,80})=(?=([^\s"'&;]+|"[^"]+"|'[^']+'))"""
# `Server=db;Password=two words;` ends a value only at a semicolon, unless the value has quotes or braces around it.
_CONNECTION_STRING = r"""(?:[\w .:/-]+=(?:"[^"]*"|'[^']*'|\{[^}]*\}|[^;]*)(?:; *|\Z)){2,}+"""
_CONNECTION_SETTING = r"""([\w .:/-]+)=(?:"([^"]*)"|'([^']*)'|\{([^}]*)\}|([^;]*))"""
# Logins that are not part of a URL: Go's `user:password@tcp(host)`, `user:password@host:port`, and Oracle's.
_BARE_LOGINS = (
    r"\A[\w.-]+:(?!//)(.+)@(?:(?:tcp|unix)\(|(?!sha\d+:)[\w.-]+(?::\d{2,5}(?:/|\Z)|/\w))",
    r"(?:\A|jdbc:oracle:\w+:)\w+/([^\s/]+)@(?://)?(?!sha\d+:)[\w.-]+:\d{2,5}[/:]",
)
_SHELL_WORD = r"""(?:[^\s"';|&]|&(?=\w+=)|"(?:[^"\\]|\\.)*"|'[^']*')+"""

# Every editor has a copy of the same values, and each is judged several times in a run.
_REMEMBERED = 2**14


class Span(NamedTuple):
    """Where a secret is in a text."""

    start: int
    end: int
    label: str = ""
    """The variable, flag or parameter that it is the value of."""

    def moved(self, offset: int) -> "Span":
        return Span(self.start + offset, self.end + offset, self.label)


@lru_cache(maxsize=_REMEMBERED)
def is_secret_value(name: str, value: str) -> bool:
    """Whether the value of a variable or header must be kept out of output, exports and files that git can reach."""
    if "{" in value:
        if any(is_secret_value(name, default) for default in re.findall(_DEFAULT, value)):
            return True
        value = re.sub(_PLACEHOLDER, "${X}", value)
    if is_reference(value) or ("${X}" in value and not re.search(r"\w", re.sub(rf"{_SCHEME}|\$\{{X\}}", "", value))):
        return False
    return is_secret_setting(name, value) or not _is_harmless(name, value)


def _is_harmless(name: str, value: str) -> bool:
    *before, last = words_of(name) or [""]
    is_random = any(map(looks_random, re.split(r"[/\\]", value)))
    if re.fullmatch(_URL, value):
        return not (secrets_in_text(value) or is_random or re.search(UUID, value))
    if re.fullmatch(_PATH, value):
        return not is_random
    if last in ("id", "ids"):
        return bool(before and re.fullmatch(_PUBLIC_IDS, before[-1]) and re.fullmatch(r"[\w.,:/@-]+", value))
    if is_random or re.fullmatch(_CREDENTIAL_WORDS, last):
        return False
    if last in _OPTION_WORDS or last.removesuffix("s") in _OPTION_WORDS or last == "key":
        # `is_secret_setting` has let a KEY through only if it identifies something, as PROJECT_KEY does.
        is_plain = re.fullmatch(r"[\w .,:;/\\@*+=()${}-]{1,300}", value) and not re.search(UUID, value)
        return bool(is_plain) and not secrets_in_script(value)
    return bool(re.fullmatch(rf"[A-Za-z]{{1,5}}|.{{1,4}}|{_NUMBER}", value) or re.fullmatch(_COMMON_VALUES, value))


def secret_in_value(name: str, value: str) -> list[Span]:
    """The span of a variable's or header's value, after a word such as Bearer, if it is a secret."""
    if not is_secret_value(name, value):
        return []
    scheme = re.match(_SCHEME, value)
    return [Span(scheme.end() if scheme else 0, len(value), name)]


def secrets_in_argument(word: str, before: str = "") -> list[Span]:
    """The secrets in one argument of a command. `before` is the previous argument."""
    flag = before if before.startswith("-") and "=" not in before else ""
    if " " in word and re.fullmatch(_SCRIPT_FLAG, before):
        return secrets_in_script(word)
    if names_a_secret(flag) and not word.startswith("--") and is_secret_setting(flag, word):
        return secret_in_value(flag, word)
    if flag and not word.startswith("-") and not is_reference(word):
        # -p may also be a port or a package, and -t a tag or a transport.
        is_likely = flag in ("-p", "-P", "-k", "-t") and may_be_a_password(word) and not re.search(":|mcp|server", word)
        if (is_likely and len(word) >= 6) or re.fullmatch(_CREDENTIAL_FLAG, flag):
            return [Span(0, len(word), flag)]
    if re.match(r"-e[A-Z][A-Z0-9_]*=", word):
        return [span.moved(2) for span in secrets_in_argument(word[2:], "-e")]
    if flag in ("-u", "--user") and (login := re.fullmatch(r"[^:\s]+:(?!\d+\Z|//)(.+)", word)):
        return [] if is_reference(login[1]) else [Span(*login.span(1), "PASSWORD")]
    if "=" in word and (assigned := re.fullmatch(r"(--?[\w.-]+)=(.+)", word, re.DOTALL)):
        return _unquoted(assigned, lambda text: secrets_in_argument(text, assigned[1]))
    setting = re.fullmatch(r"([\w.-]+)(?:=|:(?!//) *)(.+)", word, re.DOTALL) if has_any(word, "=", ":") else None
    if setting and (flag in _SETTING_FLAGS or re.match(r"[A-Z][A-Z0-9_]*=", word) or names_a_secret(setting[1])):
        is_computed = setting[2].lstrip('"').startswith(("$(", "`"))
        if flag in _SETTING_FLAGS or word[setting.end(1)] == "=" or " " in word:  # Not an image such as `auth:1.2`.
            return [] if is_computed else _unquoted(setting, lambda text: secret_in_value(setting[1], text))
    if looks_random(word) and re.fullmatch(r"[\w+=-]+", word) and not re.search("id|sha|commit|rev", flag):
        return [Span(0, len(word), flag)]
    return secrets_in_text(word)


def _unquoted(assignment: re.Match[str], find: Callable[[str], list[Span]]) -> list[Span]:
    """Applies `find` to the value in `NAME=VALUE`, without a shell's quotes around it."""
    value = assignment[2]
    quotes = int(len(value) > 1 and value[0] == value[-1] and value[0] in "\"'")
    return [span.moved(assignment.start(2) + quotes) for span in find(value[quotes : len(value) - quotes])]


def secrets_in_script(line: str) -> list[Span]:
    """The secrets in a whole command line, such as the argument of `sh -c`."""
    if not line:
        return []
    spans, before = secrets_in_text(line), ""
    for word in re.finditer(_SHELL_WORD, line):
        quotes = int(word[0][0] in "\"'" and word[0][0] == word[0][-1])
        text = word[0][quotes : len(word[0]) - quotes]
        spans += (span.moved(word.start() + quotes) for span in secrets_in_argument(text, before))
        before = text
    return merged(spans)


def secrets_in_text(text: str) -> list[Span]:
    """The secrets that stand out in a URL, in JSON or in any other text."""
    return merged(span for span in _candidates(text) if not is_reference(text[span.start : span.end]))


def _candidates(original: str) -> Iterator[Span]:
    # A placeholder becomes punctuation of the same length, which no pattern takes for a name or a secret.
    text = re.sub(_PLACEHOLDER, lambda found: "~" * len(found[0]), original) if "{" in original else original
    if not re.search(r"[=:]|[\w-]{10}", text):
        return
    shapes = [rf"(?:{shape})[\w+/=.-]*" for _, shape in shapes_for(text)]
    for shape in (PRIVATE_KEY, *shapes) if "-----BEGIN " in text else shapes:
        yield from (Span(*found.span()) for found in re.finditer(shape, text))
    named = [Span(*span, "PASSWORD") for span in url_passwords(text)]
    if "@" in text and (spaced := re.search(r"\A\w+://[\w.-]+:([^@/]* [^@]*)@\S+\Z", text)):
        named.append(Span(*spaced.span(1), "PASSWORD"))
    for login in filter(None, (re.search(each, text) for each in _BARE_LOGINS)) if "@" in text else ():
        named.append(Span(*login.span(1), "PASSWORD"))
    if ";" in text and re.fullmatch(_CONNECTION_STRING, text):
        for found in re.finditer(_CONNECTION_SETTING, text):
            if names_a_secret(found[1]) and is_secret_setting(found[1], found[found.lastindex or 0]):
                named.append(Span(*found.span(found.lastindex or 0), found[1].strip()))
    for url in re.finditer(_URL, text) if "://" in text else ():
        named += (span.moved(url.start()) for span in _in_url(url[0]))
    for found in re.finditer(r"\b(?:Bearer|Basic) +([\w.~+/=-]{6,})", text) if " " in text else ():
        named.append(Span(*found.span(1), "Authorization"))
    for found in re.finditer(r'"([\w.-]{1,80})"\s*:\s*"((?:[^"\\]|\\.)+)"', text) if '"' in text else ():
        if is_secret_setting(found[1], found[2]):
            named += (span.moved(found.start(2)) for span in secret_in_value(found[1], found[2]))
    for found in re.finditer(_ASSIGNMENT, text) if "=" in text else ():
        if names_a_secret(found[1]) and is_secret_setting(found[1], found[2]) and not found[2].startswith(("$", '"$')):
            quotes = int(found[2][0] in "\"'")
            named.append(Span(found.start(2) + quotes, found.end(2) - quotes, found[1]))
    yield from (span for span in named if re.search(r"\w", text[span.start : span.end]))


def _in_url(url: str) -> Iterator[Span]:
    if "@" in url and (user := re.search(r"://([^/:@]+)[:@]", url)) and looks_random(user[1]):
        yield Span(*user.span(1), "TOKEN")
    for segment in re.finditer(r"(?<=/)[\w=-]{24,}", url.partition("?")[0]):
        if is_key_in_path(segment[0]):
            yield Span(*segment.span())
    for parameter in re.finditer(r"[?&#]([\w.-]+)=([^&#]+)", url) if "=" in url else ():
        is_opaque = looks_random(parameter[2]) or re.fullmatch(_CREDENTIAL_WORDS, parameter[1])
        if (is_opaque or names_a_secret(parameter[1])) and is_secret_value(parameter[1], parameter[2]):
            yield Span(*parameter.span(2), parameter[1])


def merged(spans: Iterable[Span]) -> list[Span]:
    """Sorts the spans, and joins those that overlap."""
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span.start < joined[-1].end:
            joined[-1] = Span(joined[-1].start, max(joined[-1].end, span.end), joined[-1].label or span.label)
        else:
            joined.append(span)
    return joined


def secrets_in(settings: Mapping[str, str]) -> list[str]:
    """The texts to mask in a message from a server that was given these headers or variables, longest first."""
    return _to_mask(value[span.start :] for name, value in settings.items() for span in secret_in_value(name, value))


def secrets_in_command(args: Sequence[str], env: Mapping[str, str]) -> list[str]:
    """The same for a command's arguments and environment."""
    pairs = pairwise(("", *args))
    in_args = (word[span.start : span.end] for before, word in pairs for span in secrets_in_argument(word, before))
    # PWD is named like a password, but is the current folder.
    return _to_mask((*in_args, *secrets_in({name: value for name, value in env.items() if name != "PWD"})))


def _to_mask(secrets: Iterable[str]) -> list[str]:
    """A server may quote only a line of a value, or the password in a URL. Masking "1" would only garble a message."""
    texts = set()
    for secret in secrets:
        texts |= {secret, *secret.splitlines(), *(secret[each.start : each.end] for each in secrets_in_text(secret))}
    return sorted((text for text in texts if len(text) > 3), key=len, reverse=True)
