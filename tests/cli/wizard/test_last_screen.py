"""The end of the wizard fits a small terminal."""

EDITORS = "claude,cursor,vscode,codex,gemini,zed"


def test_with_six_editors_the_whole_result_is_on_the_last_24_rows(start):
    wizard = start("setup", "--provider", "local", "--editors", EDITORS).answer("Apply this plan?")
    wizard.finish()
    screen = " ".join(wizard.visible.split())
    for part in ("added entry", "Zed", ".opencontext/", "Next", "Tell your editor", "ctxup undo"):
        assert part in screen


def test_bare_ctxup_offers_the_setup(start):
    start().answer("Set it up now?").see("Where should the memory live?")
