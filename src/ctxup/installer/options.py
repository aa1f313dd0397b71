"""The installer's command line: what the install script hands over, then `--`, then what the user typed."""

import argparse
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from ctxup.base.provider_list import ALIAS

USAGE = f"""\
Usage: {{script}} [OPTIONS] [ARGUMENTS FOR ctxup setup]

Installs ctxup for this user, or upgrades it, then runs `ctxup setup`.

  --no-setup         Install only.
  --no-modify-path   Do not add the command's folder to PATH.
  --alias            Also add a `{ALIAS}` command, if there is none.
  --semantic         Also install the packages for semantic memory search. Upgrades keep them.
  --dry-run          Show what installing and setting up would change; keep nothing.
  --uninstall        Remove ctxup from every editor, then the program. Takes --purge.

  CTXUP_SOURCE       A checkout, a wheel, a wheel's URL or a git URL to install from.
  CTXUP_BIN_DIR      Where the command goes ({{bin_dir}}).
  CTXUP_INSTALL_DIR  Where the program goes ({{root}}).
  CTXUP_PYTHON       The Python to use (3.11 or newer).

Example: ./{{script}} --yes --provider local --editors claude,codex"""

_OWN_FLAGS = ("--no-setup", "--no-modify-path", "--alias", "--semantic", "--uninstall")


@dataclass(frozen=True)
class Options:
    script: str
    """install.sh or install.ps1."""
    work: Path
    """A temporary folder that the script deletes afterwards. It holds whatever the script downloaded."""
    release: str
    """The URL of the release that the script belongs to, if any."""
    checkout: Path | None
    """The checkout that the script is in, if any."""
    piped: bool
    """Whether the shell read the script from standard input."""
    arguments: tuple[str, ...]
    """What the user typed."""

    def has(self, *flags: str) -> bool:
        return any(flag in self.arguments for flag in flags)

    @property
    def forwarded(self) -> list[str]:
        """The arguments for `ctxup setup` or `ctxup uninstall`."""
        return [argument for argument in self.arguments if argument not in _OWN_FLAGS]

    @property
    def dry_run(self) -> bool:
        return self.has("--dry-run", "--check")

    @property
    def json(self) -> bool:
        return self.has("--json", "--format=json") or ("--format", "json") in pairwise(self.arguments)


def parse_options(argv: list[str]) -> Options:
    parser = argparse.ArgumentParser(prog="ctxup.installer", description="Run install.sh or install.ps1 instead.")
    parser.add_argument("--script", required=True)
    parser.add_argument("--work", required=True, type=Path)
    parser.add_argument("--release", default="")
    parser.add_argument("--checkout", default="")
    parser.add_argument("--piped", action="store_true")
    end = argv.index("--") if "--" in argv else len(argv)
    given = parser.parse_args(argv[:end])
    checkout = Path(given.checkout) if given.checkout else None
    return Options(given.script, given.work, given.release, checkout, given.piped, tuple(argv[end + 1 :]))
