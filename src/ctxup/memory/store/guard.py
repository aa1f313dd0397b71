"""Checks a topic's name and content before it is saved. The error codes are OpenContext's, plus `SECRET_DETECTED`."""

import re
from pathlib import Path

from ctxup.base.errors import CtxupError
from ctxup.base.terminal_text import one_line
from ctxup.memory.model.config import CONFIG_NAME, Config
from ctxup.memory.model.folder import MAX_TOPIC_BYTES
from ctxup.memory.model.injection import injection_in
from ctxup.memory.model.topic import Topic

MAX_NAME_LENGTH = 252  # With ".md", the longest file name on common file systems.
_NAME = re.compile(r"[a-z0-9]+(?:[-_][a-z0-9]+)*")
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
    """Refuses a new file that teammates on Windows or macOS could not check out."""
    if _WINDOWS_DEVICE.fullmatch(name):
        raise _refusal("RESERVED_TOPIC", f"Windows cannot hold a file named {name}.md.", "Choose another name.")
    file_name = f"{name}.md"
    for other in file_names:
        if other.lower() == file_name:
            cause = f"{file_name} and the existing {other} would be one file on macOS and Windows."
            raise _refusal("RESERVED_TOPIC", cause, "Choose another name.")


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
