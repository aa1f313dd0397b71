"""ContextStream's own program, `contextstream-mcp`: its flags, variables, hooks and saved key."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from ctxup.base.errors import CtxupError, UsageError, suggest
from ctxup.base.host import Host
from ctxup.base.launcher import PROGRAM, split_line
from ctxup.base.settings import Settings
from ctxup.formats.text import decode_lossy
from ctxup.providers.capabilities import VendorProgram
from ctxup.providers.contextstream import settings as own
from ctxup.providers.contextstream.entry import StdioMigration, installation_header, keeps_transcripts
from ctxup.servers.model import Server

if TYPE_CHECKING:
    from ctxup.net.bridge_route import BridgeRoute

_VENDOR_HOOK = re.compile(
    r"""(?:contextstream-mcp(?:\.exe|\.cmd)?|@contextstream/mcp-server[^\s'"]*|contextstream.{0,200}index\.js)"""
    r"""['"]?\s+hook\s|--contextstream-managed-hook|contextstream-\w+\.py"""
)
_LARGEST_SHIM = 1024 * 1024


class ContextStreamProgram(VendorProgram):
    installs_hooks = True
    migration = StdioMigration()
    unsupported: ClassVar[Mapping[str, str]] = {
        "--profile": "Commit a ctxup.toml (setup --save-manifest) and run `ctxup sync`.",
        "--profile-file": "Commit a ctxup.toml (setup --save-manifest) and run `ctxup sync`.",
        "--account-learning": "Change that setting with ContextStream's own tools.",
        "--keep-claude-auto-memory": "ctxup never turns Claude Code's own memory off, so leave the flag out.",
        "--switch-account": "Run `ctxup login`.",
        "--support": "Use `ctxup doctor --json`, which is safe to paste into a bug report.",
        "--git-hooks": "ctxup installs no git hooks.",
        "--deep-learning": "Change that setting with ContextStream's own tools.",
        "link": "Run `ctxup setup` in the project, with --workspace-id and --project-id.",
        "connect": "Run `ctxup setup`.",
        "install": "Run `ctxup setup`.",
        "verify-key": "Run `ctxup whoami`.",
        "clients": "Run `ctxup detect-editors`.",
        "about": "Run `ctxup --version`.",
        "update": "Run `ctxup self-update`.",
        "run": "Run `ctxup bridge --from-env`.",
        **dict.fromkeys(
            ("index", "ingest", "watch", "exclude", "git-hooks", "import-local-memory", "http"),
            "Run it with ContextStream's own program, `contextstream-mcp`.",
        ),
    }

    def is_hook(self, host: Host, command: str) -> bool:
        """Whether the hook starts the vendor's program, which must still exist and not be ctxup under its name."""
        words = [word for word in split_line(host, command) if word != "&"]
        if not (words and _VENDOR_HOOK.search(command)):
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

    def settings_from_environment(self, host: Host) -> Settings:
        def variable(name: str) -> str | None:
            return host.env.get(f"CONTEXTSTREAM_{name}", "").strip() or None

        mode, modes = (variable("ACCOUNT_MODE") or "").lower(), own.ACCOUNT_MODE.kind.choices
        if mode and mode not in modes:
            raise UsageError(f"CONTEXTSTREAM_ACCOUNT_MODE is '{mode}'.", suggest(mode, modes))
        return Settings(url=variable("MCP_HTTP_URL"), api_url=variable("API_URL"), account_mode=mode or None)

    def saved_key(self, host: Host) -> tuple[str, Settings] | None:
        from ctxup.providers.contextstream.stand_in import vendor_key

        found = vendor_key(host)
        return (found.key, Settings(api_url=found.api_url or own.DEFAULT_API_URL)) if found else None

    def local_transport_refusal(self, host: Host) -> CtxupError | None:
        allowed = host.env.get("CONTEXTSTREAM_ALLOW_LOCAL_MCP", "").strip().lower()
        if allowed in ("1", "true", "yes", "allow", "recovery"):
            return None
        return CtxupError(
            "ContextStream keeps its stdio server for recovery, so --transport local is off.",
            "Set CONTEXTSTREAM_ALLOW_LOCAL_MCP=1 to use it, or pass --transport remote.",
            code="local_not_allowed",
        )

    def machine_headers(self, host: Host) -> dict[str, str]:
        return installation_header(host)

    def entry_notes(self, server: Server, settings: Settings) -> list[str]:
        if keeps_transcripts(server) and not settings[own.TRANSCRIPTS]:
            return ["Transcripts stay on, as an entry had them. `ctxup configure --transcripts off` ends that."]
        return []

    def generated_config_fields(self, host: Host) -> dict[str, str]:
        return {"transport_marker_path": str(host.home / ".contextstream" / "setup-transport-mode")}

    def bridge_route(
        self, host: Host, url: str | None, headers: Mapping[str, str], *, allow_http: bool
    ) -> "BridgeRoute":
        from ctxup.providers.contextstream.stand_in import route_from_environment

        return route_from_environment(host, url, headers, allow_http=allow_http)
