"""The list of providers. A new provider is one more line here.

Hooks read this list on every prompt, so it imports nothing and loads a provider's code only on demand.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType


class ListedProvider:
    """A provider's names, and the way to its code in `ctxup.providers.ID`."""

    def __init__(self, id: str, *, server: str = "", gloss: str = "") -> None:
        self.id = id
        self.server = server or id
        """The name of its entry in editors' files."""
        self.gloss = gloss
        """What the help adds to an id that does not explain itself."""

    def load(self, submodule: str) -> "ModuleType":
        """Imports `provider` or `hooks` from its package. A provider that is a single module serves as both."""
        name = f"ctxup.providers.{self.id}"
        __import__(name)
        if hasattr(sys.modules[name], "__path__"):
            name = f"{name}.{submodule}"
            __import__(name)
        return sys.modules[name]


LISTED_PROVIDERS = (
    ListedProvider("contextstream"),
    ListedProvider("local", server="opencontext", gloss="built-in memory"),
    ListedProvider("notarium"),
)
DEFAULT_PROVIDER = LISTED_PROVIDERS[0]
BUILT_IN_PROVIDER = LISTED_PROVIDERS[1]

ALIAS = "contextstream-mcp"
"""The default provider's own program. ctxup can be installed under this name to stand in for it."""
