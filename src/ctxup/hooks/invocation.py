"""Parses and builds the hook's command line.

    ctxup hook EVENT [--provider NAME] --editor NAME [--server NAME] [--enforce] [--state-dir DIR]

The command is saved in editors' files, so every form that ctxup has ever written must keep working.
"""

from ctxup.base import provider_list

_FLAGS_WITH_VALUE = ("--provider", "--editor", "--server", "--state-dir")


class Invocation:
    """The arguments of one `ctxup hook` command."""

    def __init__(
        self,
        event: str,
        provider: str = "",
        editor: str = "",
        server: str = "",
        enforce: bool = False,
        state_dir: str = "",
    ) -> None:
        self.event = event
        self.provider = provider
        """Empty if one script serves every provider."""
        self.editor = editor
        self.server = server or _default_server(provider)
        self.enforce = enforce
        self.state_dir = state_dir

    @classmethod
    def parse(cls, arguments: "list[str] | tuple[str, ...]") -> "Invocation":
        """Reads the words after `hook`. Unknown flags are ignored, since a newer ctxup may have written them."""
        values = dict.fromkeys(_FLAGS_WITH_VALUE, "")
        words = iter(arguments)
        for word in words:
            name, equals, value = word.partition("=")
            if name in values:
                values[name] = value if equals else next(words, "")
        provider, editor, server, state_dir = values.values()
        event = arguments[0] if arguments else ""
        return cls(event, provider, editor, server, "--enforce" in arguments, state_dir)

    def arguments(self) -> list[str]:
        """Returns the words that follow `ctxup`, leaving out flags that have their default value."""
        words = ["hook", self.event]
        if self.provider:
            words += ["--provider", self.provider]
        words += ["--editor", self.editor]
        if self.server != _default_server(self.provider):
            words += ["--server", self.server]
        if self.enforce:
            words += ["--enforce"]
        if self.state_dir:
            words += ["--state-dir", self.state_dir]
        return words


def _default_server(provider_id: str) -> str:
    return next((listed.server for listed in provider_list.LISTED_PROVIDERS if listed.id == provider_id), "")
