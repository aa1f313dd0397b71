"""Finds a secret in a note. Notes are full of placeholders and of talk about secrets, and those must pass.

`recognition.suspects_in` finds what has the shape of a token. A password has no shape, so this module looks for the
places where one is written down. The more a place is like code, the less a value must look like a password.
"""

import re
from collections.abc import Iterator

from ctxup.secrets.recognition import (
    MASK,
    TOKEN_SHAPES,
    Suspect,
    is_reference,
    looks_random,
    names_a_secret,
    suspects_in,
    words_of,
)

_CONTEXT_LENGTH = 200
_SHORTEST_PASSWORD = 6

# The end of a name that holds a password, in the languages that the memory knows.
_PASSWORD = r"pass(?:word|wd|phrase|wort)|kennwort|senha|contrase[ñn]a|mot[ _]de[ _]passe|密[码碼]|口令|パスワード"
# These are also ordinary words, so they count only in a setting's name.
_SHORT_NAMES = r"(?<![a-z])(?:pass|pwd|pw)|secret(?:[_-]?key)?|token|api[_-]?key"
_VALUE = r"""(?:"(?P<double>[^"\n]{1,200})"|'(?P<single>[^'\n]{1,200})'|(?P<bare>[!-~]{1,200}))"""
_IS = r"(?:is(?: now| still)?|was|set to|changed to|é|es|ist|lautet|est)"
_ASSIGNMENT = (
    rf"(?i)(?P<name>(?P<password>{_PASSWORD})|{_SHORT_NAMES})(?P<suffix>_\w{{1,30}})?"
    rf"""["']?(?P<operator>[ \t]{{0,40}}(?:=>|:=|[=:|\uff1a])[ \t]{{0,40}})(?={_VALUE})"""
)
_SENTENCE = (
    rf"(?i)(?:{_PASSWORD})(?:(?: (?:for|of|to|on|d[aeou]|del|para|für|pour)(?: [\w.-]{{1,30}}){{1,4}}?)? {_IS}:? "
    rf"| ?[是为は] ?|(?P<adjacent> ))(?={_VALUE})"
)
_ARGUMENTS = r"(?:[^\n|;]|(?<=\\)\n){0,300}?"
# In these places, any literal is a password.
_IN_COMMANDS = (
    rf"""\b(?:curl|https?|xh) {_ARGUMENTS}(?<!\S)(?:-[a-zA-Z]{{0,4}}[uUa] ?|--(?:proxy-)?user[ =]|--auth[ =])"""
    r"""["']?[^\s:"']{1,100}:""",
    rf"\b(?:mysql|mariadb)\w{{0,5}} {_ARGUMENTS}(?<!\S)-p(?!ort|assword)",
    rf"\b(?:sshpass|(?:docker|podman|az|oc) login|mongosh) {_ARGUMENTS}(?<!\S)-p ",
    rf"\bredis-cli {_ARGUMENTS}(?<!\S)-a ",
    r"\bhtpasswd -\w{0,4}b\w{0,4} \S{1,200} \S{1,100} ",
    r"\b(?:echo|printf) (?:-n )?(?=\S{1,200} \| (?:[^\n|]{0,200}--password-stdin|sudo -\w{0,3}S))",
    r"(?i:credentials|creds|basic auth): [\w.@-]{1,100}:",
    r"(?<![\w-])--(?:\w{1,20}-)?pass(?:word|wd|phrase)?=",
    r"(?:(?i:identified by|(?:with|encrypted|login) password)|PASSWORD) (?=')",
    r"(?i:<password>)(?=[^<\s]{1,200}</)",
)
# Every line on which a secret is named has one of these, in lower case.
_MAY_NAME_A_SECRET = (
    rf"{_PASSWORD}|bearer |identified by|://[^\s:/]{{0,100}}:\S{{1,200}}@"
    r"""|(?:pass|pw|secret|token|key|cred|auth)[\w.-]{0,40}["'`*]{0,3}(?:\s{0,40}[:=|\uff1a]| (?:is|for|of) | \S{16})"""
    r"|(?:curl|https? |xh |mysql|mariadb|sshpass| login|mongosh|redis-cli|sudo).{0,300} --?[a-z]{0,4}[upas]"
)

