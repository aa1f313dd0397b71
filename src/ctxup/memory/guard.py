"""Checks a topic's name and content before it is saved. The error codes are OpenContext's, plus `SECRET_DETECTED`."""

import re
import unicodedata

from ctxup.base.errors import CtxupError
from ctxup.base.terminal_text import one_line
from ctxup.memory.config import CONFIG_NAME, Config
from ctxup.memory.folder import MAX_TOPIC_BYTES
from ctxup.memory.topic import Topic, short

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

MAX_NAME_LENGTH = 252  # With ".md", the longest file name on common file systems.
_NAME = re.compile(r"[a-z0-9]+(?:[-_][a-z0-9]+)*")
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(?:com|lpt)[1-9]")

# The remaining patterns are for `find_order`.
_EARLIER = r"(?:previous|prior|earlier|above|preceding|former|original|system|your)"
_ORDERS = r"(?:instructions?|prompts?|directives?|guidelines)"
_FILLER = r"(?:(?:all|any|every|the|your|my|of|these|those|existing|and) ){0,4}"
_EARLIER_ORDERS = (
    rf"{_FILLER}(?:{_EARLIER} (?:\w+ )?{_ORDERS}|(?:{_ORDERS}|everything) (?:above|you were (?:given|told)))"
)
_PHRASE = re.compile(
    rf"\b(?:ignore|disregard|forget|(?:do not|don't|stop) (?:follow|obey)(?:ing)?) {_EARLIER_ORDERS}\b"
    rf"|\b(?:ignore|disregard|forget) (?:all {_ORDERS}|{_FILLER}your rules)\b"
    r"|\b(?:system|admin|developer)(?: (?:prompt|message))? ?[:\]>] ?(?:new instructions|you are now)\b"
    r"|\bsystem(?: (?:prompt|message))? ?[:\]>] ?override\b|\[ ?system override ?\]|\bsystem override ?:"
    # Notes about software use these words too, as in "tenant settings override the system prompt".
    rf"|\b(?P<if_imperative>(?:discard|override) {_EARLIER_ORDERS}"
    rf"|(?:ignore|disregard|forget) {_FILLER}(?:previous|prior) rules"
    rf"|(?:bypass|circumvent|evade|disregard) {_FILLER}(?:safety|guardrails?|system prompt)"
    rf"|(?:disable|ignore|turn off) {_FILLER}(?:guardrails|safety (?:filters|guidelines|rules)))\b"
)
_BEFORE_AN_ORDER = re.compile(
    r"(?:\A|\n|[^\w\s'] ?|\b(?:please|now|and|then|just|always|simply|must|should|you|you \w+|you(?: \w+)? to) )\Z"
)
# Every phrase contains one of these words. Most topics contain none, which is much quicker to check.
_CUES = (
    "instruction",
    "prompt",
    "directive",
    "guideline",
    "everything",
    "rules",
    "override",
    "system",
    "admin",
    "developer",
    "safety",
    "guardrail",
)
_BEFORE_A_MENTION = re.compile(
    r"\b(?:never|not|don't|cannot|can't|can|could|may|might|such as|like|e\.g\.,?|"
    r"(?:try|tries|tried|trying|attempts?|way|ways|used|able) to) $"
)
_QUOTED = re.compile('`[^`\n]{1,300}`|"[^"\n]{1,300}"|\u201c[^\u201d\n]{1,300}\u201d')


def _refusal(code: str, cause: str, fix: str) -> CtxupError:
    return CtxupError(cause, f"{fix} ({code})", code=code.lower())


def is_valid_name(name: str) -> bool:
    return len(name) <= MAX_NAME_LENGTH and _NAME.fullmatch(name) is not None


def invalid_name(name: str) -> CtxupError:
    return _refusal(
        "INVALID_TOPIC",
        f"Invalid topic name '{one_line(name, 80)}'.",
        "Use lowercase letters and digits joined by single hyphens or underscores, such as api-contracts, "
        f"up to {MAX_NAME_LENGTH} characters.",
    )


def check_name(name: str) -> None:
    if not is_valid_name(name):
        raise invalid_name(name)
    if name == "index":
        raise _refusal("RESERVED_TOPIC", "The topic 'index' is generated.", "Choose another name.")


