"""Remembers what hooks have said in each conversation, so that they do not repeat themselves.

Each conversation has an append-only log in the cache folder, with one `[time, writer, key]` per line. A key belongs
to the writer of the first line that has it. So when an editor starts two hooks at once, only one of them replies.
"""

import json
import os
import time
import zlib

_FOLDER = "hooks-v1"
_MAX_BYTES = 256 * 1024
_MAX_CONVERSATIONS = 200
_MAX_AGE_SECONDS = 14 * 24 * 3600
# Several hooks report the same compaction, so reports that are this close together count as one.
_SAME_COMPACTION_SECONDS = 10
_COMPACTION = "forgot"
# A key with this prefix is a fact, which survives a compaction.
_FACT_PREFIX = "!"


def hook_folder(cache_dir: str) -> str:
    return os.path.join(cache_dir, _FOLDER)


def digest(text: str) -> str:
    """Returns a short hash of `text`. It uses CRC-32 because hashlib is slow to import."""
    data = text.encode("utf-8", "replace")
    return f"{zlib.crc32(data):08x}{zlib.crc32(data[::-1]):08x}"


class ConversationLog:
    """The log of one conversation. Without a name, nothing is remembered."""

    def __init__(self, cache_dir: str, name: str) -> None:
        self._folder = hook_folder(cache_dir)
        # The name comes from the editor, so it is hashed rather than used as a path.
        self._path = os.path.join(self._folder, f"{digest(name)}.log") if name else None
        self._writer = os.urandom(6).hex()
        self._compacted_at = 0.0

    def claim(self, keys: list[str]) -> set[str]:
        """Claims these keys and returns those that are new. If the log cannot be written, returns them all."""
        claimed = self._try_to_claim(keys)
        return set(keys) if claimed is None else claimed

    def record_once(self, fact: str) -> bool:
        """Records a fact and returns whether it is new. If the log cannot be written, returns False.

        So this is true at most once for each fact, even if the conversation is compacted.
        """
        return bool(self._try_to_claim([_FACT_PREFIX + fact]))

    def has_recorded(self, fact: str) -> bool:
        return _FACT_PREFIX + fact in self._writers()

    def claimed(self) -> list[str]:
        """Returns the claimed keys, oldest first."""
        return list(self._writers())

    def record_compaction(self) -> None:
        """Releases the claimed keys, so that hooks repeat their context. Facts are kept."""
        self._append([_COMPACTION])

    def _try_to_claim(self, keys: list[str]) -> set[str] | None:
        """Returns the keys that this hook got first, or None if the log cannot be written."""
        known = self._writers() if keys else {}
        new = [key for key in keys if key not in known]
        if not new:
            return set()
        if not self._append(new):
            return None
        known = self._writers()
        return {key for key in new if known.get(key) == self._writer}

    def _writers(self) -> dict[str, str]:
        """Reads the log, and returns the first writer of each key."""
        try:
            with open(self._path or "", "rb") as file:
                lines = file.read(_MAX_BYTES * 2).splitlines()
        except OSError:
            return {}
        writers: dict[str, str] = {}
        self._compacted_at = 0.0
        for line in lines:
            try:
                when, writer, key = json.loads(line.decode())
                if key != _COMPACTION:
                    writers.setdefault(str(key), writer)
                elif abs(when - self._compacted_at) > _SAME_COMPACTION_SECONDS:
                    self._compacted_at = when
                    writers = {key: by for key, by in writers.items() if key.startswith(_FACT_PREFIX)}
            except (ValueError, TypeError):
                continue
        return writers

    def _append(self, keys: list[str]) -> bool:
        if self._path is None:
            return False
        now = int(time.time())
        # The first newline ends a line that a full disk has cut short.
        lines = "\n" + "".join(json.dumps([now, self._writer, key]) + "\n" for key in keys)
        try:
            if not os.path.exists(self._path):
                self._prune_folder()
            elif os.path.getsize(self._path) > _MAX_BYTES:
                self._shrink(self._path)
            with open(self._path, "ab", buffering=0) as file:
                return file.write(lines.encode()) == len(lines)
        except OSError:
            return False

    def _shrink(self, path: str) -> None:
        """Rewrites a full log with its facts and newest keys, in half the room. A dropped key costs only a repeat."""
        writers, kept, room = self._writers(), set(), _MAX_BYTES // 2
        lines = {key: json.dumps([0, writer, key]) + "\n" for key, writer in writers.items()}
        facts = [key for key in lines if key.startswith(_FACT_PREFIX)]
        for key in dict.fromkeys([*reversed(facts), *reversed(lines)]):
            room -= len(lines[key])
            if room >= 0:
                kept.add(key)
        compaction = json.dumps([self._compacted_at, self._writer, _COMPACTION]) + "\n"
        with open(f"{path}.{self._writer}", "wb") as file:
            file.write((compaction + "".join(line for key, line in lines.items() if key in kept)).encode())
        os.replace(file.name, path)

    def _prune_folder(self) -> None:
        """Creates the folder, and deletes files that are too old or too many."""
        os.makedirs(self._folder, 0o700, exist_ok=True)
        try:
            with os.scandir(self._folder) as entries:
                newest_first = sorted(((entry.stat().st_mtime, entry.path) for entry in entries), reverse=True)
            for rank, (touched, path) in enumerate(newest_first, 1):
                if rank >= _MAX_CONVERSATIONS or touched < time.time() - _MAX_AGE_SECONDS:
                    os.unlink(path)
        except OSError:
            return  # Another hook is deleting the same files.
