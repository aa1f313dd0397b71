"""What `setup` and `configure` do, and say, once they have saved `--conversations`."""

import os

from ctxup.base.errors import CtxupError
from ctxup.base.terminal_text import plural
from ctxup.conversations.history import Machine, open_history
from ctxup.conversations.index import index_path
from ctxup.conversations.indexing import Track


def turned_on(machine: Machine, track: Track) -> list[str]:
    """Makes the first index, so that hooks have no backlog and nothing is lost to an editor's clean-up."""
    try:
        with open_history(machine, None) as history:
            history.update(track)
            count = len(history.conversations())
    except CtxupError as error:
        return [f"Past conversations were not indexed. {error}"]
    indexed = f" {plural(count, 'past conversation')} can be found with `ctxup conversations search`." if count else ""
    return [
        f'Say "go on" in one editor to carry on the latest conversation of another in the same repository.{indexed}'
    ]


def turned_off(machine: Machine) -> list[str]:
    if not os.path.exists(index_path(os.fspath(machine.state_dir))):
        return []
    return [
        "The index of conversations stays, unused. Empty it with `ctxup conversations forget --all --all-projects`."
    ]
