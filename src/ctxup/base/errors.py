"""The errors that users see. Each has a cause and, where possible, a fix."""


class CtxupError(Exception):
    """Something failed or was refused. `code` is stable, for scripts that read JSON output."""

    exit_code = 1

    def __init__(self, cause: str, fix: str = "", *, code: str = "failed") -> None:
        super().__init__(f"{cause} {fix}".strip())
        self.cause = cause
        self.fix = fix
        self.code = code


class UsageError(CtxupError):
    """The command line itself is wrong."""

    exit_code = 2

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause, fix, code="usage")


def suggest(word: str, known: "list[str] | tuple[str, ...]") -> str:
    """Returns a sentence that suggests the closest known word, or else lists them all."""
    from difflib import get_close_matches

    nearest = get_close_matches(word, known, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(known)}."
