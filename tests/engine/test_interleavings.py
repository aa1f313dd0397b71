"""Whatever ctxup, git, formatters and the user do, in whatever order, the promises hold.

Each seed is one random walk through those steps. A failure prints the steps that led to it. To search for longer,
set CTXUP_TEST_SEEDS to a range such as 100-500.
"""

import io
import json
import random
import re
import shutil

import pytest
from ruamel.yaml import YAML

from support.configs import load
from support.sandbox import GIT, TEST_SETTINGS, write

FIRST_SEED, LAST_SEED = map(int, TEST_SETTINGS.get("CTXUP_TEST_SEEDS", "1-6").split("-"))
STEPS = 24
EDITORS = ["claude", "claude", "codex", "cursor", "opencode", "goose", "aider", "gemini", "cline", "copilot-cli"]
PROVIDERS = [
    ("local",),
    ("local",),
    ("contextstream", "--api-key-stdin"),
    ("notarium", "--url", "https://notes.example.com", "--api-key-stdin", "--handle", "a/b"),
]
CHANGES = [
    ("--rules", "enhanced"),
    ("--rules", "off"),
    ("--hooks", "off"),
    ("--hooks", "enforce"),
    ("--auth", "bridge"),
    ("--auth", "inline"),
    ("--allow-tools", "read"),
]
CONFIGS = {
    "~/.claude.json": "mcpServers",
    "~/.claude/settings.json": "env",
    "~/.cursor/mcp.json": "mcpServers",
    "~/.codex/config.toml": "mcp_servers",
    "~/.config/goose/config.yaml": "extensions",
    ".mcp.json": "mcpServers",
    ".cursor/mcp.json": "mcpServers",
    "opencode.json": "mcp",
}
TEXTS = ["~/.claude/CLAUDE.md", "~/.codex/AGENTS.md", "AGENTS.md", "CLAUDE.md"]
# Everything that the user writes has a word of its own: MINE beside our parts, EDIT inside them, and ORIGINAL in an
# entry under a name that we use too.
WORDS = r"(?:MINE|EDIT|ORIGINAL)\d+x"
KEYS = r"k3y-\d+-abcdef"
# This file lists the originals that ctxup has replaced. It is in the project, so git moves it with the content.
OWED = "owed.txt"
# What doctor may find after a good setup, since the walk has no server, no real editor and no ctxup on PATH.
BEYOND_SETUP = {"missing_command", "trust_pending", "needs_shell_path", "unset_variable"}


