"""The Agent Skill: its format, its copies, and whose it is."""

import re
import shutil

import pytest
from ruamel.yaml import YAML

from ctxup.base.settings import Settings
from ctxup.providers.registry import PROVIDERS
from ctxup.providers.rule_text import render_skill
from support.sandbox import Sandbox, write

SETUP = ("setup", "--provider", "local", "--no-verify", "--hooks", "off", "--project-path", ".", "--editors")
INIT = ("init", "--no-verify", "--editors")
SKILL = "skills/opencontext/SKILL.md"


def copies(sandbox):
    paths = (str(path.relative_to(sandbox.root)) for path in sandbox.root.rglob("SKILL.md"))
    return sorted(path.removesuffix(f"/{SKILL}") for path in paths)


@pytest.mark.parametrize("provider", PROVIDERS.values(), ids=PROVIDERS)
def test_each_skill_follows_the_published_format_and_is_short(provider):
    nothing, head, body = render_skill(provider, Settings()).split("---\n", 2)
    fields = YAML(typ="safe", pure=True).load(head)
    assert not nothing and list(fields) == ["name", "description"]
    assert fields["name"] == provider.server and re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", fields["name"])
    assert "Use when" in fields["description"] and len(fields["description"]) <= 200 and len(body) < 3000


@pytest.mark.parametrize(
    ("command", "editors", "expected"),
    [
        (SETUP, "claude,opencode,cursor", ["home/.claude"]),
        (SETUP, "codex,opencode,gemini,zed", ["home/.agents"]),
        (SETUP, "claude,codex,opencode,kiro", ["home/.agents", "home/.claude", "home/.kiro"]),
        (INIT, "claude,cline,continue", ["project/.claude"]),
        (SETUP, "aider,claude-desktop", []),
    ],
)
def test_as_few_copies_as_will_do(sandbox, command, editors, expected):
    before = sandbox.snapshot()
    sandbox.run(*command, editors)
    assert copies(sandbox) == expected
    sandbox.run(*command, editors, "--check")
    sandbox.run("uninstall")
    assert sandbox.snapshot() == before


def test_a_copy_stays_until_its_last_editor_leaves(sandbox):
    sandbox.run(*SETUP, "claude,opencode")
    sandbox.run(*SETUP, "codex")
    sandbox.run("uninstall", "--editors", "claude")
    assert copies(sandbox) == ["home/.agents", "home/.claude"]
    sandbox.run("status", "--check")
    sandbox.run("uninstall", "--editors", "opencode")
    assert copies(sandbox) == ["home/.agents"]


def test_a_project_repeats_the_users_copy_only_when_asked(sandbox):
    sandbox.run(*SETUP, "codex")
    sandbox.run(*INIT, "codex")
    assert copies(sandbox) == ["home/.agents"]
    sandbox.run(*INIT, "codex", "--skills", "on")
    sandbox.run("update-rules")
    assert copies(sandbox) == ["home/.agents", "project/.agents"]


@pytest.mark.parametrize("command", [SETUP, INIT])
@pytest.mark.parametrize("leave", [("configure", "--skills", "off"), ("uninstall", "--only", "skills")])
def test_once_removed_it_comes_back_only_when_asked(sandbox, command, leave):
    sandbox.run(*command, "claude")
    written = copies(sandbox)
    sandbox.run(*leave)
    sandbox.run(*command, "claude")
    sandbox.run("update-rules")
    assert written and not copies(sandbox)
    sandbox.run("update-rules", "--skills", "on")
    assert copies(sandbox) == written
    sandbox.run("undo")
    assert not copies(sandbox)


@pytest.mark.parametrize("folder", [".agents", ".codex"])
def test_the_users_skill_of_that_name_stays_and_gets_no_twin(sandbox, folder):
    path = write(sandbox.home / folder / SKILL, "---\nname: opencontext\ndescription: Mine.\n---\n")
    before = sandbox.snapshot()
    assert "your own skill" in sandbox.run(*SETUP, "codex").out
    assert copies(sandbox) == [f"home/{folder}"] and "Mine." in path.read_text()
    sandbox.run("status", "--check")
    sandbox.run("uninstall")
    assert sandbox.snapshot() == before


@pytest.mark.parametrize("loses_state", [False, True])
def test_an_edited_skill_is_the_users_and_an_unedited_one_is_ours(sandbox, loses_state):
    sandbox.run(*SETUP, "claude,codex")
    path = sandbox.home / ".claude" / SKILL
    write(path, edited := path.read_text() + "Also read the wiki.\n")
    if loses_state:
        shutil.rmtree(sandbox.state)
    sandbox.run("update-rules", "--provider", "local", "--editors", "claude")
    sandbox.run("uninstall")
    assert copies(sandbox) == ["home/.claude"] and path.read_text() == edited


def test_status_and_doctor_see_a_missing_skill(sandbox):
    sandbox.run(*SETUP, "claude")
    (sandbox.home / ".claude" / SKILL).unlink()
    assert '"skills": "missing"' in sandbox.run("status", "--json", code=None).out
    assert "The skill is missing" in sandbox.run("doctor", "--offline", code=1).out
    sandbox.run("doctor", "--offline", "--repair", code=None)
    assert copies(sandbox) == ["home/.claude"]


def test_a_manifest_has_the_skill_only_if_it_says_so(sandbox, tmp_path):
    sandbox.run(*INIT, "claude,codex", "--save-manifest")
    manifest, teammate = sandbox.project / "ctxup.toml", Sandbox(tmp_path)
    assert "skills = true\n" in manifest.read_text() and len(copies(sandbox)) == 2
    teammate.run("sync", "--check", cwd=sandbox.project)
    write(manifest, manifest.read_text().replace("skills = true\n", ""))
    sandbox.run("sync")
    teammate.run(*INIT, "claude", "--save-manifest", cwd=sandbox.project)
    assert "skills" not in manifest.read_text() and not copies(sandbox)


@pytest.mark.parametrize(("target", "expected"), [("../.agents/skills", ["project/.agents"]), ("../../home", [])])
def test_a_linked_skills_folder_is_followed_only_inside_the_project(sandbox, target, expected):
    for name in (".agents/skills", ".claude"):
        (sandbox.project / name).mkdir(parents=True)
    (sandbox.project / ".claude/skills").symlink_to(target)
    sandbox.run(*INIT, "claude")
    assert copies(sandbox) == expected
