import pytest

from ctxup.base.errors import CtxupError
from ctxup.providers.contextstream.api import ContextStreamApi, Team, User, public_repository_url
from support.standin import StandIn
from support.standin.wire import Response


@pytest.fixture
def service():
    with StandIn() as running:
        yield running


@pytest.fixture
def api(sandbox, service, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    return ContextStreamApi(sandbox.host(), f"{service.url}/api/v1/", service.key)


@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize("paging", ["all", "has_next", "total_pages", "total", "none", "list"])
def test_every_page_in_every_style(api, service, paging, wrapped):
    service.paging, service.wrapped, service.page_cap = paging, wrapped, 2
    wanted = [service.add_project(f"app{number}")["id"] for number in range(5)]
    service.add_project("elsewhere", service.add_workspace("Other")["id"])
    assert [project.id for project in api.projects(service.workspaces[0]["id"])] == wanted
    assert len(service.requests) == (4 if paging in ("none", "list") else 3)
    assert api.me() == User("ana@example.com", "Ana")


def test_server_that_ignores_the_page_number(api, service):
    service.fail("/workspaces", Response(200, {"items": [{"id": "w", "name": "A\x1b[2J\nB"}], "has_next": True}))
    assert [workspace.name for workspace in api.workspaces()] == ["A\\x1b[2J B"]


@pytest.mark.parametrize(
    "body", [{}, {"items": [3]}, {"items": [{"id": "a\nb"}]}, b"null", {"success": False, "error": "no"}]
)
def test_reply_of_the_wrong_shape(api, service, body):
    service.fail("*", Response(200, body))
    for call in (api.me, api.workspaces):
        with pytest.raises(CtxupError, match=service.url):
            call()
    assert api.team() is None


@pytest.mark.parametrize(("source", "name"), [("context", "Acme"), ("me", "Acme"), ("plan", "")])
def test_team_is_found_on_any_server(api, service, source, name):
    service.team_source = source
    assert api.team() is None
    service.team = "Acme"
    assert api.team() == Team(name, selected=False)
    service.fail("*", 500)
    with pytest.raises(CtxupError, match="500"):
        api.team()


def test_selecting_an_account(api, service):
    service.team = "Acme"
    api.select_account("team")
    assert api.team().selected
    service.team_source = "me"
    with pytest.raises(CtxupError, match="cannot switch"):
        api.select_account("personal")


@pytest.mark.parametrize("fault", ["work_then_502", "work_then_hang_up", 502, 429, "hang_up"])
def test_retry_makes_no_second_workspace_or_project(api, service, fault):
    service.fail("/workspaces", fault, times=1, method="POST")
    service.fail("/projects", fault, times=1, method="POST")
    # An older workspace has the same name, and must not be taken for the new one.
    workspace = api.create_workspace("Acme")
    project = api.create_project(workspace.id, "app", "https://ana:hunter2@example.com/a/b.git")
    assert [item["id"] for item in service.workspaces[1:]] == [workspace.id]
    assert [(item["id"], item["repository_url"]) for item in service.projects] == [
        (project.id, "https://example.com/a/b.git")
    ]


@pytest.mark.parametrize(("fault", "attempts"), [(502, 4), (504, 1), (402, 1)])
def test_creation_that_keeps_failing(api, service, fault, attempts):
    service.fail("/workspaces", fault, method="POST")
    with pytest.raises(CtxupError, match=f"HTTP {fault}"):
        api.create_workspace("New")
    assert len(service.requests_to("/workspaces", "POST")) == attempts


@pytest.mark.parametrize(
    ("remote", "public"),
    [
        ("git@example.com:a/b.git", "https://example.com/a/b.git"),
        ("ssh://git@example.com:2222/a/b.git", "https://example.com/a/b.git"),
        ("https://token@example.com:8443/a/b?private_token=x", "https://example.com:8443/a/b"),
        ("https://ana:12/34@example.com/a", None),
        ("/srv/git/b.git", None),
        ("C:\\git\\b", None),
        ("file:///srv/b", None),
    ],
)
def test_repository_url_holds_no_credentials(remote, public):
    assert public_repository_url(remote) == public
