import contextlib
import os

import pytest

from support.standin import StandIn

# pexpect needs a Unix pseudo-terminal.
collect_ignore_glob = ["test_*.py"] if os.name == "nt" else []


@pytest.fixture(autouse=True)
def machine(sandbox):
    """Claude Code and Cursor are installed, and the project is a repository called `website`."""
    for folder in (".claude", ".cursor"):
        (sandbox.home / folder).mkdir()
    sandbox.project = sandbox.repository(sandbox.home / "src" / "website")


@pytest.fixture
def service(sandbox):
    with StandIn() as running:
        sandbox.env |= running.env
        yield running


@pytest.fixture
def signed_in(sandbox, service):
    sandbox.run("login", "--api-key-stdin", stdin=service.key)
    return service


@pytest.fixture
def start(sandbox):
    from support.terminal import Terminal

    with contextlib.ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Terminal(sandbox, *arguments, **options))
