"""A note that was imported from a rule file goes only to the editors that do not load that file."""

import json
import uuid

import pytest

from ctxup.editors.registry import EDITORS
from ctxup.hooks.invocation import Invocation
from ctxup.hooks.process import answer
from ctxup.hooks.rule_files import loads_rule_file
from ctxup.hooks.turn import Machine
from support.sandbox import write

RULE = "---\nglobs: '*.css'\n---\n# Stylesheets use logical properties\n\nWrite margin-inline in stylesheets."


def receivers(sandbox, event="start", **payload):
    def said(editor):
        fields = {"cwd": str(sandbox.project), "session_id": str(uuid.uuid4()), **payload}
        return answer(Invocation(event, "local", editor), json.dumps(fields).encode(), Machine.current())[0]

    return {editor for editor in ("claude", "codex", "qwen", "devin") if "logical properties" in said(editor)}


@pytest.mark.parametrize(
    ("source", "claude_md", "wanted"),
    [
        (".claude/rules/css.md", "Other", {"codex", "qwen", "devin"}),
        (".cursor/rules/css.mdc", "Other", {"claude", "codex", "qwen"}),
        ("AGENTS.md", "Other", {"claude"}),
        ("AGENTS.md", "See @AGENTS.md.", set()),
        ("AGENTS.md", None, set()),
        ("web/CLAUDE.md", None, {"codex", "qwen", "devin"}),
        ("docs/css.md", None, {"claude", "codex", "qwen", "devin"}),
    ],
)
def test_only_the_other_editors_get_the_note(sandbox, source, claude_md, wanted):
    sandbox.repository()
    if claude_md:
        write(sandbox.project / "CLAUDE.md", claude_md)
    file = write(sandbox.project / source, RULE)
    sandbox.run("memory", "import", file)
    assert receivers(sandbox) == wanted
    assert receivers(sandbox, "prompt", prompt="which logical properties do stylesheets use?") == wanted
    file.unlink()
    assert len(receivers(sandbox)) == 4


def test_the_same_holds_for_a_users_own_rules(sandbox):
    sandbox.run("memory", "import", "--personal", write(sandbox.home / ".codex/AGENTS.md", RULE))
    assert receivers(sandbox) == {"claude", "qwen", "devin"}


@pytest.mark.parametrize("editor", [each for each in EDITORS.values() if each.hooks], ids=lambda each: each.id)
def test_a_protocol_knows_every_rule_file_that_its_adapter_declares(sandbox, editor):
    own = editor.project_rules(sandbox.project, "any")[0].path
    for path in (own, *(sandbox.project / name for name in (*editor.also_reads, *editor.other_rule_files))):
        write(path, "Text")
        assert loads_rule_file(editor.hooks.protocol, str(path), str(sandbox.project), str(sandbox.home)), path
        path.unlink()


@pytest.mark.parametrize(
    ("setting", "loaded"), [('"fileName": ["AGENTS.md"]', "AGENTS.md"), ('// "fileName": "AGENTS.md"', "GEMINI.md")]
)
def test_geminis_settings_may_name_other_rule_files(sandbox, setting, loaded):
    write(sandbox.home / ".gemini/settings.json", f'{{"context": {{\n{setting}\n}}}}')
    for name in ("AGENTS.md", "GEMINI.md"):
        path, protocol = str(write(sandbox.project / name, "Text")), EDITORS["gemini"].hooks.protocol
        assert loads_rule_file(protocol, path, str(sandbox.project), str(sandbox.home)) == (name == loaded)
