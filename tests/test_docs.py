"""The manual matches the program."""

import re
import shlex
import sys

import pytest

from ctxup.conversations import index
from ctxup.editors.registry import EDITORS
from ctxup.engine import journal, receipt
from ctxup.hooks import conversation
from ctxup.installer import record
from ctxup.intent import manifest
from ctxup.memory.presence import UNCOMMITTED_FOLDER
from ctxup.memory.recall import trigger_cache
from ctxup.memory.review import dismissed
from ctxup.memory.search.database import CATALOG_FORMAT, VECTORS_FORMAT
from ctxup.memory.store import archive, usage
from ctxup.providers.rule_text import RULES_VERSION
from ctxup.secrets.server_secrets import SecretStore
from ctxup.secrets.store import CredentialStore
from ctxup.updates import notice
from support.sandbox import CTXUP, REPOSITORY, TEST_SETTINGS, write

PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")])


def test_the_command_reference_is_current(sandbox):
    sandbox.spawn("--check", program=(sys.executable, REPOSITORY / "scripts/command_reference.py"))


@pytest.mark.real_clients
def test_getting_started_shows_a_real_pause_and_a_real_handoff(sandbox):
    sandbox.spawn("--check", program=(sys.executable, REPOSITORY / "scripts/getting_started.py"), env=TEST_SETTINGS)
    page = (REPOSITORY / "docs/getting-started.md").read_text(encoding="utf-8")
    assert "ctxup paused this command" in page and "Handoff from Claude Code" in page


def test_the_readme_counts_the_editors_and_those_that_were_run():
    text = (REPOSITORY / "README.md").read_text(encoding="utf-8")
    seen = sum(bool(editor.seen_working) for editor in EDITORS.values())
    for claim in (f"connects {len(EDITORS)} editors", f"{seen} editors, among", f"The other {len(EDITORS) - seen},"):
        assert claim in text


def test_the_stored_formats_have_the_versions_in_the_code():
    text = (REPOSITORY / "docs/security.md").read_text(encoding="utf-8")
    listed = {name: int(version) for name, version in re.findall(r"(?m)^\| `([^`]+)`[^|]*\| (\d+) \|", text)}
    assert listed == {
        dismissed.FILE: 1,
        "receipt.json": receipt._RECEIPT.version,
        "displaced.json": receipt._DISPLACED.version,
        "journal/N.json": journal._RUN.version,
        "pending.json": journal._RUN.version,
        "credentials.json": CredentialStore._format.version,
        "secrets.json": SecretStore._format.version,
        "conversations/index.db": index.FORMAT,
        f"{archive.FOLDER}/": 2,
        f"{UNCOMMITTED_FOLDER}/": 1,
        f"{usage.FOLDER}/": 1,
        f"{conversation._FOLDER}/": 1,
        f"memory/KEY-v{CATALOG_FORMAT}.sqlite": CATALOG_FORMAT,
        f"memory/KEY-vectors-v{VECTORS_FORMAT}-MODEL.db": VECTORS_FORMAT,
        f"memory/KEY-triggers-v{trigger_cache._FORMAT}.json": trigger_cache._FORMAT,
        "memory/KEY-fact-v1.json": 1,
        notice.FILE_NAME: notice.SCHEMA_VERSION,
        "ctxup.toml": manifest.VERSION,
        "ctxup-install.json": record.SCHEMA_VERSION,
    }
    assert f"`rules_version` is {RULES_VERSION}" in text


def test_the_readme_lists_every_page():
    linked = re.findall(r"\]\((docs/[\w-]+\.md)\)", (REPOSITORY / "README.md").read_text(encoding="utf-8"))
    assert {REPOSITORY / each for each in linked} == {*REPOSITORY.glob("docs/*.md")}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_readmes_everyday_commands_run_in_order(sandbox):
    section = (REPOSITORY / "README.md").read_text(encoding="utf-8").split("## From then on")[1].split("##")[0]
    (sandbox.home / ".cursor").mkdir()
    sandbox.repository()
    (sandbox.bin / "ctxup").symlink_to(CTXUP)
    commands = re.findall(r"`ctxup ([^`]*)`", section)
    assert len(commands) == 13
    for command in commands:
        sandbox.run(*shlex.split(command))


def test_the_manuals_manifest_is_valid(sandbox):
    text = (REPOSITORY / "docs/teams.md").read_text(encoding="utf-8")
    write(sandbox.project / "ctxup.toml", text.split("```toml\n")[1].split("```")[0])
    sandbox.run("sync", "--trust")
    sandbox.run("sync", "--check")