_PLACEHOLDER = (
    r"(?i)x{5}|your[-_]|example|redacted|placeholder|changeme"
    r"|\A(?:x+|\$\w+|\{\w+\}|\[[\w-]+\]|(?:my_?)?(?:password|secret))\Z"
)
# A value that consists of these words stands for a password, or is the default of a local service.
_STAND_IN_WORDS = (
    r"(?:my|your|the|some|a|new|old|super|very|strong|secure|db|app|api|user|name|here|goes|value|change|replace|me"
    r"|it|this|pass(?:word|wd|phrase)?|pwd?|secret|token|key|senha|sua|minha|contrasena|tu|passwort|test(?:ing)?"
    r"|dummy|fake|sample|dev|local|default|admin|root|guest|postgres|mysql|minio|redis|foo|bar|todo|string|str"
    r"|required|optional|hidden|masked|empty|unset|undefined|enabled|disabled|prompt|random|generated?)+"
)
# A variable, a call, a template, a path or an address: it says where the value is.
_POINTER = (
    r"[$%<{\[(].*|[#*!@&-]+(?:[A-Za-z_./-]*|\d+)|.*(?:\$\{|\{\{|\.\.\.|://).*|[A-Za-z_][\w.:]*[(\[<].*|[A-Z]+(?:_[A-Z\d]+)+"
    r"|[A-Za-z_]\w*(?:\??\.[A-Za-z_]\w*)+!?|(?:~|\.\.?)?(?:/[\w.-]+)+|[a-z][\w.-]*(?:/[\w.-]+)+"
)
# Words with digits that engineers use when they talk about passwords.
_TECHNICAL = (
    r"(?i:(?:base|b|sha|md|aes|rsa|des|utf|ucs|latin|iso|cp|argon|pbkdf|blake|chacha|poly|ed|hs|rs|es|pkcs|x|p|tls|ssl"
    r"|oauth|saml|fido|auth|ipv|http|rfc|cve|nist|sp|fips|soc|u?int|varchar|char|v|s|ec|k|i|a|l|q|log|neo|wpa|ntlmv)"
    r"\d+(?:id|[a-z]|[lb]e|url|mb4|crypt|encoded|hashed|sum|string)?|1password|[23](?:fa|des)|(?:min|max)?\d+(?:bits?|bytes?|chars?|[lb]e|[a-z]))"
)
# A name that starts so is a switch, as REQUIRE_PASSWORD is.
_SWITCH = r"(?i)(?<![a-z])(?:require|show|hide|use|allow|ask|has|is|no|skip|enable|disable|reset|store|remember)_\Z"
_ALGORITHM = r"(?i)(?:argon2|pbkdf2|bcrypt|scrypt|sha-?\d)"
# Text before a value that shows it to be harmless: the name of a public key, or prose that leads to a commit id.
_HARMLESS_LEAD = r"(?i)(?:publishable|idempotency|cache|public).key\W*\Z|\bcommit\b[\w ]* (?:auth|signature)\W*\Z"
_WORD_IN_A_NAME = r"[A-Z]?[a-z\d]{0,15}|[A-Z\d]{1,8}|(?:[A-Z][a-z]{2,15})+"
_KEY_BODY = r"[A-Za-z0-9+/]{20}"
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?:(?:\s|\\n)*+(?:[\w+/=]{16,}+|[\w-]+: .*))++"
    r"(?:(?:\s|\\n)*+[\w+/=]*+(?:\s|\\n)*+-----END [A-Z ]{0,50}-----)?"
)


