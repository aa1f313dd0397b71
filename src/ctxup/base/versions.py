"""Orders ctxup's own version numbers: 1.2.3, and pre-releases such as 1.2.3rc1."""

import re

_PATTERN = r"([0-9]{1,9})\.([0-9]{1,9})\.([0-9]{1,9})(?:(a|b|rc)([0-9]{1,9}))?"
_STAGES = ("a", "b", "rc", None)


def _order(version: str) -> tuple[int, ...]:
    match = re.fullmatch(_PATTERN, version)
    if match is None:
        return ()
    return (*map(int, match.group(1, 2, 3)), _STAGES.index(match[4]), int(match[5] or 0))


def is_version(text: object) -> bool:
    return isinstance(text, str) and bool(_order(text))


def is_newer(available: str, installed: str) -> bool:
    return _order(available) > _order(installed)
