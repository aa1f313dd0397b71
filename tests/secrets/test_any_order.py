"""Whatever the user does to their servers, in whatever order, no secret is lost or shown and no copy differs.

The test drives only the command line, and judges by `support.entry_reader`. To search for longer, set
CTXUP_TEST_WALKS to a number such as 500.
"""

import hashlib
import json
import shutil
import sys
import tempfile
from dataclasses import dataclass

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from support import entry_reader
from support.entry_reader import PROJECT_FILES, USER_FILES
from support.sandbox import TEST_SETTINGS, Sandbox, write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="It starts the entries as a POSIX editor would.")

EDITORS = list(USER_FILES)
NAMES = ["gh{}", "My Server {}", "com.acme{}/mcp", "天气{}"]
# Each % becomes a word that no other secret has, so that any part of one can be found.
SECRETS = {
    "token": "ghp_%%%",
    "words": "% % %",
    "lines": "-----BEGIN PRIVATE KEY-----\n%%\n%%\n-----END PRIVATE KEY-----\n",
    "quotes": "%\"%\\%'é",
    "slash": "%/%",
}
PLACES = {
    "variable": (SECRETS, lambda secret: {"env": {"API_TOKEN": secret}}),
    "plain variable": (SECRETS, lambda secret: {"env": {"VAULT_SECRET_ID": secret, "CONNECTION": secret}}),
    "argument": (SECRETS, lambda secret: {"args": ["--password", secret]}),
    "command": (["token"], lambda secret: {"command": f"srv --token {secret}"}),
    "URL argument": (["token", "slash"], lambda secret: {"args": [f"postgres://app:{secret}@db/x"]}),
    "header": (["token", "words", "slash"], lambda secret: {"headers": {"X-Acme": secret}}),
    "bearer": (["token"], lambda secret: {"headers": {"Authorization": f"Bearer {secret}"}}),
    "URL": (["token"], lambda secret: {"url": f"?api_key={secret}"}),
}
shapes = st.sampled_from([(place, kind) for place, (kinds, _) in PLACES.items() for kind in kinds])
some_editors = st.lists(st.sampled_from(EDITORS), min_size=1, max_size=3, unique=True).map(",".join)
picks = st.integers(0, 5)
has_servers = precondition(lambda self: self.servers)


@dataclass
class Server:
    name: str
    mark: str
    """A word in its arguments or URL, by which its copies are found under any name."""
    fields: dict
    words: list
    """The pieces of its secret."""
    is_added: bool = False
    is_owed: bool = True
    """False once the user has removed or replaced it."""
    may_be_hidden: bool = False
    """Whether `disable` may have taken it out of its files."""

    @property
    def meaning(self):
        if "url" in self.fields:
            return [self.fields["url"]], self.fields["headers"]
        return [*self.fields["command"].split(), *self.fields["args"]], self.fields["env"]