def find_leak(text: str) -> str | None:
    """Describes the first secret in a note, as in "a GitHub token on line 3". Returns None if there is none."""
    for found, form in _leaks_in(text):
        line = form.count("\n", 0, found.position) + 1
        return f"{found.kind} on line {line}"
    return None


def mask_leaks(text: str) -> str:
    """Hides everything that `find_leak` would find, and the whole of a private key."""
    if "PRIVATE KEY" in text:
        text = re.sub(_PRIVATE_KEY, MASK, text)
    for value in sorted({found.value for found, _ in _leaks_in(text)}, key=len, reverse=True):
        text = text.replace(value, MASK)
    return text


def named_secrets(text: str) -> set[str]:
    """Returns the secrets that are known only by what stands beside them. It is quick on a text that has none."""
    lines = text.replace("\\\n", " ").split("\n")
    leaks = _leaks_in("\n".join(line for line in lines if re.search(_MAY_NAME_A_SECRET, line.lower())))
    return {found.value for found, _ in leaks if found.kind not in TOKEN_SHAPES}


def _leaks_in(text: str) -> Iterator[tuple[Suspect, str]]:
    """Yields each secret, with the form of the text that its position refers to."""
    text = text.replace("\r\n", "\n")
    # In Markdown, emphasis and backticks come between a name and its value.
    plain = text.replace("**", "").replace("`", "")
    for form in dict.fromkeys((text, plain)):
        yield from ((found, form) for found in suspects_in(form) if not _is_harmless(found, form))
    yield from ((found, plain) for found in _passwords_in(plain))


def _is_harmless(found: Suspect, text: str) -> bool:
    start = found.position
    before, after = text[max(0, start - _CONTEXT_LENGTH) : start], text[start : start + _CONTEXT_LENGTH]
    if found.kind == "a private key":
        return not re.search(_KEY_BODY, after)
    lead = before.rpartition("\n")[2] + after.partition(found.value[:20])[0]
    if found.by_name and (re.match(_ALGORITHM, found.value) or re.search(_HARMLESS_LEAD, lead)):
        return True
    if found.by_name and not (looks_random(found.value) or re.fullmatch(r"[\da-f-]{36}", found.value)):
        return True  # If it is a password, `_passwords_in` finds it.
    if found.kind == "a Slack token":
        return not re.search(r"\d", found.value) or bool(re.search(_PLACEHOLDER, found.value))
    # It may be ordinary words, as in the branch `sk-1234-fix-login` or the column `sk_customer_address_v2_id`.
    pieces = re.split("[-_]", found.value)
    is_name = found.kind == "an API key" and all(re.fullmatch(_WORD_IN_A_NAME, p) for p in pieces)
    return bool(is_name or re.search(_PLACEHOLDER, found.value))


def _passwords_in(text: str) -> Iterator[Suspect]:
    """Finds passwords that are known by what stands before them."""
    lowered = text.lower()
    # Most notes have none of these, and are spared compiling the patterns.
    if re.search("pass|pw|secret|token|key|kennwort|senha|contrase|密|口令|パスワード", lowered):
        for match in re.finditer(_ASSIGNMENT, text):
            if _is_assigned_secret(match):
                kind = "a password" if match["password"] else f"a value for {match['name']}"
                yield Suspect(kind, _value(match), match.start())
        for match in re.finditer(_SENTENCE, text):
            value = _value(match)
            if _is_literal(value) and _looks_like_a_password(value) and not (match["adjacent"] and _is_numbered(value)):
                yield Suspect("a password", value, match.start())
    if re.search(" -|password|identified by|cred|basic auth", lowered):
        for match in re.finditer(f"(?:{'|'.join(_IN_COMMANDS)})(?={_VALUE})", text):
            if _is_literal(_value(match)) and not re.fullmatch("[A-Z_-]+", _value(match)):
                yield Suspect("a password in a command", _value(match), match.end())


