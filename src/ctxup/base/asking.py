"""Questions for the user, in a form that a provider can ask without knowing how the wizard draws them."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Generic, NamedTuple, Protocol, TypeVar

T = TypeVar("T")


class Option(NamedTuple, Generic[T]):
    value: T
    label: str
    hint: str = ""
    state: str = ""
    """A setting's present value."""


class Asker(Protocol):
    def choose(self, question: str, options: Sequence[Option[T]], default: T | None, *, back: T | None) -> T:
        """Returns the chosen option's value, or `back` if there is one and the user presses Escape."""

    def type_in(self, question: str, default: str) -> str: ...

    def waiting(self, description: str) -> AbstractContextManager[object]:
        """Shows the description during a slow step."""
