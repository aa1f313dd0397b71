"""Turns an entry, as read from an editor's file, into the connection that the editor would make."""

import json
import subprocess
from collections.abc import Mapping
from pathlib import Path

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.base.terminal_text import one_line
from ctxup.net.handshake import Endpoint, RemoteEndpoint, StdioEndpoint
from ctxup.secrets.recognition import mask
from ctxup.servers.model import Remote, Server, Value, Variable

# What editors hand on to a server. A desktop editor has little more to give.
_PASSED_ON = (
    *("HOME", "PATH", "LANG", "USER", "LOGNAME", "TMPDIR"),
    *("USERPROFILE", "APPDATA", "LOCALAPPDATA", "SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy", "SSL_CERT_FILE"),
)
_HELPER_SECONDS = 20


def bare_environment(host: Host) -> dict[str, str]:
    return {name: host.env[name] for name in _PASSED_ON if name in host.env}


def endpoint_for(host: Host, server: Server, folder: Path) -> Endpoint:
    """Runs the header helper, if there is one: the caller has made sure that it may."""
    if isinstance(server, Remote):
        helped = run_helper(host, server, folder) if server.helper else {}
        return RemoteEndpoint(server.url, {**expanded(host, server.headers), **helped})
    return StdioEndpoint(server.command, server.args, bare_environment(host) | expanded(host, server.env), folder)


def expanded(host: Host, values: Mapping[str, Value]) -> dict[str, str]:
    def text(value: Value) -> str:
        if not isinstance(value, Variable):
            return str(value)
        if not host.env.get(value.name):
            raise CtxupError(
                f"The entry takes {value.name} from the environment, where it is not set.",
                f"Set {value.name} where the editor starts, or choose another --auth.",
                code="unset_variable",
            )
        return value.prefix + host.env[value.name]

    return {name: text(value) for name, value in values.items()}


def run_helper(host: Host, server: Remote, folder: Path) -> dict[str, str]:
    try:
        done = subprocess.run(
            server.helper,
            shell=True,
            cwd=folder,
            env=bare_environment(host),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_HELPER_SECONDS,
        )
        if done.returncode == 0:
            return {str(name): str(value) for name, value in json.loads(done.stdout).items()}
        cause = one_line(mask(done.stderr.decode(errors="replace")).removeprefix("error: "), 400)
    except subprocess.TimeoutExpired:
        cause = f"It gave no answer in {_HELPER_SECONDS} seconds."
    except (OSError, ValueError, AttributeError):
        cause = "It did not print a JSON object."
    raise CtxupError(f"The header helper failed in an editor's bare environment. {cause}", code="helper_failed")
