"""Runs docs/getting-started.md in a throwaway home, and writes the results into the page and docs/walkthrough.svg.

A `console` block is run in a shell. A `conversation` block is run in real Claude Code or Codex, against a scripted
model; `scripts/test --real-clients` installs them. With --check, this compares and writes nothing.
"""

import argparse
import difflib
import os
import re
import shutil
import sys
import tempfile
import textwrap
from pathlib import Path

from terminal_picture import COLOURS, DIM, Word, svg

REPOSITORY = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(REPOSITORY / "tests"))
os.environ.setdefault("CTXUP_TEST_CLIENTS", str(REPOSITORY / ".cache" / "clients"))

from support.agent_tools import TOOLS  # noqa: E402
from support.clients import Claude, Codex  # noqa: E402
from support.fake_model import Call, FakeModel  # noqa: E402
from support.sandbox import CTXUP, Sandbox, write  # noqa: E402

PAGE, PICTURE = (REPOSITORY / "docs" / name for name in ("getting-started.md", "walkthrough.svg"))
BLOCK = re.compile(r"(?s)(```(console|conversation)\n)(.*?)(?=```)")
COMMAND = re.compile(r"(?m)^\$ (.*)$")
PICTURE_COLUMNS = 100
PROJECT_FILES = {
    "AGENTS.md": "# Conventions\n\n- Use pnpm, never npm.\n- Prices are whole cents.\n",
    "run-tests": "#!/bin/sh\necho '1 failed'\nexit 1\n",
}


class Machine:
    """The reader's machine, with Claude Code, Codex and a repository in ~/src/shop."""

    def __init__(self, folder, model):
        self.sandbox = sandbox = Sandbox(folder)
        self.cwd, sandbox.project = sandbox.home, sandbox.home / "src" / "shop"
        for name, text in PROJECT_FILES.items():
            write(sandbox.project / name, text).chmod(0o755)
        sandbox.git("init", "-q", "--initial-branch=main")
        sandbox.repository()
        for editor in (".claude", ".codex"):
            (sandbox.home / editor).mkdir()
        (sandbox.bin / "ctxup").symlink_to(CTXUP)
        self.claude, self.codex = Claude(sandbox, model), Codex(sandbox, model)
        self.conversations = []

    def run_block(self, block):
        fence, kind, text = block.groups()
        if kind == "console":
            return fence + "".join(f"$ {command}\n{self.run(command)}" for command in COMMAND.findall(text))
        editor, _, prompt = text.partition("\n")[0].partition(" > ")
        if not self.conversations:
            for client in (self.claude, self.codex):
                client.trust_folder()
                client.trust_hooks()
        self.conversations.append(f"{editor} > {prompt}\n{steady(SCENES[prompt](self, prompt))}")
        return fence + self.conversations[-1]

    def run(self, command):
        if command.startswith("cd ~/"):
            self.cwd = self.sandbox.home / command.removeprefix("cd ~/")
            return ""
        shell = [shutil.which("sh")]
        return steady(self.sandbox.spawn("-c", f"exec 2>&1\n{command}", cwd=self.cwd, program=shell).out)


def correct_it(machine, prompt):
    lesson = {"title": "Do not force-push", "prevention": "Never run `git push --force`; add a commit instead."}
    turns = machine.claude.converse(prompt, machine.claude.call("opencontext", "capture_lesson", **lesson))
    return "  The model calls capture_lesson, and ctxup answers:\n" + quoted(turns[1], r"^Saved \w+ lesson.*?\n\n")


def repeat_the_mistake(machine, prompt):
    turns = machine.codex.converse(prompt, TOOLS["codex"].run("git push --force origin main"))
    return "  The model tries `git push --force origin main`. It does not run, and the model reads:\n" + quoted(
        turns[1], r"ctxup paused this command.*?go through"
    )


def begin_a_task(machine, prompt):
    claude, plain = machine.claude, Claude.prompt_arguments
    claude.prompt_arguments = lambda text: (*plain(claude, text), "--allowedTools=Write,Bash")
    file = {"file_path": str(claude.project / "discount.js"), "content": "export const discount = 10;\n"}
    claude.converse(prompt, Call("Write", file), TOOLS["claude"].run("./run-tests"))
    return "  The model writes discount.js and runs ./run-tests, which fails.\n"


def go_on(machine, prompt):
    (turn,) = machine.codex.converse(prompt)
    return "  The model reads:\n" + quoted(turn, r"^Handoff from.*?(?=\n\nLast answer)")


# What the scripted model does, by the prompt on the page.
SCENES = {
    "No, we never force-push here. Remember that.": correct_it,
    "Fix the typo in the last commit and push it.": repeat_the_mistake,
    "Add a seasonal discount to the cart.": begin_a_task,
    "go on": go_on,
}


def quoted(turn, pattern):
    """Returns ctxup's text as the editor sent it to the model."""
    found = re.search(pattern, "\n\n".join(turn.strings) + "\n\n", re.DOTALL | re.MULTILINE)
    if not found:
        sys.exit(f"The model got nothing like {pattern}. Its request was:\n{turn.text}")
    return "".join(f"    {line}\n" for line in found[0].splitlines() if line)


def steady(text):
    """Replaces what differs from run to run."""
    text = re.sub(r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "ID", text)
    return re.sub(r"(a|\d+) (second|minute)s? ago", "just now", text)


def picture(conversations):
    rows = []
    for line in "\n".join(conversations).splitlines():
        indent = len(line) - len(line.lstrip())
        colour = {0: COLOURS["cyan"], 2: DIM}.get(indent, COLOURS["default"])
        for row in textwrap.wrap(line, PICTURE_COLUMNS, subsequent_indent=" " * indent) or [""]:
            rows.append([Word(word.start(), word[0], colour, not indent) for word in re.finditer(r"\S+", row)])
    return svg(
        "A lesson from Claude Code pauses a command in Codex, which then takes over a task", rows, PICTURE_COLUMNS
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="compare, and write nothing")
    check, model = parser.parse_args().check, FakeModel()
    with tempfile.TemporaryDirectory() as scratch:
        machine = Machine(scratch, model)
        page = BLOCK.sub(machine.run_block, PAGE.read_text(encoding="utf-8"))
    model.stop()
    for path, new in ((PAGE, page), (PICTURE, picture(machine.conversations))):
        if not check:
            path.write_text(new, encoding="utf-8", newline="\n")
        elif new != (old := path.read_text(encoding="utf-8")):
            sys.stdout.writelines(difflib.unified_diff(old.splitlines(True), new.splitlines(True), "page", "program"))
            sys.exit(f"docs/{path.name} is out of date. Run scripts/getting_started.py.")


if __name__ == "__main__":
    main()
