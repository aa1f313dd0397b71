"""Every command and flag that a message, a template or the manual suggests exists."""

import ast
import re
from pathlib import Path

import pytest
import typer

from ctxup.base.host import Host
from ctxup.cli.app import Application
from ctxup.providers.loaded import DEFAULT

CHECKOUT = Path(__file__).parents[2]
SOURCE = CHECKOUT / "src" / "ctxup"
FLAG = r"(?<![\w-])--[a-z][a-z-]*[a-z](?![\w{-])"
# These modules pass flags to other programs, and advise on them.
FOR_OTHER_PROGRAMS = ("installer", "editors", "updates")


@pytest.fixture(scope="module")
def commands():
    """Each command's flags, by its name."""
    root = typer.main.get_command(Application(Host("linux", *[Path()] * 2, {}, *[Path()] * 3, "ctxup")).build())

    def walk(command, name):
        yield name, {"--help", *(flag for each in command.params for flag in (*each.opts, *each.secondary_opts))}
        for child_name, child in getattr(command, "commands", {}).items():
            yield from walk(child, f"{name} {child_name}".strip())

    return dict(walk(root, ""))


def strings_in(path):
    """Every string in a module, with `{}` where an f-string has a value."""
    tree = ast.parse(path.read_text(encoding="utf-8"))
    joined = [node for node in ast.walk(tree) if isinstance(node, ast.JoinedStr)]
    pieces = {id(piece) for node in joined for piece in node.values}
    for node in joined:
        yield "".join(piece.value if isinstance(piece, ast.Constant) else "{}" for piece in node.values)
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and id(node) not in pieces:
            yield node.value


def mistakes_in(text, commands):
    for line in re.findall(r"`ctxup ([^`\n]+)`|(?m:^ *(?:\$ )?(?:.* \| )?ctxup (?=[a-z])(.+)$)", text):
        quoted, example = line
        # A flag inside a quoted argument, as in `--command 'git push --force'`, is another program's.
        words = re.split(r" -- |  |[|;&#>]", re.sub(r""" '[^']*'| "[^"]*\"""", " VALUE", quoted or example))[0].split()
        name = next((each for each in (" ".join(words[:2]), words[0]) if each in commands), "")
        if not name and quoted and re.fullmatch("[a-z][a-z-]*", words[0]):
            yield f"no command: ctxup {quoted}"
        elif name or words[0].startswith("--"):
            unknown = set(re.findall(FLAG, " ".join(words))) - commands[name]
            yield from (f"no {flag}: ctxup {quoted or example}" for flag in unknown)


def test_the_check_finds_a_wrong_command_and_a_wrong_flag(commands):
    advice = "Run `ctxup repair` or `ctxup sync --editors a`, not `ctxup memory list --json`."
    assert len(list(mistakes_in(advice, commands))) == 2


@pytest.mark.slow
def test_every_suggested_command_line_exists(commands):
    texts = [text for path in SOURCE.rglob("*.py") for text in strings_in(path)]
    pages = (CHECKOUT / "README.md", *(CHECKOUT / "docs").glob("*.md"), *(CHECKOUT / "templates").rglob("*.j2"))
    texts += [page.read_text(encoding="utf-8") for page in pages]
    assert [mistake for text in texts for mistake in mistakes_in(text, commands)] == []


@pytest.mark.slow
def test_every_flag_that_a_sentence_names_exists(commands):
    of_installer = re.findall(FLAG, (CHECKOUT / "docs" / "install.md").read_text(encoding="utf-8"))
    known = {
        *DEFAULT.vendor_program.unsupported,
        *of_installer,
        *(flag for flags in commands.values() for flag in flags),
    }
    modules = (path for path in SOURCE.rglob("*.py") if path.relative_to(SOURCE).parts[0] not in FOR_OTHER_PROGRAMS)
    sentences = (text for path in modules for text in strings_in(path) if re.search(r"\w \w.*\.$", text))
    outside_commands = (re.sub(r"`[^`]*`", "", text) for text in sentences)
    assert {flag for text in outside_commands for flag in re.findall(FLAG, text)} - known == set()


@pytest.mark.parametrize(("command", "in_home"), [("headers opencontext", False), ("sync", True)])
def test_advice_is_about_the_command_that_failed(sandbox, commands, command, in_home):
    error = sandbox.run(*command.split(), cwd=sandbox.home if in_home else None, code=None).err
    suggested = re.search(r"`ctxup ([^`]+)`", error)
    assert "error:" in error and "add opencontext" not in error
    assert set(re.findall(FLAG, re.sub(r"`[^`]*`", "", error))) <= commands[command.split()[0]]
    assert not suggested or not list(mistakes_in(suggested[0], commands))


def test_saving_a_manifest_beside_the_vendors_committed_entry_fails_like_the_check_would(sandbox):
    entry = '{"mcpServers": {"opencontext": {"command": "npx", "args": ["opencontext-mcp"]}}}'
    (sandbox.project / ".mcp.json").write_text(entry)
    sandbox.repository()
    save = ("init", "--no-verify", "--editors", "claude", "--save-manifest")

    assert "--replace" in sandbox.run(*save, code=1).err

    sandbox.run(*save, "--replace")
    sandbox.run("sync", "--check")
