"""Recognises the hooks of ContextStream's own program, which ours must not double."""

import os
import re
from pathlib import Path

from ctxup.base.host import Host
from ctxup.base.launcher import PROGRAM, split_line
from ctxup.formats.text import decode_lossy

_VENDOR_HOOK = re.compile(
    r"""(?:contextstream-mcp(?:\.exe|\.cmd)?|@contextstream/mcp-server[^\s'"]*|contextstream.{0,200}index\.js)"""
    r"""['"]?\s+hook\s|--contextstream-managed-hook|contextstream-\w+\.py"""
)
_LARGEST_SHIM = 1024 * 1024


def is_working_vendor_hook(host: Host, line: str) -> bool:
    """Whether the hook starts the vendor's program, which must still exist and not be ctxup under its name."""
    words = [word for word in split_line(host, line) if word != "&"]
    if not (words and _VENDOR_HOOK.search(line)):
        return False
    started = words[1] if words[1:] and words[1].endswith((".js", ".py")) else words[0]
    started = re.sub(r"^\$\{?HOME\}?", "~", started)
    program = host.path(started) if re.search(r"[/\\]", started) else host.which(started)
    if program is None or not os.path.isfile(program):
        return False
    if Path(os.path.realpath(program)).stem == PROGRAM:
        return False
    # A launcher script or shim of ours is small, and names what it starts.
    try:
        return program.stat().st_size > _LARGEST_SHIM or PROGRAM not in decode_lossy(program.read_bytes())
    except OSError:
        return True
