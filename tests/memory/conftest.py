import json
import subprocess

import pytest

from ctxup.memory.mcp.client import Client
from ctxup.memory.mcp.replies import reply
from ctxup.memory.mcp.tools import TOOLS
from ctxup.memory.projects import Projects
from support.sandbox import CTXUP, write


class Tools:
    """Calls the tools as the server does, without a process."""

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.folder = sandbox.project / ".opencontext"
        self.cache = sandbox.host().cache_dir
        self.projects = Projects(sandbox.host(), set_up=list)
        self.roots = []
        self.client = Client()

    def __call__(self, name, **arguments):
        text, failed = reply(TOOLS[name], arguments, self.projects, self.roots, self.client)
        assert not failed, text
        return text

    def refused(self, name, **arguments):
        text, failed = reply(TOOLS[name], arguments, self.projects, self.roots, self.client)
        assert failed, text
        return text

    def save(self, topic, content):
        return self("save_context", topic=topic, content=content)

    def by_hand(self, topic, content):
        return write(self.folder / f"{topic}.md", content)

    def configure(self, **settings):
        write(self.sandbox.project / ".opencontext.json", json.dumps(settings))

    def found(self, query, **arguments):
        lines = self("search_context", query=query, **arguments).splitlines()
        return [line.split("**")[1] for line in lines if line.startswith("- **")]

    @property
    def index(self):
        return (self.folder / "index.md").read_text(encoding="utf-8")


class Wire:
    """A `ctxup serve` process, spoken to a line at a time."""

    def __init__(self, process):
        self.process = process
        self.sent = 0

    def send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")
        self.process.stdin.flush()

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def greet(self, **capabilities):
        client = {"name": "test", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": client}
        self.send(id=0, method="initialize", params=hello)
        assert self.receive()["result"]["serverInfo"]["name"] == "opencontext-mcp"
        self.send(method="notifications/initialized")
        return self

    def ask(self, name, **arguments):
        self.sent += 1
        self.send(id=self.sent, method="tools/call", params={"name": name, "arguments": arguments})

    def answer(self):
        return self.receive()["result"]["content"][0]["text"]


@pytest.fixture
def tools(sandbox):
    return Tools(sandbox)


@pytest.fixture
def serve(sandbox):
    started = []

    def start(*arguments, cwd=None, env=None, program=(CTXUP,)):
        process = subprocess.Popen(
            [*program, "serve", *map(str, arguments)],
            cwd=cwd or sandbox.project,
            env={**sandbox.env, **(env or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        started.append(process)
        return Wire(process)

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def tools_in(sandbox):
    """Gives another client, of a server that was started in this folder."""

    def start(folder, editor=""):
        other = Tools(sandbox)
        other.folder = folder / ".opencontext"
        other.projects = Projects(sandbox.host(cwd=folder), set_up=list)
        other.client.introduce({"name": editor})
        return other

    return start
