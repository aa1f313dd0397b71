"""Kilo Code's hook protocol. It runs the same plugin as OpenCode."""

from ctxup.editors.adapters.opencode_hooks import OpenCodeProtocol


class KiloProtocol(OpenCodeProtocol):
    id = "kilo"


PROTOCOL = KiloProtocol()
