"""`uninstall` finds a provider's files without a record of them, also beside another provider's."""

import shutil

import pytest

from support.sandbox import write


@pytest.mark.parametrize("editor", ["claude", "cursor", "gemini", "aider", "cline"])
def test_an_unrecorded_provider_goes_too(sandbox, editor):
    write(sandbox.project / "README.md", "Ours.\n")
    sandbox.repository()
    before = sandbox.snapshot()
    flags = ("--scope", "project", "--editors", editor, "--offline", "--no-verify")
    sandbox.run("setup", "--provider", "notarium", "--url", "https://notes.example.com", "--auth", "oauth", *flags)
    shutil.rmtree(sandbox.state)
    sandbox.run("setup", "--provider", "local", *flags)

    sandbox.run("uninstall", "--committed")

    left = {name: content for name, (content, _, _) in sandbox.snapshot().items() if content and name not in before}
    assert [name for name, content in left.items() if b"ctxup" in content] == []
