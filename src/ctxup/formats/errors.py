"""The errors for text that cannot be read or edited. No message quotes a value, because it could be a secret."""

from ctxup.base.errors import CtxupError

MAX_SIZE = 256 * 1024 * 1024
MAX_DEPTH = 200


class FormatError(CtxupError):
    """The text cannot be read or edited, and is unchanged. The caller adds the file's name and shows `line`."""

    def __init__(
        self, cause: str, fix: str = "Correct the file, then run this again.", *, line: int | None = None
    ) -> None:
        super().__init__(cause, fix, code="unparsable")
        self.line = line


def too_large() -> FormatError:
    return FormatError(f"It is larger than the limit of {MAX_SIZE >> 20} MB.", "Make the file smaller.")


def too_deep(line: int | None = None) -> FormatError:
    return FormatError(f"It is nested deeper than the limit of {MAX_DEPTH} levels.", "Flatten that value.", line=line)


def unsafe_edit(line: int | None = None) -> FormatError:
    return FormatError("The change cannot be made here without altering something else.", "Make it by hand.", line=line)


def unwritable(what: str, syntax: str) -> FormatError:
    return FormatError(f"{syntax} cannot represent {what}.", "Use another value.")
