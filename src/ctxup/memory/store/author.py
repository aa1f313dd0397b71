"""Who changes topics, for history and for `undo`."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ctxup.memory.store.store import Store


class Author:
    """An editor, or a ctxup command with the id of its `run`."""

    def __init__(self, name: str = "", run: str = "", before_first_change: "Callable[[], None] | None" = None) -> None:
        self.name = name
        self.run = run
        self._before_first_change = before_first_change
        self.changes: list[tuple[Store, str, str | None, str | None]] = []
        """Each topic that was written, with its text before and after. None means that there was no file."""

    def begin(self) -> None:
        if self._before_first_change:
            self._before_first_change()
            self._before_first_change = None


class Seen:
    """A topic's text as an author last knew it. A write over any other text is refused."""

    def __init__(self, text: str, *, was_read: bool = True) -> None:
        self.text = text
        self.was_read = was_read
        """False if the author has only ever written the topic, as a script does. Such an author may also replace
        what others have saved through ctxup on this machine, but not a hand edit or a change that git brought."""
