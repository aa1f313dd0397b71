"""Finds the stored keys and secrets in a text, whatever they look like. Guards and masks ask here first."""

import json
import os
import re
from collections.abc import Iterator, Set
from functools import lru_cache
from itertools import combinations
from pathlib import Path

from ctxup.secrets.recognition import MASK, fingerprint

CREDENTIALS_FILE, SECRETS_FILE = "credentials.json", "secrets.json"
# A shorter secret would match ordinary words.
_SHORTEST = 8
_MOST_BOUNDARIES = 24


class KnownKeys:
    """The stored keys, present and retired. The keyring is never asked: its keys are known by their fingerprints."""

    def __init__(self, texts: Set[str], fingerprints: Set[str], of_other_servers: Set[str] = frozenset()) -> None:
        self._texts = texts
        self._fingerprints = fingerprints
        self._of_other_servers = of_other_servers

    def find_in(self, text: str) -> list[str]:
        """Returns the keys that the text contains, longest first."""
        found = {key for key in self._texts if key in text}
        if self._fingerprints:
            found |= {word for word in _candidates(text) if fingerprint(word) in self._fingerprints}
        # A local database's password may be "postgres", and that word must not be masked or refused everywhere.
        words = {
            key for key in found if re.fullmatch("[a-z]{1,15}", key) and fingerprint(key) in self._of_other_servers
        }
        return sorted(found - words, key=len, reverse=True)

    def mask(self, text: str) -> str:
        for key in self.find_in(text):
            text = text.replace(key, MASK)
        return text


def known_keys(state_dir: str | Path) -> KnownKeys:
    """Reads the key store's files, again whenever they have changed. A damaged file is skipped."""
    stamps = []
    for name in (CREDENTIALS_FILE, SECRETS_FILE):
        path = os.path.join(state_dir, name)
        try:
            status = os.stat(path)
        except OSError:
            continue
        stamps.append((path, status.st_ino, status.st_mtime_ns, status.st_size))
    return _read(tuple(stamps))


@lru_cache(maxsize=2)
def _read(stamps: tuple[tuple[str, int, int, int], ...]) -> KnownKeys:
    texts: set[str] = set()
    fingerprints: set[str] = set()
    of_other_servers: set[str] = set()
    for path, *_ in stamps:
        try:
            stored = json.loads(Path(path).read_bytes())
            texts |= {key["key"] for key in stored["keys"].values() if len(key.get("key", "")) >= _SHORTEST}
            fingerprints |= {key["fingerprint"] for key in stored["keys"].values() if not key.get("key")}
            fingerprints |= set(stored["retired"])
            if path.endswith(SECRETS_FILE):
                of_other_servers = {*stored["retired"], *(key["fingerprint"] for key in stored["keys"].values())}
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            continue
    return KnownKeys(texts, fingerprints, of_other_servers)


def _candidates(text: str) -> Iterator[str]:
    """Every piece of the text that could be a key. A key has no space, and begins and ends at punctuation."""
    words = {*text.split(), *re.split(r"""[\s"'`]+""", text)}
    for word in (word for word in words if len(word) >= _SHORTEST):
        edges = (edge for match in re.finditer(r"[^A-Za-z0-9]", word) for edge in match.span())
        boundaries = sorted({0, *edges, len(word)})
        if len(boundaries) > _MOST_BOUNDARIES:
            yield from (word, *re.split(r"[=&?:,;@/<>(){}\[\]]", word), *re.findall(r"[\w.~+/-]+=*", word))
        else:
            yield from (word[start:end] for start, end in combinations(boundaries, 2) if end - start >= _SHORTEST)