class Servers(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.box = Sandbox(tempfile.mkdtemp(prefix="walk"))
        self.home, self.project, self.servers, self.meanings = self.box.home, self.box.project, [], {}
        self.has_moved = False
        write(self.box.bin / "srv", entry_reader.PROGRAM).chmod(0o755)
        write(self.project / ".gitignore", "/.mcp.json\n")
        self.box.repository()

    # What the user has

    def new_server(self, name, shape):
        number, (place, kind) = len(self.servers), shape
        words = ["q" + hashlib.sha256(f"{number} {each}".encode()).hexdigest()[:11] for each in range(4)]
        words = words[: SECRETS[kind].count("%")]
        given, mark = PLACES[place][1](SECRETS[kind].replace("%", "{}").format(*words)), f"mark-{number}-"
        if "url" in given or "headers" in given:
            url = f"https://mcp.example.invalid/{mark}{given.get('url', '')}"
            fields = {"url": url, "headers": {"X-Team": "red", **given.get("headers", {})}}
        else:
            fields = {"command": given.get("command", "srv"), "args": [mark, *given.get("args", ())]}
            fields["env"] = {"LOG_LEVEL": "debug", **given.get("env", {})}
        self.servers.append(Server(name.format(number), mark, fields, words))
        return self.servers[-1]

    def pick(self, number):
        return self.servers[-1 - number % len(self.servers)]

    def entries(self, server=None):
        found = entry_reader.entries(self.home, self.project)
        return [each for each in found if server is None or server.mark in json.dumps(each.fields)]

    def editor_files(self):
        paths = [
            *(self.home / each for each in USER_FILES.values()),
            *map(self.project.joinpath, PROJECT_FILES.values()),
        ]
        return {path: path.read_text() for path in paths if path.exists()}

    # Running a command, and what must hold after each

    def run(self, command, *arguments, stdin="", twice=False, elsewhere=False):
        """Returns whether it exited with 0. With `twice`, a second run must then change nothing."""
        folder = self.home if elsewhere else self.project
        preview = self.box.run(command, "--dry-run", *arguments, cwd=folder, stdin=stdin, code=None)
        result = self.box.run(command, "--yes", *arguments, cwd=folder, stdin=stdin, code=None)
        assert "Traceback" not in result.text and "internal" not in result.err, result.text
        self.check(preview.text + result.text)
        if twice and result.code == 0:
            before = self.editor_files()
            self.box.run(command, "--yes", *arguments, cwd=folder, stdin=stdin)
            assert self.editor_files() == before, "a second run changed a file"
        return result.code == 0

    def check(self, output=""):
        in_git = (path for path in self.project.rglob("*") if ".git" not in path.parts and path.name != ".mcp.json")
        reachable_by_git = "".join(path.read_text() for path in in_git if path.is_file())
        for server in self.servers:
            assert not any(word in output for word in server.words), f"a secret was shown:\n{output}"
            assert not any(word in reachable_by_git for word in server.words), "a secret can reach git"
            copies = self.entries(server)
            assert copies or server.may_be_hidden or not server.is_owed, f"{server.name} is lost"
            for entry in copies if server.is_owed else ():
                assert self.meaning_of(entry) == server.meaning, f"a copy differs: {entry}"

    def meaning_of(self, entry):
        stores = [path.read_bytes() for path in self.home.rglob("secrets.json")]
        key = json.dumps(entry.fields), *stores
        if key not in self.meanings:
            self.meanings[key] = entry_reader.meaning(self.box, entry)
        return self.meanings[key]

    def teardown(self):
        """A server that was disabled must come back whole, at the latest once its project is where it was."""
        try:
            if sys.exc_info()[0] is None:
                for server in (each for each in self.servers if each.is_owed and not self.entries(each)):
                    self.box.run("enable", server.name, "--yes", code=None)
                    self.move_the_project()
                    self.box.run("enable", server.name, "--yes", code=None)
                    server.may_be_hidden = False
                self.check()
        finally:
            shutil.rmtree(self.box.root)

    # The user's own steps

    @initialize(name=st.sampled_from(NAMES), shape=shapes, where=st.sampled_from([*EDITORS, "project", "local"]))
    def start(self, name, shape, where):
        self.write_by_hand(name, shape, where, is_on=True)

    @rule(
        name=st.sampled_from(NAMES),
        shape=shapes,
        where=st.sampled_from([*EDITORS, "project", "local"]),
        is_on=st.booleans(),
    )
    def write_by_hand(self, name, shape, where, is_on):
        server, editor = self.new_server(name, shape), where if where in EDITORS else "claude"
        path = self.project / ".mcp.json" if where == "project" else self.home / USER_FILES[editor]
        options = {"local_to": self.project if where == "local" else None, "comment": "remark", "is_on": is_on}
        entry_reader.write_entry(editor, path, server.name, server.fields, **options)

    @rule()
    def reformat(self):
        if (path := self.home / USER_FILES["cursor"]).exists():
            write(path, json.dumps(entry_reader.load(path), indent=4, sort_keys=True))

    @rule()
    def commit(self):
        self.box.git("add", "-A", cwd=self.project)
        self.box.git("commit", "-q", "--allow-empty", "-m", "work", cwd=self.project)

    @rule()
    def move_the_project(self):
        self.project = self.project.rename(self.box.root / ("moved" if self.project.name == "project" else "project"))
        self.box.project, self.has_moved = self.project, True

    @rule()
    def clear_the_state_folder(self):
        shutil.rmtree(self.box.state, ignore_errors=True)
        self.check()

    # Commands

    @rule(shape=shapes, editors=some_editors, scope=st.sampled_from(["global", "project"]), stored=st.booleans())
    def add(self, shape, editors, scope, stored):
        server = self.new_server("added{}", shape)
        fields, server.is_added, server.is_owed = server.fields, True, False
        values, flags, stdin = dict(fields.get("env") or fields["headers"]), [], ""
        if stored and "API_TOKEN" in values and not values["API_TOKEN"].endswith("\n"):
            flags, stdin = ["--secret", "API_TOKEN"], values.pop("API_TOKEN")
        for name, value in values.items():
            flags += ["--header", f"{name}: {value}"] if "url" in fields else ["--env", f"{name}={value}"]
        flags += ["--url", fields["url"]] if "url" in fields else ["--", fields["command"], *fields["args"]]
        if self.run("add", server.name, "--editors", editors, "--scope", scope, *flags, stdin=stdin, twice=True):
            assert {each.editor for each in self.entries(server)} == set(editors.split(","))
            server.is_owed = True
            self.check()

    @has_servers
    @rule(pick=picks, editor=st.sampled_from(EDITORS))
    def add_another_program_in_its_place(self, pick, editor):
        server = self.pick(pick)
        server.is_owed = False
        self.run("add", server.name, "--editors", editor, "--", "other-program")
        for entry in (each for each in self.entries() if each.fields.get("command") == "other-program"):
            assert not any(word in str(entry.fields) for word in server.words), "another program got a secret"

    @has_servers
    @rule(pick=picks, editor=st.sampled_from(EDITORS))
    def add_it_again_with_a_stored_secret(self, pick, editor):
        server = self.pick(pick)
        secret = server.fields.get("env", {}).get("API_TOKEN", "\n")
        flags = ("--secret", "API_TOKEN", "--env", "LOG_LEVEL=debug", "--", "srv", server.mark)
        if "\n" not in secret and self.run("add", server.name, "--editors", editor, *flags, stdin=secret):
            path = self.home / USER_FILES[editor]
            written = [each for each in self.entries(server) if each.path == path and "{secret:" in str(each.fields)]
            assert written and server.words[0] not in str(written), "the plaintext stayed"

    @has_servers
    @rule(pick=picks | st.none(), editors=some_editors, scope=st.sampled_from([(), ("--scope", "project")]))
    def copy(self, pick, editors, scope):
        chosen = self.servers if pick is None else [self.pick(pick)]
        were_off = [each for each in chosen if each.is_owed and not any(entry.is_on for entry in self.entries(each))]
        self.run("copy", "--all" if pick is None else chosen[0].name, "--editors", editors, *scope, twice=True)
        assert not any(entry.is_on for each in were_off for entry in self.entries(each)), "a copy is on"

    @rule()
    def secure(self):
        remarks = "".join(self.editor_files().values()).count("remark")
        was_hidden = [each for each in self.servers if each.is_owed and not self.entries(each)]
        is_done = self.run("secure", twice=True)
        assert "".join(self.editor_files().values()).count("remark") == remarks, "a comment is gone"
        if not is_done or self.has_moved:
            return
        everywhere = "".join(self.editor_files().values()) + entry_reader.own_records(self.home)
        for server in (each for each in self.servers if each.is_owed):
            state = "disabled" if server in was_hidden else "secured"
            assert not any(word in everywhere for word in server.words), f"a {state} server's secret is in plaintext"

    @rule()
    def revert(self):
        self.run("secure", "--revert", twice=True)

    @has_servers
    @rule(pick=picks)
    def disable(self, pick):
        server = self.pick(pick)
        server.may_be_hidden = True
        if self.run("disable", server.name, twice=True) and not self.has_moved:
            assert not any(each.is_on for each in self.entries(server) if each.name == server.name), "it is still on"

    @has_servers
    @rule(pick=picks)
    def enable(self, pick):
        server = self.pick(pick)
        if self.run("enable", server.name, twice=True) and server.is_owed and not self.has_moved:
            assert any(each.is_on for each in self.entries(server)), "it is still off"

    @has_servers
    @rule(pick=picks)
    def remove(self, pick):
        self.pick(pick).is_owed = False
        self.run("remove", self.pick(pick).name)

    @rule()
    def undo(self):
        for server in self.servers:  # It may take back the `add`.
            server.is_owed &= not server.is_added
        self.run("undo")

    @rule(flags=st.sampled_from([(), ("--purge",), ("--purge", "--all-projects")]), elsewhere=st.booleans())
    def uninstall(self, flags, elsewhere):
        self.run("uninstall", *flags, elsewhere=elsewhere)

    @rule()
    def forget(self):
        self.run("forget")

    @rule()
    def look(self):
        for command in (("list", "-v"), ("list", "--json"), ("doctor", "--offline"), ("history", "-v")):
            self.check(self.box.run(*command, cwd=self.project, code=None).text)

    @rule()
    def export_and_sync(self):
        exported = self.box.run("export", cwd=self.project, code=None)
        self.check(exported.text)
        for server in self.servers if exported.code == 0 else ():
            at_user_level = (each for each in self.entries(server) if each.editor != "claude")
            assert server.mark in exported.out or not any(self.home in each.path.parents for each in at_user_level)
        self.run("sync", "--scope", "global", "--file", write(self.box.root / "exported.toml", exported.out))


def walk(count):
    # Shrinking would take many minutes, and a failure prints its steps anyway.
    how = settings(max_examples=count, stateful_step_count=25, phases=[Phase.generate])
    run_state_machine_as_test(Servers, settings=how)


def test_a_few_walks():
    walk(3)


@pytest.mark.slow
def test_more_walks():
    walk(int(TEST_SETTINGS.get("CTXUP_TEST_WALKS", 25)))