class Walk:
    def __init__(self, sandbox, seed):
        self.box, self.random = sandbox, random.Random(seed)
        self.project = sandbox.repository()
        self.checkouts, self.branches, self.keys = [self.project], ["main"], ["k3y-0-abcdef"]
        self.count, self.has_lost_state = 0, False
        self.git("branch", "-M", "main")
        # A few editors for the whole walk, so that its steps meet in the same files.
        self.usual_editors = ["claude", *self.random.sample(EDITORS, 2)]
        # Every other walk stays with one entry in one file, where versions and originals meet most often.
        self.is_narrow = seed % 2 == 0
        if self.is_narrow:
            self.usual_editors = ["claude"]

    def step(self):
        weights = {
            self.set_up: 5,
            self.configure: 1,
            self.add: 4,
            self.remove: 2,
            self.rotate: 0.5,
            self.undo: 4,
            self.uninstall: 2,
            self.sync: 1,
            self.user_adds_a_server: 2,
            self.user_writes_an_original: 3,
            self.user_writes_a_rule: 1,
            self.user_edits_our_part: 3,
            self.formatter_runs: 2,
            self.commit: 3,
            self.switch_branch: 3,
            self.stash: 2,
            self.pop_stash: 3,
            self.clone: 0.7,
            self.lose_state: 0.4,
        }
        if self.is_narrow:
            for step in (self.set_up, self.configure, self.rotate, self.uninstall, self.user_writes_a_rule):
                del weights[step]
        self.random.choices(list(weights), list(weights.values()))[0]()

    # ctxup, with the invariants that hold for every command

    def ctxup(self, command, *arguments, can_repeat=True):
        print("ctxup", command, *arguments)
        untouched, before = self.box.snapshot(state=True, times=True), self.texts()
        preview = self.run(command, "--dry-run", *arguments)
        assert self.box.snapshot(state=True, times=True) == untouched, "the preview wrote something"
        result, after = self.run(command, *arguments), self.texts()
        self.check_preview(preview, result, before, after)
        self.check_users_content(result, before, after)
        self.check_keys(after)
        if can_repeat and result.code == 0:
            once = self.box.snapshot(times=True)
            again = self.run(command, *arguments)
            assert self.box.snapshot(times=True) == once, f"a second run changed something: {again.out}"
        return result

    def run(self, command, *arguments):
        result = self.box.run(
            command, "--offline", "--json", *arguments, stdin=self.keys[-1], cwd=self.project, code=None
        )
        assert not re.search(KEYS, result.text), "a key was shown"
        assert "Unexpected" not in result.text, result.text
        return result

    def texts(self):
        files = self.box.snapshot().items()
        return {self.box.root / name: data.decode() for name, (data, _, _) in files if isinstance(data, bytes)}

    def check_preview(self, preview, result, before, after):
        planned, done = (
            {each["path"]: each["action"] for each in answer.json.get("files", ()) if each["action"] != "unchanged"}
            for answer in (preview, result)
        )
        assert (preview.code, planned) == (result.code, done), result.text
        assert {str(path) for path in {*before, *after} if before.get(path) != after.get(path)} <= set(planned)
        for file in preview.json.get("files", ()):
            lines = file["diff"].splitlines()[2:]
            added = (line[1:].strip() for line in lines if line.startswith("+") and "***" not in line)
            assert all(line in after[self.box.root / file["path"]] for line in added), file["diff"]

    def check_users_content(self, result, before, after):
        notes = {each["path"]: " ".join(each["notes"]) for each in result.json.get("files", ())}
        owed = self.owed()
        for path in {*before, *after} - {each / OWED for each in self.checkouts}:
            old, new = (set(re.findall(WORDS, texts.get(path, ""))) for texts in (before, after))
            for word in old - new:
                assert not word.startswith("MINE"), f"{word} is gone from {path}"
                is_named = re.search("edit|replaces", notes.get(str(path), ""))
                # `remove` takes anybody's entry, and `undo` takes back that an original was restored.
                assert is_named or result.json["command"].startswith(("remove", "undo")), f"{word} left {path} unnamed"
            if path == self.project / ".mcp.json":
                returned = {word for word in new - old if word.startswith("ORIGINAL")}
                assert returned <= set(owed), f"{path} got another version's original: {returned}"
                is_replaced = bool(load(path).get("mcpServers", {}).get("extra")) if path.exists() else False
                lost = {word: is_replaced for word in old - new if word.startswith("ORIGINAL")}
                if lost or returned:
                    write(self.project / OWED, json.dumps({**owed, **lost, **dict.fromkeys(returned, False)}))

    def owed(self):
        """For each original that has left this version of the file, whether an entry of ours stands in its place."""
        return load(self.project / OWED) if (self.project / OWED).exists() else {}

    def check_keys(self, texts):
        for path, text in texts.items():
            allowed = {self.keys[-1]} if path.is_relative_to(self.box.home) else set()
            # Without its records, ctxup cannot know that a key is an old one.
            allowed |= set(self.keys) if allowed and self.has_lost_state else set()
            assert set(re.findall(KEYS, text)) <= allowed, path

    def editors(self):
        return ",".join(dict.fromkeys(self.random.choices(self.usual_editors, k=self.random.randint(1, 4))))

    def set_up(self):
        provider, *flags = self.random.choice(PROVIDERS)
        scope = self.random.choice(["global", "project", "project", "all"])
        selection = ("--provider", provider, "--editors", self.editors(), "--scope", scope)
        flags += ["--save-manifest"] if scope == "project" and self.random.random() < 0.25 else []
        if self.ctxup("setup", *selection, *flags, "--no-verify").code == 0:
            findings = self.run("doctor", *selection).json["findings"]
            # A project that follows a manifest is left to `sync`.
            expected = BEYOND_SETUP | (set() if "--save-manifest" in flags else {"manifest_unsynced"})
            assert not [each for each in findings if each["code"] not in expected]

    def configure(self):
        self.ctxup("configure", *self.random.choice(CHANGES))

    def add(self):
        how = self.random.choice([("--url", "https://example.com/mcp"), ("--", "run"), ("--", "run", "more")])
        scope = self.random.choice(["global", "project", "project", "project"])
        self.ctxup("add", "extra", "--scope", scope, "--editors", f"claude,{self.editors()}", *how)

    def remove(self):
        self.ctxup("remove", "extra", "--scope", self.random.choice(["global", "project"]), can_repeat=False)

    def rotate(self):
        self.keys.append(f"k3y-{len(self.keys)}-abcdef")
        print("login with", self.keys[-1])
        for provider in (("contextstream",), ("notarium", "--url", "https://notes.example.com")):
            self.run("login", "--provider", *provider, "--api-key-stdin")
        self.check_keys(self.texts())

    def undo(self):
        self.ctxup("undo", self.random.choice("1113"), can_repeat=False)

    def uninstall(self):
        options = [(), (), ("--committed",), ("--only", "rules"), ("--editors", self.editors()), ("--scope", "project")]
        self.ctxup("uninstall", *self.random.choice(options))

    def sync(self):
        if (self.project / "ctxup.toml").exists() and self.ctxup("sync", "--trust").code == 0:
            check = self.run("sync", "--check")
            assert check.code == 0, check.text

    # The user and their tools

    def word(self, kind):
        self.count += 1
        return f"{kind}{self.count}x"

    def path(self, name):
        return self.box.home / name[2:] if name.startswith("~") else self.project / name

    def save(self, path, text, what):
        print(what, path.relative_to(self.box.root))
        write(path, text)

    def add_server(self, name, server, command):
        path, root = self.path(name), CONFIGS[name]
        data = load(path) if path.exists() else {}
        if server in (data.get(root) or {}):
            return
        data[root] = {**(data.get(root) or {}), server: {"command": command}}
        if path.suffix == ".toml":
            text = (path.read_text() if path.exists() else "") + f'\n[{root}.{server}]\ncommand = "{command}"\n'
        else:
            text = self.dumped(path, data)
        self.save(path, text, f"write {server} {command} in")

    def dumped(self, path, data):
        if path.suffix == ".json":
            return json.dumps(data, indent=self.random.choice([None, 2, 4, "\t"]), sort_keys=self.random.random() < 0.3)
        yaml, text = YAML(typ="safe", pure=True), io.StringIO()
        yaml.default_flow_style = False
        yaml.dump(data, text)
        return text.getvalue()

    def user_adds_a_server(self):
        self.add_server(self.random.choice(sorted(CONFIGS)), self.word("MINE"), "x")

    def user_writes_an_original(self):
        self.add_server(self.random.choice([".mcp.json"] * 3 + ["~/.claude.json"]), "extra", self.word("ORIGINAL"))

    def user_writes_a_rule(self):
        path, line = self.path(self.random.choice(TEXTS)), f"{self.word('MINE')} is my rule.\n"
        text = path.read_text().rstrip("\n") + "\n" if path.exists() else ""
        self.save(path, self.random.choice([line + text, text + line]), f"write {line.split()[0]} in")

    def files_here(self):
        texts = sorted(self.texts().items())
        return [each for each in texts if each[0].is_relative_to(self.project) or each[0].is_relative_to(self.box.home)]

    def user_edits_our_part(self):
        word = self.word("EDIT")
        edits = [
            (r'"(?=[^" ]*ctxup hook )', f'"echo {word}; '),
            (r'"url": "https://example', f'"{word}": true, "url": "https://example'),
            (r'"timeout": ', f'"note": "{word}", "timeout": '),
            (r'"args": \[(?=\s*"(?:serve|bridge|more)")', f'"{word}": true, "args": ['),
            (r"(?m)^(?=args = )", f"# {word}\n"),
            (r"(?m)^(?=<!-- (?:OPENCONTEXT:END|END ))", f"{word}\n"),
        ]
        possible = [
            (path, re.sub(old, new, text, count=1))
            for path, text in self.files_here()
            for old, new in edits
            if re.search(old, text) and not ('"note"' in new and '"note"' in text)
        ]
        if possible:
            self.save(*self.random.choice(possible), f"write {word} in")

    def formatter_runs(self):
        newline = self.random.choice(["\n", "\n", "\r\n"])
        for path, text in self.files_here():
            if path.suffix not in (".json", ".yaml", ".yml", ".md", ".mdc", ".toml") or self.random.random() < 0.4:
                continue
            text = text.replace("\r\n", "\n")
            if path.suffix in (".json", ".yaml", ".yml"):
                text = self.dumped(path, load(path))
            elif path.suffix != ".toml":
                text = re.sub(r"\n+(?=<!-- )", "\n\n", re.sub(r"(?m)^- ", "* ", text))
            self.save(path, (text.strip("\n") + "\n").replace("\n", newline), f"reformat with {newline!r}")

    def git(self, *arguments):
        print("git", *arguments)
        return self.box.git(*arguments, cwd=self.project)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "work", "--allow-empty")

    def switch_branch(self):
        self.random.choice([self.commit, self.commit, self.stash])()
        if self.project != self.checkouts[0]:
            self.project = self.checkouts[0]
            print("cd project")
        elif len(self.branches) < 3 and self.random.random() < 0.5:
            self.branches.append(f"branch{len(self.branches)}")
            self.git("switch", "-qc", self.branches[-1], *self.random.choice([(), ("main",)]))
        else:
            self.git("switch", "-q", self.random.choice(self.branches))

    def stash(self):
        self.git("stash", "-qu")

    def pop_stash(self):
        if not self.git("stash", "list") or self.git("status", "--porcelain"):
            return
        # A stash goes back only onto the commit that it came from, so that the walk has no conflicts to resolve.
        if len(set(self.git("rev-parse", "stash^", "HEAD").split())) == 1:
            self.box.spawn("stash", "pop", "-q", cwd=self.project, program=(GIT,), code=None)
            print("git stash pop")

    def clone(self):
        self.commit()
        there = self.box.root / f"clone{len(self.checkouts)}"
        self.git(*self.random.choice([("clone", "-q", "."), ("worktree", "add", "-q")]), there)
        self.checkouts.append(there)
        self.project = there

    def lose_state(self):
        print("rm -r the state folder")
        shutil.rmtree(self.box.state, ignore_errors=True)
        self.has_lost_state = True

    def take_everything_back(self):
        """On each branch, removing our entry brings back what it replaced there. Then the home is clean."""
        self.project = self.checkouts[0]
        for branch in self.branches:
            self.commit()
            self.git("switch", "-q", branch)
            if any(self.owed().values()) and not self.has_lost_state:
                entry = load(self.project / ".mcp.json").get("mcpServers", {}).get("extra", {})
                self.ctxup("remove", "extra", "--scope", "project", can_repeat=False)
                is_back = "ORIGINAL" in self.texts().get(self.project / ".mcp.json", "")
                assert is_back or not entry or "ORIGINAL" in str(entry), f"{self.owed()} did not come back"
        self.ctxup("remove", "extra", "--scope", "global", can_repeat=False)
        self.ctxup("uninstall", "--all-projects")
        for path, text in self.texts().items():
            if path.is_relative_to(self.box.home) and not self.has_lost_state and "EDIT" not in text:
                assert not re.search(r"(?i)ctxup|opencontext|contextstream|notarium", text), f"{path} has {text}"


@pytest.mark.parametrize("seed", range(FIRST_SEED, LAST_SEED + 1))
@pytest.mark.slow
def test_the_promises_hold_in_any_interleaving(sandbox, seed):
    walk = Walk(sandbox, seed)
    for _ in range(STEPS * (2 if walk.is_narrow else 1)):
        walk.step()
    walk.take_everything_back()
