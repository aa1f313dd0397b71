"""Which key `ctxup bridge --from-env` takes, and where. Nothing is sent."""

import json

import pytest

from ctxup.base.errors import CtxupError
from ctxup.providers.contextstream.settings import DEFAULT_MCP_URL
from ctxup.providers.contextstream.stand_in import route_from_environment
from ctxup.secrets.store import Credential, CredentialStore
from support.sandbox import write

OWN = "https://own.invalid"


def outcome(sandbox, **variables):
    host = sandbox.host(env={f"CONTEXTSTREAM_{name}": value for name, value in variables.items()})
    try:
        return route_from_environment(host, None, {}, allow_http=False).read_headers()["Authorization"]
    except CtxupError as error:
        return error.code


def vendor_saved(sandbox, **fields):
    write(sandbox.home / ".contextstream" / "credentials.json", json.dumps({"api_key": "vendor", **fields}))


def test_environment_then_store_then_vendor_but_not_after_a_logout(sandbox):
    store = CredentialStore(sandbox.host())
    assert outcome(sandbox) == "no_key"
    vendor_saved(sandbox)
    assert outcome(sandbox) == "Bearer vendor"
    store.save("contextstream", Credential("stored", DEFAULT_MCP_URL))
    assert outcome(sandbox, API_KEY=" ") == "Bearer stored"
    assert outcome(sandbox, API_KEY="given") == "Bearer given"
    store.delete("contextstream")
    assert outcome(sandbox) == "no_key"


def test_saved_keys_go_only_to_their_own_origin(sandbox):
    vendor_saved(sandbox)
    assert outcome(sandbox, MCP_HTTP_URL=f"{OWN}/mcp") == "wrong_origin"
    vendor_saved(sandbox, api_url=OWN)
    assert outcome(sandbox) == "wrong_origin"
    assert outcome(sandbox, MCP_HTTP_URL=f"{OWN}/mcp") == "Bearer vendor"
    CredentialStore(sandbox.host()).save("contextstream", Credential("stored", DEFAULT_MCP_URL))
    assert outcome(sandbox, MCP_HTTP_URL=f"{OWN}/mcp") == "wrong_origin"


@pytest.mark.parametrize(
    ("variables", "code"),
    [
        ({"API_KEY": "given", "API_URL": OWN}, "wrong_origin"),
        ({"API_KEY": "given", "MCP_HTTP_URL": "http://own.invalid/mcp"}, "usage"),
        ({"API_KEY": "${MY_KEY}"}, "no_key"),
    ],
)
def test_given_key_that_should_not_be_sent(sandbox, variables, code):
    assert outcome(sandbox, **variables) == code
