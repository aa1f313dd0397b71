"""`memory check` sees every file under the folder, whatever the repository's own settings say."""

import pytest

from support.sandbox import write

LEAK = "DB_PASSWORD=s3cr3t_pr0d_99"


def findings(sandbox, *flags, code):
    found = sandbox.run("memory", "check", "--json", *flags, code=code).json["findings"]
    return {(each["code"], each["path"]) for each in found}


@pytest.mark.parametrize(
    ("name", "is_note"),
    [
        ("auth/login.md", True),
        ("B.MD", True),
        ("a.md/b.txt", True),
        ("README.md", False),
        (".env", False),
        (".ctxup-tmp/a.md", False),
    ],
)
@pytest.mark.parametrize("package", ["", "web/"])
def test_a_file_that_is_no_topic_is_checked_and_named(sandbox, package, name, is_note):
    path = f"{package}.opencontext/{name}"
    write(sandbox.project / path, LEAK)
    sandbox.repository()
    assert findings(sandbox, code=1) == {("secret", path), *[("not_a_topic", path)] * is_note}


@pytest.mark.parametrize("settings", [{"guard": {"enabled": False}}, {"path": "elsewhere"}, {"disabled": True}])
def test_no_setting_hides_a_secret(sandbox, tools, settings):
    tools.by_hand("a", LEAK)
    tools.configure(**settings)
    assert ("secret", ".opencontext/a.md") in findings(sandbox, code=1)


@pytest.mark.parametrize("setting", ["enabled", "strictPatternCheck"])
def test_a_guard_that_is_off_is_announced(sandbox, tools, setting):
    tools.configure(guard={setting: False})
    assert findings(sandbox, code=0) == findings(sandbox, "--strict", code=1) == {("guard_off", ".opencontext.json")}


@pytest.mark.parametrize("existing", ["Release Plan.md", "ReleasePlan.md", "release_plan.MD", "Réléase plan.md"])
def test_a_save_makes_no_twin_of_a_hand_made_file(tools, existing):
    write(tools.folder / existing, "text")
    assert existing in tools.refused("save_context", topic="release-plan", content="new")


def test_twins_that_came_through_git_are_named(sandbox, tools):
    tools.by_hand("Release Plan", "text")
    tools.by_hand("release-plan", "text")
    assert findings(sandbox, code=0) == {("twin", ".opencontext/release-plan.md")}


def test_a_save_says_that_only_the_setting_let_its_secret_through(tools):
    tools.configure(guard={"enabled": False})
    assert "saved only because" in tools.save("a", LEAK)
    assert "Warning" not in tools.save("b", "No secret")


def test_listings_name_the_notes_that_are_not_read(sandbox, tools):
    write(tools.folder / "auth/login.md", "text")
    assert "auth/login.md" in tools("read_context")
    assert "auth/login.md" in sandbox.run("memory", "list").err
