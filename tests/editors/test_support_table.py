"""docs/editors.md says what the adapters do."""

import subprocess
import sys

from support.sandbox import REPOSITORY, write

PAGE = REPOSITORY / "docs" / "editors.md"


def generate(*arguments):
    script = REPOSITORY / "scripts" / "support_table.py"
    return subprocess.run([sys.executable, script, *arguments], capture_output=True, text=True)


def test_the_tables_are_current():
    result = generate("--check")
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_stale_table_fails_the_check_and_is_rewritten_without_touching_the_prose(tmp_path):
    current = "My own words.\n" + PAGE.read_text(encoding="utf-8")
    stale = current.replace("`~/.cursor/mcp.json`", "`~/.cursor/old.json`", 1)
    page = write(tmp_path / "editors.md", stale)

    result = generate("--check", page)
    assert result.returncode == 1 and "old.json" in result.stdout
    assert page.read_text(encoding="utf-8") == stale

    assert generate(page).returncode == 0
    assert page.read_text(encoding="utf-8") == current


def test_a_page_that_has_lost_a_table_fails_the_check(tmp_path):
    page = write(tmp_path / "editors.md", PAGE.read_text(encoding="utf-8").replace("<!-- generated: rules -->", ""))
    result = generate("--check", page)
    assert result.returncode == 1 and "generated: rules" in result.stderr
