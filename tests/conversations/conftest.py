import json
import uuid

import pytest

from ctxup.hooks.invocation import Invocation
from ctxup.hooks.process import answer
from ctxup.hooks.turn import Machine


@pytest.fixture(autouse=True)
def repository(sandbox):
    """As much of a repository as is needed without starting git."""
    (sandbox.project / ".git").mkdir()
    (sandbox.project / ".git" / "HEAD").write_text("ref: refs/heads/master\n")


@pytest.fixture
def on(sandbox):
    sandbox.run("configure", "--yes", "--conversations", "on")


@pytest.fixture
def hook(sandbox):
    """Returns the context that a hook adds. Each call is a new conversation unless one is named."""

    def call(event, prompt="", *, conversation=None, folder=None, editor="codex", **more):
        payload = {"cwd": str(folder or sandbox.project), "session_id": conversation or str(uuid.uuid4()), **more}
        data = json.dumps({**payload, "prompt": prompt}).encode()
        reply, _ = answer(Invocation(event, "local", editor), data, Machine.current())
        return json.loads(reply).get("hookSpecificOutput", {}).get("additionalContext", "")

    return call


@pytest.fixture
def listed(sandbox):
    return lambda *flags, **options: sandbox.run("conversations", "list", "--json", *flags, **options).json[
        "conversations"
    ]


@pytest.fixture
def messages(sandbox):
    """The kind and text of each message that `conversations show` has."""

    def show(conversation):
        (found,) = sandbox.run("conversations", "show", conversation, "--json").json["conversations"]
        return [(each["kind"] + " failed" * each["failed"], each["text"]) for each in found["messages"]]

    return show
