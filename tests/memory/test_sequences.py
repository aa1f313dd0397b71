"""Random sequences of tool calls, commands, hand edits, commits and worktrees lose no text and expose no personal one.

CTXUP_TEST_SEQUENCES sets how many are tried.
"""

import os
import re
import shutil
from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from ctxup.memory.mcp.client import Client
from ctxup.memory.mcp.replies import reply
from ctxup.memory.mcp.tools import TOOLS
from ctxup.memory.projects import Projects
from support.sandbox import Sandbox, write

SEQUENCES = int(os.environ.get("CTXUP_TEST_SEQUENCES", "12"))
NAMES = ("alpha", "beta")
LESSON = "lesson-take-care"
MARK = r"mark\d+x"

names = st.sampled_from(NAMES)
any_name = st.sampled_from((*NAMES, LESSON))
checkouts = st.sampled_from(("main", "feature"))
servers = st.tuples(checkouts, st.sampled_from(("claude-code", "codex")))
scopes = st.sampled_from(("", "", "project", "workspace", "personal"))


class Memory(RuleBasedStateMachine):
    """Each new text has a mark of its own. A model that has read a topic builds on that text, as real ones do."""

    def __init__(self, root):
        super().__init__()
        root.mkdir()
        self.box = Sandbox(root)
        self.workspace = self.box.home / "work"
        self.folders = {"main": self.workspace / "main", "feature": self.box.home / "feature"}
        self.box.repository(self.folders["main"])
        (self.workspace / ".opencontext").mkdir()
        self.numbers, self.clients, self.read = count(), {}, {}
        self.saved, self.private = set(), set()
        self.add_worktree()

    def mark(self):
        return f"mark{next(self.numbers)}x"

    def folder(self, checkout):
        return self.folders[checkout if self.folders[checkout].exists() else "main"]

    def personal_marks(self):
        files = (self.box.host().config_dir / "memory").glob("*.md")
        return {mark for file in files for mark in re.findall(MARK, file.read_text())}

    def shared_files(self):
        return [file for folder in (self.workspace, self.folders["feature"]) for file in folder.rglob("*.md")]

    def call(self, server, tool, **arguments):
        client = self.clients.setdefault(server, Client())
        client.introduce({"name": server[1]})
        projects = Projects(self.box.host(cwd=self.folder(server[0])), set_up=list)
        return reply(TOOLS[tool], arguments, projects, [], client)

    def command(self, checkout, *arguments, stdin=""):
        result = self.box.run(*arguments, cwd=self.folder(checkout), stdin=stdin, code=None)
        assert "Unexpected" not in result.text
        return result

    def note_saved(self, mark):
        self.saved.add(mark)
        self.private |= {mark} & self.personal_marks()

    @rule(server=servers, name=names)
    def read_topic(self, server, name):
        text, failed = self.call(server, "read_context", topic=name)
        if not failed:
            self.read[server, name] = re.findall(MARK, text)

    @rule(server=servers, name=names, scope=scopes)
    def save(self, server, name, scope):
        # Naming a scope is a decision about the audience, so such a save starts from nothing.
        mark, earlier = self.mark(), [] if scope else self.read.get((server, name), [])
        _, failed = self.call(server, "save_context", topic=name, content=" ".join([*earlier, mark]), scope=scope)
        if not failed:
            self.note_saved(mark)

    @initialize(name=names)
    def start_with_a_personal_note(self, name):
        self.add("main", name, ("--personal",))

    @rule(server=servers, name=names)
    def revise(self, server, name):
        self.read_topic(server, name)
        self.save(server, name, "")

    @rule(server=servers, name=names)
    def save_after_a_teammates_line(self, server, name):
        file = self.folder(server[0]) / f".opencontext/{name}.md"
        if file.exists():
            self.read_topic(server, name)
            theirs = write(file, f"{file.read_text()} theirs").read_text()
            text, failed = self.call(server, "save_context", topic=name, content="mine")
            assert failed and text.endswith(theirs) and file.read_text() == theirs

    @rule(server=servers, scope=scopes)
    def capture(self, server, scope):
        mark = self.mark()
        if not self.call(server, "capture_lesson", title="Take care", prevention=mark, scope=scope)[1]:
            self.note_saved(mark)

    @rule(server=servers, name=any_name, scope=scopes)
    def delete(self, server, name, scope):
        self.call(server, "delete_context", topic=name, scope=scope)

    @rule(checkout=checkouts, name=names, flags=st.sampled_from(((), ("--personal",), ("--workspace",))))
    def add(self, checkout, name, flags):
        mark = self.mark()
        if self.command(checkout, "memory", "add", name, "--replace", *flags, stdin=mark).code == 0:
            self.note_saved(mark)

    @rule(checkout=checkouts, name=any_name, verb=st.sampled_from(("remove", "retire", "pin")))
    def change(self, checkout, name, verb):
        self.command(checkout, "memory", verb, name)

    @rule(checkout=checkouts, name=any_name, steps=st.integers(1, 3))
    def restore(self, checkout, name, steps):
        self.command(checkout, "memory", "restore", name, "--previous", steps)

    @rule(checkout=checkouts, name=any_name, to=st.sampled_from(("project", "workspace", "personal")))
    def move(self, checkout, name, to):
        before = self.personal_marks()
        if self.command(checkout, "memory", "move", name, "--to", to).code == 0:
            self.private -= before - self.personal_marks()

    @rule()
    def undo(self):
        self.command("main", "undo")

    @rule(checkout=checkouts, name=names, is_deleted=st.booleans())
    def edit_by_hand(self, checkout, name, is_deleted):
        file = write(self.folder(checkout) / f".opencontext/{name}.md", "by hand")
        if is_deleted:
            file.unlink()

    @rule(checkout=checkouts, step=st.sampled_from(("commit", "discard", "merge")))
    def git(self, checkout, step):
        def git(*arguments):
            identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
            self.box.spawn(*identity, *arguments, cwd=self.folder(checkout), program=("git",), code=None)

        if step == "commit":
            git("add", "-A")
            git("commit", "-qm", "work")
        elif step == "discard":
            git("reset", "-q", "--hard")
            git("clean", "-qfdx")
        else:
            git("merge", "-q", "-X", "theirs", "feature")
            git("merge", "--abort")

    @rule()
    def add_worktree(self):
        if not self.folders["feature"].exists():
            self.box.git("worktree", "prune", cwd=self.folders["main"])
            self.box.git("worktree", "add", "-q", "-B", "feature", self.folders["feature"], cwd=self.folders["main"])

    @rule()
    def remove_worktree(self):
        shutil.rmtree(self.folders["feature"], ignore_errors=True)

    @invariant()
    def no_personal_text_is_shared(self):
        for file in self.shared_files():
            assert self.private.isdisjoint(re.findall(MARK, file.read_text())), file

    def teardown(self):
        """Every text that was saved is still there, or can be shown as an earlier version, from the main checkout."""
        found = set()
        for flags in (("--personal",), ("--workspace",), ()):
            for name in (*NAMES, LESSON):
                for steps in count():
                    shown = self.command("main", "memory", "show", name, "--previous", steps, *flags)
                    found.update(re.findall(MARK, shown.out))
                    if steps and shown.code:
                        break
        assert self.saved <= found


@pytest.mark.slow
def test_no_text_is_lost_and_no_personal_one_is_shared(tmp_path):
    numbers = count()
    tries = settings(max_examples=SEQUENCES, stateful_step_count=30)
    run_state_machine_as_test(lambda: Memory(tmp_path / str(next(numbers))), settings=tries)
