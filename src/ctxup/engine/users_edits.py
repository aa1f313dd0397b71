"""Tells the user's edits from what ctxup wrote, so that an edit is either kept or named when it goes.

A value is split into pieces: each key of an entry or a hook, or the whole of a text. The receipt has a hash of
each piece that we wrote. A piece that differs from that, or that we never wrote, is the user's.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any

from ctxup.base.terminal_text import one_line
from ctxup.engine.goal import Artifact, Edit, never
from ctxup.engine.receipt import OwnedSlot, Piece
from ctxup.engine.slots import BlockSlot, EntrySlot, FileSlot, Slot, digest_of
from ctxup.formats.splices import differing_lines

_COMMENT = r"(?m)(?:^|\s)(?:#|//|/\*)"
_FORMAT_1_DEFAULTS = {"enabled": True, "tools": ["*"]}
"""What 0.1.0 put into new entries for some editors, without recording it."""


def _pieces(value: Any, above: Piece = ()) -> Iterator[tuple[Piece, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _pieces(item, (*above, str(key)))
    elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        for index, item in enumerate(value):
            yield from _pieces(item, (*above, index))
    elif value is not None:
        yield above, value


def digests_of(slot: Slot, value: Any) -> dict[Piece, str]:
    """A short hash of each piece. In a text, whatever a formatter may change is left out."""
    if isinstance(value, str) and isinstance(slot, BlockSlot | FileSlot):
        value = re.sub(r"[\s*_\\|-]+" if isinstance(slot, BlockSlot) else r"\s+", "", value)
    return {piece: _digest(item) for piece, item in _pieces(value)}


def _digest(item: Any) -> str:
    return digest_of(item)[:12]


def our_digests(artifact: Artifact, value: Any) -> dict[Piece, str]:
    """The hashes to record for an artifact that was merged into `value`."""
    slot = artifact.slot
    if not isinstance(slot, EntrySlot):
        return digests_of(slot, artifact.value)
    # The key's text is taken from `value`, so that the keyring is not opened for it.
    written = slot.leaves(artifact.value)
    ours = {piece: digest for piece, digest in digests_of(slot, value).items() if _is_within(piece, written)}
    return digests_of(slot, dict(artifact.value.defaults)) | ours


def users_pieces(owned: OwnedSlot, present: Any) -> list[Piece]:
    """The pieces that the user has added or changed, in this value or in the one that we displaced."""
    found = digests_of(owned.slot, present)
    if owned.pieces is not None:
        return [piece for piece, digest in found.items() if owned.pieces.get(piece) != digest]
    # A record of format 1 has one hash for all that we wrote, so it cannot say which piece changed.
    if not owned.is_intact(present):
        return list(found)
    added = (piece for piece in found if owned.written and not _is_within(piece, owned.written))
    return [piece for piece in added if found[piece] != digests_of(owned.slot, _FORMAT_1_DEFAULTS).get(piece)]


def _is_within(piece: Piece, leaves: Collection[Piece]) -> bool:
    return any(piece[: len(leaf)] == leaf for leaf in leaves)


def is_only_reformatted(owned: OwnedSlot, present: Any) -> bool:
    return isinstance(present, str) and digests_of(owned.slot, present) == owned.pieces


def is_reformatted_starter(artifact: Artifact, present: Any) -> bool:
    """Whether a file that we only start has the wanted text in another layout, which a team's formatter may need."""
    if artifact.on_foreign != "keep" or not isinstance(present, str) or artifact.recognises(present):
        return False
    return digests_of(artifact.slot, present) == digests_of(artifact.slot, artifact.value)


def lost_pieces(slot: Slot, pieces: Collection[Piece], present: Any, value: Any) -> list[Piece]:
    """Those of `pieces` that are changed or dropped when `value` replaces `present`."""
    if not pieces:
        return []
    before, after = digests_of(slot, present), digests_of(slot, value)
    return [piece for piece in pieces if before[piece] != after.get(piece)]


def keep_pieces(artifact: Artifact, pieces: Collection[Piece], present: Any, value: Any) -> tuple[Any, list[Piece]]:
    """Puts back the user's pieces that `keeps_user_value` accepts. Returns the new value and those pieces."""
    if artifact.keeps_user_value is None:
        return value, []
    theirs, kept = dict(_pieces(present)), []
    for piece in filter(None, lost_pieces(artifact.slot, pieces, present, value)):
        # A header may be spelt in another case.
        wanted = {str(name).casefold(): (name, item) for name, item in _pieces(value)}
        name, ours = wanted.get(str(piece).casefold(), (piece, None))
        if (ours is not None or len(piece) == 1) and artifact.keeps_user_value(present, piece, theirs[piece], ours):
            value = _with_piece(value, name, theirs[piece])
            kept.append(piece)
    return value, kept


def keep_edits(
    artifact: Artifact, owned: OwnedSlot | None, present: Any, value: Any, kept: list[Piece]
) -> tuple[Any, list[Piece]]:
    """Reapplies those of the user's edits that `keeps_edit` accepts. Returns the new value, and adds to `kept`."""
    if artifact.keeps_edit is never or owned is None or not owned.pieces or not isinstance(present, dict):
        return value, kept
    found, theirs = digests_of(artifact.slot, present), dict(_pieces(present))
    for piece, ours in list(_pieces(value)):
        written = owned.pieces.get(piece)
        if written in (None, found.get(piece)) or theirs.get(piece) == ours:
            continue
        if artifact.keeps_edit(Edit(piece, theirs.get(piece), ours, is_contested=_digest(ours) != written)):
            value = _with_piece(value, piece, theirs.get(piece))
            kept = [*kept, piece] if piece in theirs else kept
    return value, kept


def _with_piece(value: Any, piece: Piece, item: Any) -> Any:
    copy: Any = list(value) if isinstance(value, list) else dict(value)
    copy[piece[0]] = _with_piece(copy[piece[0]], piece[1:], item) if piece[1:] else item
    if copy[piece[0]] is None:
        del copy[piece[0]]
    return copy


def has_comments(text: str) -> bool:
    return re.search(_COMMENT, text) is not None


def loses_comments(text_before: str, text_after: str) -> bool:
    before, after = (len(re.findall(_COMMENT, lines)) for lines in differing_lines(text_before, text_after))
    return after < before


def names_of(pieces: Collection[Piece]) -> str:
    """The pieces for a message, such as `env.PORT, timeout`. Values are never shown, since they may be secrets."""
    names = (".".join(key for key in piece if isinstance(key, str)) for piece in pieces)
    return one_line(", ".join(filter(None, dict.fromkeys(names))))
