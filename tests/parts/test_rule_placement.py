"""Rules go only into a file that is really a rules file, and that the editor will read."""

import random

import pytest

from ctxup.editors.registry import EDITORS
from support.sandbox import TEST_SETTINGS, write

INIT = ("init", "--no-verify", "--hooks", "off", "--skills", "off", "--editors")
SETUP = ("setup", "--provider", "local", *INIT[1:])
START, END = "<!-- OPENCONTEXT:START -->", "<!-- OPENCONTEXT:END -->"
JAPANESE = ("日本語の規則です。" * 2 + "abcde\n") * 875


def with_block(project):
    files = (path for path in project.rglob("*") if path.is_file() and ".git" not in path.parts)
    return sorted(str(path.relative_to(project)) for path in files if START in path.read_text())


def problems(sandbox):
    return sandbox.run("doctor", "--offline", "--json", code=None).out


def clone_without_links(sandbox, link, target):
    (sandbox.project / link).symlink_to(target)
    sandbox.repository()
    sandbox.git("clone", "-q", "-c", "core.symlinks=false", sandbox.project, sandbox.root / "clone")
    return sandbox.root / "clone"


@pytest.mark.parametrize(
    ("link", "target", "flags", "expected"),
    [
        ("CLAUDE.md", "AGENTS.md", ["claude"], [".claude/rules/opencontext.md"]),
        ("CLAUDE.md", "AGENTS.md", ["claude,codex"], [".claude/rules/opencontext.md", "AGENTS.md"]),
        ("CLAUDE.md", "AGENTS.md", ["claude", "--save-manifest"], ["AGENTS.md"]),
        ("GEMINI.md", "AGENTS.md", ["gemini"], ["AGENTS.md"]),
        ("GEMINI.md", "../AGENTS.md", ["gemini"], []),
        (".clinerules", "docs", ["cline"], []),
        ("NOTES.md", "AGENTS.md", ["codex", "--rules-file", "NOTES.md"], ["AGENTS.md"]),
    ],
)
def test_a_link_that_git_checked_out_as_text_is_never_written_to(sandbox, link, target, flags, expected):
    write(sandbox.project / "AGENTS.md", "Mine.\n")
    write(sandbox.project / "docs/style.md", "Mine.\n")
    clone = clone_without_links(sandbox, link, target)
    said = sandbox.run(*INIT, *flags, cwd=clone).text
    assert (clone / link).read_text() == target and with_block(clone) == expected
    assert ("core.symlinks" in said) == (".claude/rules/opencontext.md" not in expected)
    assert not (sandbox.root / "AGENTS.md").exists()
    sandbox.run("status", "--check", cwd=clone)


def test_a_manifest_gives_the_same_files_with_and_without_links(sandbox):
    write(sandbox.project / "AGENTS.md", "Mine.\n")
    (sandbox.project / "CLAUDE.md").symlink_to("AGENTS.md")
    sandbox.run("init", "--no-verify", "--editors", "claude,codex", "--save-manifest")
    sandbox.run("sync", "--check", cwd=clone_without_links(sandbox, "other", "AGENTS.md"))


@pytest.mark.parametrize("editors", ["cline,zed", "zed,cline,claude"])
def test_cline_gets_its_rules_in_the_first_run_beside_zed(sandbox, editors):
    write(sandbox.project / "CLAUDE.md", "Mine.\n")
    sandbox.run(*INIT, editors)
    assert [name.split("/")[0] for name in with_block(sandbox.project)] == [".clinerules", "CLAUDE.md"]
    sandbox.run(*INIT, editors, "--check")


USERS_FILES = (
    *("AGENTS.md", "CLAUDE.md", "GEMINI.md", "AGENT.md", "AGENTS.override.md", "CLAUDE.local.md", "api/CLAUDE.md"),
    *(".cursorrules", ".windsurfrules", ".rules", ".roorules", ".goosehints", ".github/copilot-instructions.md"),
    *(".junie/guidelines.md", ".junie/AGENTS.md", ".agent/rules/a.md", ".roo/rules/a.md", ".clinerules"),
)


