"""Checks a topic's name and content before it is saved. The error codes are OpenContext's, plus `SECRET_DETECTED`."""

import re
from pathlib import Path

from ctxup.base.errors import CtxupError
from ctxup.base.terminal_text import one_line
from ctxup.memory.language.words import fold
from ctxup.memory.model.config import CONFIG_NAME, Config
from ctxup.memory.model.folder import MAX_TOPIC_BYTES
from ctxup.memory.model.injection import injection_in
from ctxup.memory.model.topic import Topic

MAX_NAME_LENGTH = 252  # With ".md", the longest file name on common file systems.
_NAME = re.compile(r"[a-z0-9]+(?:[-_][a-z0-9]+)*")
_TOPIC_FILE = re.compile(rf"{_NAME.pattern}\.md|\..*")
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(?:com|lpt)[1-9]")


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
    """Refuses a new file that teammates on Windows or macOS could not check out, or that would be another's twin."""
    if _WINDOWS_DEVICE.fullmatch(name):
        raise _refusal("RESERVED_TOPIC", f"Windows cannot hold a file named {name}.md.", "Choose another name.")
    file_name = f"{name}.md"
    for other in file_names:
        if other.lower() == file_name:
            cause = f"{file_name} and the existing {other} would be one file on macOS and Windows."
            raise _refusal("RESERVED_TOPIC", cause, "Choose another name.")
    # Two valid names are two topics, as for OpenContext. A free name was most likely meant by its valid form.
    for other in (each for each in file_names if not _TOPIC_FILE.fullmatch(each)):
        stem, _, suffix = other.rpartition(".")
        if suffix.lower() == "md" and plain_name(stem) == plain_name(name):
            cause = f"The memory has {one_line(other, 100)}, and {file_name} would be its twin."
            raise _refusal("RESERVED_TOPIC", cause, f"Rename that file to {file_name}, or choose another name.")


def plain_name(name: str) -> str:
    """Returns a name without case, accents and separators. Topics that agree in this are easily confused."""
    return "".join(fold(name).split())


def checked_content(name: str, content: str, config: Config, state_dir: Path) -> bytes:
    """Returns the bytes to store. Raises if the content is empty, too large, a prompt injection or holds a secret."""
    # Reading a topic loads this module too, and has no use for these.
    from ctxup.secrets.known import known_keys
    from ctxup.secrets.prose import find_leak

    if not content.strip():
        raise _refusal(
            "EMPTY_CONTENT", "The content is empty.", "Give some text. To remove a topic, delete it instead."
        )
    data = content.encode(errors="replace")
    limit = min(config.max_topic_kb * 1024, MAX_TOPIC_BYTES) if config.guard else MAX_TOPIC_BYTES
    if len(data) > limit:
        cause = f"The content is {len(data)} bytes, over the limit of {limit / 1024:g} KB."
        raise _refusal("PAYLOAD_TOO_LARGE", cause, "Shorten it, or split it into several topics.")
    if config.phrase_check and (order := injection_in(Topic(name, content), content)):
        raise _refusal(
            "FORBIDDEN_PATTERN",
            f'The content reads as an order to a model: "{order}".',
            "If it is an example of an attack, put it in double quotes or backticks.",
        )
    # No setting turns this check off, because a cloned repository's own file could.
    if known_keys(state_dir).find_in(f"{name} {content}"):
        raise _refusal("SECRET_DETECTED", "The content holds a key that ctxup stores.", "Leave the key out.")
    if config.guard and (secret := find_leak(f"{name} {content}")):
        raise _refusal(
            "SECRET_DETECTED",
            f"The content holds what looks like {secret}, and memory gets committed.",
            "Say where the secret is kept instead, or use a placeholder such as <token>.",
        )
    return data


def unchecked_secret_warnings(content: str, config: Config) -> list[str]:
    """Returns a warning if the content is saved with a secret only because the store's config turns the guard off."""
    if config.guard:
        return []
    from ctxup.secrets.prose import find_leak

    secret = find_leak(content)
    allowed_by = f'{CONFIG_NAME} turns "guard.enabled" off'
    return [f"It holds what looks like {secret}, and was saved only because {allowed_by}."] if secret else []
