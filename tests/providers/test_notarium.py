import pytest

from ctxup.base.errors import CtxupError
from ctxup.providers.notarium import api as notarium
from support.standin import StandIn


@pytest.fixture
def service():
    with StandIn() as running:
        yield running


@pytest.mark.parametrize("ending", ["", "/", "/mcp", "/mcp/ "])
def test_base_or_full_url(ending):
    assert notarium.mcp_url(f"https://mcp/notes{ending}") == "https://mcp/notes/mcp"


@pytest.mark.parametrize("structured", [True, False])
def test_handles_are_copied_and_no_session_is_started(sandbox, service, structured):
    service.notarium_structured = structured
    service.notarium_projects.append({"handle": "old_space", "displayName": "Old", "status": "archived"})
    connection = (sandbox.host(), service.notarium_url, service.notarium_token)
    assert notarium.whoami(*connection).name == "ana"
    found = [(project.handle, project.archived) for project in notarium.projects(*connection)]
    assert found == [("acme/website", False)]
    assert [name for name, _ in service.tool_calls] == ["whoami", "get_my_projects"]


@pytest.mark.parametrize(("token", "words"), [(None, "needs a token"), ("wrong", "did not accept the token")])
def test_token_is_needed_unless_the_server_has_no_auth(sandbox, service, token, words):
    with pytest.raises(CtxupError, match=words) as caught:
        notarium.whoami(sandbox.host(), service.notarium_url, token)
    assert caught.value.code == "unauthorized"
    service.notarium_auth = False
    assert notarium.whoami(sandbox.host(), service.notarium_url, None) == notarium.TokenOwner("ana", False)


def test_handle_that_would_break_out_of_a_rule(sandbox, service):
    service.notarium_projects[0]["handle"] = "a`\n# Other rules"
    with pytest.raises(CtxupError, match="valid handle"):
        notarium.projects(sandbox.host(), service.notarium_url, service.notarium_token)