def _value(match: re.Match[str]) -> str:
    """Returns the value that `_VALUE` matched, without the punctuation of the sentence or the code around it."""
    return match["double"] or match["single"] or re.split(r"""[,;"']|</|&\w+=""", match["bare"])[0].rstrip(".:?)]}|\\")


def _is_assigned_secret(match: re.Match[str]) -> bool:
    text, name, value, is_quoted = match.string, match["name"], _value(match), not match["bare"]
    lead = text[max(0, match.start() - 20) : match.start()]
    is_part_of_name = lead.endswith(("_", "."))
    # A line such as `DB_PASSWORD: value` is a setting too, unless a sentence goes on after the value.
    is_whole_line = is_quoted or text[match.end("bare") : match.end("bare") + 1] in ("", "\n")
    is_variable = name.isupper() and (match["operator"] == "=" or (is_part_of_name and is_whole_line))
    is_setting = is_variable or (match["operator"] == "=" and is_part_of_name)
    if not _is_literal(value, may_be_code=not is_variable) or re.search(_SWITCH, lead):
        return False
    is_mixed = _looks_like_a_password(value)
    if match["suffix"] and not re.fullmatch(r"(?i)_(?:prod\w*|staging|live|\d)", match["suffix"]):
        return is_variable and is_mixed and names_a_secret(name + match["suffix"]) and "HASH" not in match["suffix"]
    if match["password"] or name.lower() in ("pwd", "pw") or (name.lower() == "pass" and is_setting):
        is_word_and_year = re.fullmatch(r"[A-Za-z][a-z]{3,}[-_.]\d{4}!?", value)
        # A sentence in quotes is a message, as in `"password": "Password is required"`.
        return bool(is_setting or is_mixed or is_word_and_year or (is_quoted and " " not in value))
    if is_variable and name.startswith("SECRET") and "-" not in value:
        return True
    return (
        (is_setting or is_part_of_name or (is_quoted and name.lower() != "pass"))
        and is_mixed
        and not _is_numbered(value)
    )


def _is_numbered(value: str) -> bool:
    """Whether the value may be a name with a number, as `input2` is."""
    return re.fullmatch(r"[A-Za-z_-]+\d", value) is not None


def _is_literal(value: str, *, may_be_code: bool = True) -> bool:
    """Whether the value could be the password itself, and does not stand for one or point to one."""
    if len(value) < _SHORTEST_PASSWORD or is_reference(value) or re.search(_PLACEHOLDER, value):
        return False
    words = words_of(value)
    is_stand_in = bool(words) and not re.search(r"\d", value) and re.fullmatch(_STAND_IN_WORDS, "".join(words)[:40])
    # `db_password` and `hashedPassword` are variables.
    is_variable = may_be_code and re.fullmatch(r"(?i)[a-z_-]*(?:password|passwd|secret|hash)[a-z_-]*", value)
    return not (is_stand_in or is_variable or re.fullmatch(_POINTER, value) or re.fullmatch(_TECHNICAL, value))


def _looks_like_a_password(value: str) -> bool:
    """Whether the value mixes letters with digits or symbols in a way that no word or technical term does."""
    has_symbol_inside = re.search(r"[A-Za-z][@#$%!^&*]+[A-Za-z\d]", value)
    return " " not in value and bool(has_symbol_inside or re.search("[A-Za-z]", value)) and not _is_talk(value)


def _is_talk(value: str) -> bool:
    """Whether the value consists of words, numbers and technical terms, as "Base64-encoded" and "PROJ-123" do."""
    pieces = re.split(r"[-_/+().,:]", value.rstrip("!").removesuffix("'s"))
    if len(pieces) > 1 and re.fullmatch("[a-z]{3,}ed|only|safe|compatible|compliant|style", pieces[-1]):
        return True
    return all(re.fullmatch(rf"[^\W\d]*|\d+|{_TECHNICAL}", piece) for piece in pieces)