@pytest.mark.parametrize("seed", range(int(TEST_SETTINGS.get("CTXUP_TEST_PLACEMENTS", 12))))
@pytest.mark.slow
def test_a_second_run_agrees_with_the_first_and_no_rules_are_hidden(sandbox, seed):
    chance = random.Random(seed)
    for name in chance.sample(USERS_FILES, chance.randint(0, 3)):
        write(sandbox.project / name, "Mine.\n")
    editors = ",".join(chance.sample(sorted(EDITORS), chance.randint(2, 9)))
    command = (*chance.choice((INIT, SETUP)), editors, "--project-path", ".")
    sandbox.run(*command)
    sandbox.run(*command, "--check")
    sandbox.run("status", "--check")
    assert "hidden_rules" not in problems(sandbox)


def test_codex_counts_bytes_and_its_limit_costs_no_other_editor_its_rules(sandbox):
    path = write(sandbox.project / "AGENTS.md", JAPANESE)
    assert len(JAPANESE) == 21_000 and len(JAPANESE.encode()) > 52_000
    said = sandbox.run(*INIT, "codex", code=1).text
    assert "32768 bytes" in said and "project_doc_max_bytes" in said and path.read_text() == JAPANESE
    assert "no room" in problems(sandbox)

    sandbox.run(*INIT, "codex,opencode,windsurf", code=1)
    assert with_block(sandbox.project) == [".windsurf/rules/opencontext.md", "AGENTS.md"]
    assert "capture_lesson" in path.read_text() and "no room" in problems(sandbox)
    sandbox.run("update-rules", "--rules", "off")
    assert "no room" not in problems(sandbox)


@pytest.mark.parametrize("folder", ["home", "project"])
def test_codexs_own_setting_raises_its_limit(sandbox, folder):
    write(sandbox.project / "AGENTS.md", "A rule of ours.\n" * 2700)
    write(sandbox.root / folder / ".codex/config.toml", "project_doc_max_bytes = 131072\n")
    sandbox.run(*INIT, "codex")
    assert with_block(sandbox.project) == ["AGENTS.md"] and "no room" not in problems(sandbox)


def test_codexs_limit_covers_the_folders_above_but_not_the_user_level(sandbox):
    users = write(sandbox.home / ".codex/AGENTS.md", JAPANESE)
    write(sandbox.project / "AGENTS.md", "x" * 32_700 + "\n")
    sandbox.repository()
    (sandbox.project / "api").mkdir()
    assert "no room" in sandbox.run(*SETUP, "codex", "--project-path", "api", code=1).text
    assert START in users.read_text()


def test_a_block_at_the_top_of_a_long_file_is_read(sandbox):
    path = write(sandbox.project / "AGENTS.md", f"{START}\n{END}\n\n{JAPANESE}")
    sandbox.run(*INIT, "codex")
    assert "capture_lesson" in path.read_text()


def test_two_providers_share_a_files_limit(sandbox):
    manifest = '[providers.local]\n[providers.notarium]\nurl = "https://notes.invalid/mcp"\nauth = "oauth"\n'
    write(sandbox.project / "ctxup.toml", f'version = 1\nrules_version = 3\neditors = ["codex"]\n{manifest}')
    path = write(sandbox.project / "AGENTS.md", "x" * (32_768 - 1550) + "\n")
    sandbox.run("sync", "--trust")
    assert START in path.read_text() and "BEGIN Notarium" in path.read_text() and path.stat().st_size <= 32_768
    sandbox.run("sync", "--check")


@pytest.mark.parametrize(
    ("editor", "config", "setting"),
    [
        ("codex", ".codex/config.toml", 'project_doc_fallback_filenames = ["TEAM.md"]\n'),
        ("gemini", ".gemini/settings.json", '{"context": {"fileName": "TEAM.md"}}'),
    ],
)
def test_rules_go_into_the_file_that_the_editor_is_set_to_read(sandbox, editor, config, setting):
    write(sandbox.home / config, setting)
    write(sandbox.project / "TEAM.md", "Mine.\n")
    sandbox.run(*INIT, editor)
    assert with_block(sandbox.project) == ["TEAM.md"]


