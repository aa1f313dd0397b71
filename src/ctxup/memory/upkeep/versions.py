"""Finds a topic's earlier versions, for `memory show --previous` and `memory restore`: in history, then in git."""

from collections.abc import Sequence

from ctxup.base.errors import CtxupError
from ctxup.memory.store.history import History
from ctxup.memory.store.store import Store
from ctxup.memory.upkeep.log import committed_versions


def earlier_versions(store: Store, name: str, wanted: int) -> list[bytes]:
    """Returns the versions in history, and if those are fewer than `wanted`, then the others that git has."""
    if not name:
        return []
    kept = History(store).versions(name)
    if len(kept) < wanted:
        kept += [each for each in committed_versions(store, name, wanted + len(kept)) if each not in kept]
    return kept


def earlier_version(store: Store, name: str, steps: int) -> bytes:
    """Returns the topic's file as it was `steps` versions ago. Raises if there are not that many."""
    kept = earlier_versions(store, name, steps)
    if steps > len(kept):
        cause = f"Earlier versions of '{name}' kept on this machine: {len(kept)}."
        raise CtxupError(cause, "`ctxup memory log` lists the changes.", code="no_backup")
    return kept[steps - 1]


def store_with_history(stores: Sequence[Store], name: str) -> Store | None:
    """Returns the nearest store that has this topic, or once had it. It follows a topic that was moved."""
    records = {store: History(store).records(name) for store in stores}

    def was_moved_from(store: Store) -> bool:
        run = "" if store.has(name) else records[store][-1].run
        return bool(run) and any(each.run == run and each.after for kept in records.values() for each in kept)

    known = [store for store in stores if store.has(name) or records[store]]
    return min(known, key=was_moved_from, default=None)
