"""The providers that `ctxup.base.provider_list` names. Each one's code loads when it is first looked up."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from ctxup.base.errors import UsageError, suggest
from ctxup.base.provider_list import LISTED_PROVIDERS, ListedProvider

if TYPE_CHECKING:
    from ctxup.providers.base import Provider


class _Providers(Mapping[str, "Provider"]):
    """Going through the names, or testing for one, loads no provider."""

    def __init__(self, listed: dict[str, ListedProvider]) -> None:
        self._listed = listed

    def __getitem__(self, name: str) -> "Provider":
        provider: Provider = self._listed[name].load("provider").PROVIDER
        return provider

    def __contains__(self, name: object) -> bool:
        return name in self._listed

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._listed)


PROVIDERS: Mapping[str, "Provider"] = _Providers({listed.id: listed for listed in LISTED_PROVIDERS})
BY_SERVER: Mapping[str, "Provider"] = _Providers({listed.server: listed for listed in LISTED_PROVIDERS})


def title_of(server: str) -> str:
    """What people are shown for an entry's name."""
    return BY_SERVER[server].title if server in BY_SERVER else server


def provider_named(typed: str) -> "Provider":
    """Finds a provider by its id, or by the name of its entry."""
    name = typed.strip().lower()
    found = PROVIDERS.get(name) or BY_SERVER.get(name)
    if found is None:
        raise UsageError(f"There is no provider called '{name}'.", suggest(name, list(PROVIDERS)))
    return found