BEGIN_STREAM, END_STREAM = "<!-- BEGIN ContextStream -->", "<!-- END ContextStream -->"


@pytest.mark.parametrize(
    "original",
    [
        f"- Keep branches short{BEGIN_STREAM}\nTheirs\n{END_STREAM}\n\nBelow.\n",
        f"- Keep branches short\n{BEGIN_STREAM}\nTheirs{END_STREAM}\n\nBelow.\n",
        f"- Keep branches short\n{BEGIN_STREAM}\nTheirs\n{END_STREAM}Below.\n",
    ],
)
def test_a_marker_may_share_its_line_with_the_users_text(sandbox, original):
    path = write(sandbox.project / "CLAUDE.md", original)
    command = ("update-rules", "--provider", "contextstream", "--editors", "claude", "--scope", "project")
    sandbox.run(*command)
    text = path.read_text()
    assert text.startswith("- Keep branches short") and text.endswith("Below.\n") and "Theirs" not in text
    sandbox.run(*command, "--check")
    sandbox.run("uninstall")
    assert path.read_text() == original


def test_removing_a_block_keeps_the_text_on_its_first_line(sandbox):
    path = write(sandbox.project / "CLAUDE.md", "Mine.\n")
    sandbox.run(*INIT, "claude")
    write(path, path.read_text().replace("Mine.\n\n", "Mine, edited."))
    sandbox.run("uninstall")
    assert path.read_text() == "Mine, edited.\n"


@pytest.mark.parametrize(
    "header",
    ["<!-- Generated by Ruler -->", "\n\n<!-- Source: .ruler/style.md -->", "> AUTO-GENERATED. Do not edit.", None],
)
def test_a_generated_file_is_avoided_or_else_warned_of(sandbox, header):
    if header is None:
        write(sandbox.project / ".rulesync/rules/overview.md", "Mine.\n")
    for name in ("AGENTS.md", "CLAUDE.md"):
        write(sandbox.project / name, f"{header or ''}\nMine.\n")
    said = sandbox.run(*INIT, "claude,codex").text
    assert with_block(sandbox.project) == [".claude/rules/opencontext.md", "AGENTS.md"]
    assert "AGENTS.md is generated by another tool" in said


def test_rules_among_a_generators_sources_survive_its_next_run(sandbox):
    generated = [write(sandbox.project / name, "<!-- Generated by Ruler -->\n") for name in ("AGENTS.md", "CLAUDE.md")]
    assert "is generated" not in sandbox.run(*INIT, "claude,codex", "--rules-file", ".ruler/memory.md").text
    for path in generated:
        write(path, "<!-- Generated by Ruler -->\n\n" + (sandbox.project / ".ruler/memory.md").read_text())
    sandbox.run("status", "--check")


def test_a_rule_about_generated_code_is_not_a_header(sandbox):
    write(sandbox.project / "AGENTS.md", "# Rules\n\nNever edit files generated by protoc.\n")
    assert "is generated" not in sandbox.run(*INIT, "codex").text


def test_a_formatters_changes_are_not_drift_but_a_changed_word_is(sandbox):
    sandbox.run("init", "--no-verify", "--editors", "claude", "--save-manifest")
    for path in (sandbox.project / "CLAUDE.md", sandbox.project / ".claude/skills/opencontext/SKILL.md"):
        write(path, path.read_text().replace("\n- ", "\n* ").replace(". Before", ".\n  Before").replace("\n", "\r\n"))
    sandbox.run("sync", "--check")
    path = sandbox.project / "CLAUDE.md"
    write(path, path.read_text().replace("capture_lesson", "capture-lesson"))
    sandbox.run("sync", "--check", code=1)
