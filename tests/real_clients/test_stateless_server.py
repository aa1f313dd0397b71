"""An editor reaches a server that refuses `initialize` through the bridge."""

import pytest

from support.clients import CONNECTED, only
from support.stateless_server import stateless_server

pytestmark = pytest.mark.real_clients


@only("claude", "codex", "gemini")
def test_it_connects(sandbox, client):
    with stateless_server() as server:
        key = {"stdin": "k3y-for-a-test-server-0123456789"}
        sandbox.run(
            "add", "modern", "--url", server.url, "--api-key-stdin", "--auth", "bridge", "--editors", client.id, **key
        )
        client.trust_folder()
        assert client.status("modern") == CONNECTED
