"""Stops a run under sudo from leaving root's files in the user's home."""

import os
import sys

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host


def refuse_sudo(host: Host) -> None:
    """Raises an error if ctxup runs as root through sudo or doas, and the home folder is not root's own."""
    if sys.platform != "win32" and os.geteuid() == 0:
        import pwd

        user = host.env.get("SUDO_USER") or host.env.get("DOAS_USER") or "root"
        if user != "root" and os.path.realpath(host.home) != os.path.realpath(pwd.getpwuid(0).pw_dir):
            raise CtxupError(
                f"This was run through sudo, so it would leave root's files in {host.home}.",
                "Run it again without sudo. If root's files are what you want, unset SUDO_USER and DOAS_USER.",
                code="sudo",
            )
