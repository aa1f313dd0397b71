"""Remembers what one client has read, so that its writes go back to the same store and replace only what it saw."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ctxup.base.errors import CtxupError
from ctxup.base.terminal_text import one_line
from ctxup.memory.library import EDITOR, PROJECT, Library, Seen
from ctxup.memory.model.topic import Topic

if TYPE_CHECKING:
    from ctxup.memory.library import Store


class Client:
    """The editor at the other end of a server."""

    def __init__(self) -> None:
        self.name = ""
        self._seen: dict[str, Seen | None] = {}
        """The text that it last read or wrote, by the topic's file."""
        self._origins: dict[str, str] = {}
        """The root of the store in which it last met each name."""

    def introduce(self, client_info: Mapping[str, object]) -> None:
        if isinstance(name := client_info.get("name"), str):
            self.name = one_line(name, 60)

    def saw_name(self, store: "Store", name: str, *, in_list: bool = False) -> None:
        """Of several stores that a list shows with this name, the first counts, unless one was read in full."""
        if not (in_list and name in self._origins):
            self._origins[name] = store.root

    def saw_text(self, store: "Store", name: str, text: str | None) -> None:
        """Notes the text that the client was shown. Pass None for a topic that is gone."""
        self._seen[store.file_of(name)] = None if text is None else Seen(text)

    def wrote_text(self, store: "Store", name: str, text: str) -> None:
        earlier = self.seen(store, name)
        self._seen[store.file_of(name)] = Seen(text, was_read=bool(earlier and earlier.was_read))

    def seen(self, store: "Store", name: str) -> Seen | None:
        return self._seen.get(store.file_of(name))

    def follow(self, library: Library) -> None:
        """Notes the changes that its own call has made to texts that it knew, such as retiring a topic."""
        for _, name, before, after in library.author.changes:
            for store in library.stores:
                if after is not None and (seen := self.seen(store, name)) and seen.text == before:
                    self.wrote_text(store, name, after)

    def origin(self, library: Library, name: str) -> "Store | None":
        return next((store for store in library.stores if store.root == self._origins.get(name)), None)

    def store_for_save(self, library: Library, name: str, content: str) -> "Store":
        """Returns the store that the topic was read from, else the primary one. Raises if that could expose a note."""
        origin = None if library.scope == PROJECT else self.origin(library, name)
        if origin and origin.kind == EDITOR and not library.primary.has(name):
            raise _scope_needed(origin, name)
        store = origin if origin and origin.kind != EDITOR else library.primary
        self.check_audience(library, store, Topic(name, content))
        return store

    def check_audience(self, library: Library, store: "Store", new: Topic) -> None:
        """Raises if a private note would reach the repository, also one that only a hook has shown to the client."""
        private = {each.root for each in library.stores if each.is_private}
        met = [name for name, root in self._origins.items() if root in private]
        if source := library.private_source(store, new, met):
            raise _scope_needed(*source)


def _scope_needed(store: "Store", name: str) -> CtxupError:
    return CtxupError(
        f"This comes from '{name}', a private note in {store.title}, so nothing was saved.",
        "Pass scope personal to keep it private, or scope project to share it through the repository.",
        code="scope_needed",
    )