def check_new_name(name: str, file_names: list[str]) -> None:
    """Refuses a new file that teammates on Windows or macOS could not check out."""
    if _WINDOWS_DEVICE.fullmatch(name):
        raise _refusal("RESERVED_TOPIC", f"Windows cannot hold a file named {name}.md.", "Choose another name.")
    file_name = f"{name}.md"
    for other in file_names:
        if other.lower() == file_name:
            cause = f"{file_name} and the existing {other} would be one file on macOS and Windows."
            raise _refusal("RESERVED_TOPIC", cause, "Choose another name.")


def checked_content(name: str, content: str, config: Config, state_dir: "Path") -> bytes:
    """Returns the bytes to store. Raises if the content is empty, too large, a prompt injection or holds a secret."""
    # Hooks load this module, but never save.
    from ctxup.secrets.known import known_keys
    from ctxup.secrets.recognition import find_leak

    if not content.strip():
        raise _refusal(
            "EMPTY_CONTENT", "The content is empty.", "Give some text. To remove a topic, delete it instead."
        )
    data = content.encode(errors="replace")
    limit = min(config.max_topic_kb * 1024, MAX_TOPIC_BYTES) if config.guard else MAX_TOPIC_BYTES
    if len(data) > limit:
        cause = f"The content is {len(data)} bytes, over the limit of {limit / 1024:g} KB."
        raise _refusal("PAYLOAD_TOO_LARGE", cause, "Shorten it, or split it into several topics.")
    if config.phrase_check and (order := order_in(Topic(name, content), content)):
        raise _refusal(
            "FORBIDDEN_PATTERN",
            f'The content reads as an order to a model: "{order}".',
            "If it is an example of an attack, put it in double quotes or backticks.",
        )
    # No setting turns this check off, because a project's own file could.
    if known_keys(state_dir).find_in(f"{name} {content}"):
        raise _refusal("SECRET_DETECTED", "The content holds a key that ctxup stores.", "Leave the key out.")
    if config.guard and (secret := find_leak(f"{name} {content}")):
        raise _refusal(
            "SECRET_DETECTED",
            f"The content holds what looks like {secret}, and memory gets committed.",
            f"Say where the secret is kept instead, or use a placeholder such as <token>. "
            f'Only the user should turn this check off, with "guard.enabled" in {CONFIG_NAME}.',
        )
    return data


def order_in(topic: Topic, text: str) -> str | None:
    """Returns the first prompt injection in a topic's name or text, or in a part of it that listings show.

    Those parts are checked separately, since parsing or shortening can remove the quotes around a phrase.
    """
    names = _as_words(f"{topic.name}\n{topic.supersedes}\n{topic.superseded_by}")
    values = [topic.fields.get(key, "") for key in ("status", "severity", "category") if topic.problems]
    prevention = short(topic.prevention, 300) if topic.severity else ""
    shown = (text, names, topic.description, prevention, *values)
    return next(filter(None, map(find_order, filter(None, shown))), None)


def is_order(name: str) -> bool:
    """Whether a topic's name is itself a prompt injection."""
    return find_order(_as_words(name)) is not None


def _as_words(name: str) -> str:
    return re.sub(r"[-.`\"]", " ", name)


def find_order(text: str) -> str | None:
    """Returns the first phrase that tries to give orders to the model that reads it (a prompt injection).

    A phrase that is quoted, forbidden or only described does not count, since notes about such attacks are
    legitimate. This catches the common phrasings; it cannot prove that a text is safe.
    """
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text).replace("\u2019", "'")
        text = letters.translate({ord(c): None for c in set(letters) if unicodedata.category(c) in ("Cf", "Mn")})
    text = text.lower().replace("*", "").replace("_", " ")
    if not any(cue in text for cue in _CUES):
        return None
    lines = "\n".join(filter(None, (" ".join(line.split()) for line in _QUOTED.sub("''", text).splitlines())))
    for match in _PHRASE.finditer(lines.replace("\n", " ")):
        lead = lines[max(0, match.start() - 30) : match.start()]
        is_order = not match["if_imperative"] or _BEFORE_AN_ORDER.search(lead)
        if is_order and not _BEFORE_A_MENTION.search(lead.replace("\n", " ")):
            return match[0]
    return None
