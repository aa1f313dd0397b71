"""Roo Code, and its fork Zoo Code."""

from pathlib import Path

from ctxup.base.host import Host
from ctxup.editors import vscode_family
from ctxup.editors.base import ConfigFile, Editor, RuleFile, Shadow, Skills, mentions, peek
from ctxup.editors.dialect import SECONDS, STRICT_JSON, Dialect
from ctxup.editors.permissions import Grant, Permissions

_EXTENSIONS = ("rooveterinaryinc.roo-cline", "zoocodeorganization.zoo-code")


class Roo(Editor):
    id = "roo"
    name = "Roo Code"
    skills = Skills(user=(".agents", ".roo"), project=(".agents", ".roo"))
    other_rule_files = (".roorules",)
    aliases = ("roo-code",)
    variables = vscode_family.VARIABLES
    dialect = Dialect(
        remote_type="streamable-http",
        variable="${env:NAME}",
        rejects=STRICT_JSON,
        sse_type="sse",
        cwd_key="cwd",
        timeout=SECONDS,
        switch="disabled",
    )
    also_reads = ("AGENTS.md",)
    permissions = Permissions(one_tool=Grant(("alwaysAllow",), "{tool}", in_list=True, in_entry=True))

    def traces(self, host: Host) -> list[Path]:
        return vscode_family.extension_traces(host, *_EXTENSIONS)

    def user_configs(self, host: Host, server: str) -> list[Path | ConfigFile]:
        usual = vscode_family.default_user_folder(host) / "globalStorage" / _EXTENSIONS[0]
        files: list[Path | ConfigFile] = []
        for storage in vscode_family.extension_storage(host, *_EXTENSIONS) or [usual]:
            settings = peek(storage.parents[1] / "settings.json", "json")
            custom = settings.get(f"{storage.suffix[1:]}.customStoragePath")
            folder = host.path(custom) if custom and isinstance(custom, str) else storage
            prefix = vscode_family.command_prefix(storage)
            files.append(ConfigFile(folder / "settings" / "mcp_settings.json", self.dialect, prefix))
        return files

    def project_configs(self, project: Path, server: str) -> list[Path | ConfigFile]:
        return [project / ".roo" / "mcp.json"]

    def user_rules(self, host: Host, server: str) -> list[RuleFile]:
        # Any file in this folder turns off .roorules and .clinerules in every project, so we never add the first.
        folder = host.home / ".roo" / "rules"
        in_use = any(not mentions(file, "<!-- ctxup rules") for file in folder.glob("*"))
        return [RuleFile(folder / f"{server}.md")] if in_use else []

    def project_rules(self, project: Path, server: str) -> list[RuleFile]:
        return [RuleFile(project / ".roo" / "rules" / f"{server}.md"), RuleFile(project / "AGENTS.md")]

    def shadows(self, host: Host, project: Path | None) -> list[Shadow]:
        if project is None:
            return []
        return [Shadow((project / ".roo" / "rules",), (project / ".roorules", project / ".clinerules"))]
