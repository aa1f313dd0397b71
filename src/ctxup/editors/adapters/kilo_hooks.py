"""Kilo Code's hook protocol. It runs the same plugin as OpenCode."""

from ctxup.editors.adapters.opencode_hooks import OpenCodeProtocol


class KiloProtocol(OpenCodeProtocol):
    id = "kilo"
    rule_files = ("AGENTS.md or CLAUDE.md", ".kilocoderules", ".kilo/rules/*.md", ".kilocode/rules/*.md")


PROTOCOL = KiloProtocol()
