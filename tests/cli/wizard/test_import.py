import pytest

from support.sandbox import write


@pytest.mark.parametrize(("answer", "imported"), [("Import", True), ("Not now", False)])
def test_the_wizard_offers_to_import_what_it_finds(sandbox, start, answer, imported):
    write(sandbox.project / "docs/adr/0001-use-queues.md", "# Use queues\n\n## Decision\n\nYes.\n")
    wizard = start("init", "--no-verify", "--editors", "cursor").answer("Apply this plan?").see("Import 1 note?")
    assert ".opencontext/adr-0001-use-queues.md" in wizard.words
    wizard.pick("Import 1 note?", answer).finish()
    assert (sandbox.project / ".opencontext/adr-0001-use-queues.md").exists() == imported
