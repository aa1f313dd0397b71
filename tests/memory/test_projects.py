import pytest

from ctxup.base.errors import CtxupError
from ctxup.memory.projects import Projects, project_at
from support.sandbox import write


def made(folder):
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@pytest.mark.parametrize("marker", [".git", ".opencontext.json", ".opencontext/a.md"])
def test_the_project_is_the_nearest_marked_folder(sandbox, marker):
    made(sandbox.project / ".git")
    write(sandbox.project / "package" / marker, "")
    assert project_at(made(sandbox.project / "package/src"), sandbox.host()) == sandbox.project / "package"


def test_home_and_software_folders_are_never_projects(sandbox):
    made(sandbox.home / ".git")
    made(sandbox.home / ".opencontext")
    write(sandbox.root / "editor/resources/app/product.json", "")
    below_home = (".vscode-server/bin", "AppData/Local/Programs/cursor", "Downloads", "", "..")
    others = [sandbox.root / "editor/bin", sandbox.root / "Zed.app/Contents/MacOS", sandbox.root.parents[-1]]
    for folder in [*(sandbox.home / name for name in below_home), *others]:
        assert project_at(made(folder), sandbox.host()) is None, folder
    assert project_at(made(sandbox.home / "code/new"), sandbox.host()) == sandbox.home / "code/new"


def test_root_beats_the_clients_roots_which_beat_the_working_folder(sandbox):
    given, opened = made(sandbox.root / "given"), made(sandbox.root / "opened")
    assert Projects(sandbox.host(), list, root=given).choose("", [opened]) == given
    assert Projects(sandbox.host(), list).choose("", [opened]) == opened
    assert Projects(sandbox.host(), list).choose("", [sandbox.home]) == sandbox.project


def test_several_roots_are_not_guessed_between(sandbox):
    one, two = made(sandbox.root / "one"), made(sandbox.root / "two")
    projects = Projects(sandbox.host(cwd=sandbox.home), list)
    with pytest.raises(CtxupError) as refusal:
        projects.choose("", [one, two])
    assert refusal.value.fix.endswith(f"- {one}\n- {two}")
    assert projects.choose(str(two), [one, two]) == two
    made(two / ".opencontext")
    assert projects.choose("", [one, two]) == two
    assert Projects(sandbox.host(cwd=one), list).choose("", [one, two]) == one


def test_project_path_is_limited_to_projects_set_up(sandbox):
    shop, stranger = made(sandbox.root / "shop"), made(sandbox.root / "shop-2")
    made(shop / "vendor/.git")
    (shop / "link").symlink_to(stranger)
    projects = Projects(sandbox.host(), lambda: [str(shop), str(sandbox.home)], use_working_folder=False)
    for text in (str(shop), f"{shop}/src/", "shop"):
        assert projects.choose(text, []) == shop
    for text in (
        stranger,
        shop / "../shop-2",
        shop / "link",
        shop / "vendor",
        sandbox.project,
        "~",
        ".",
        "\0",
    ):
        with pytest.raises(CtxupError, match="not one of the projects"):
            projects.choose(str(text), [])
