"""Finds the stored keys and secrets in a text, whatever they look like. Guards and masks ask here first."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Set
from functools import lru_cache
from itertools import combinations

from ctxup.base.own_folders import data_folder
from ctxup.secrets.recognition import MASK, fingerprint, names_a_secret

CREDENTIALS_FILE, SECRETS_FILE = "credentials.json", "secrets.json"
UNKNOWN_FILE = ""
"""In the `used_in` of secrets.json, stands for the files that format 1 did not record."""
# A shorter secret would match ordinary words.
_SHORTEST = 8
_MOST_BOUNDARIES = 24
# Up to this many texts, searching for each is quicker than looking up every position in an index.
_FEW = 50
_ORDINARY_WORD = "[a-z]{1,15}"
_ORDINARY_NAME = r"[A-Za-z]{1,15}\d{0,4}(?:[ _.@/-](?:[A-Za-z]{1,15}\d{0,4}|\d{1,4})){0,4}"

Stamps = tuple[tuple[str, int, int, int], ...]


class TextFinder:
    """Finds which of many texts occur in another, in a time that does not grow with their number."""

    def __init__(self, texts: Iterable[str]) -> None:
        distinct = set(texts)
        self._indexed = {each for each in distinct if len(each) >= _SHORTEST} if len(distinct) > _FEW else set()
        self._searched = distinct - self._indexed
        self._lengths_by_ending: dict[str, set[int]] = {}
        for text in self._indexed:
            self._lengths_by_ending.setdefault(text[-_SHORTEST:], set()).add(len(text))

    def find_in(self, text: str) -> set[str]:
        return {text[start:end] for start, end in self.spans_in(text)}

    def spans_in(self, text: str) -> Iterator[tuple[int, int]]:
        """Where each occurrence starts and ends, in no order."""
        for each in self._searched:
            start = text.find(each)
            while start >= 0:
                yield start, start + len(each)
                start = text.find(each, start + 1)
        for end in range(_SHORTEST, len(text) + 1) if self._indexed else ():
            for length in self._lengths_by_ending.get(text[end - _SHORTEST : end], ()):
                if length <= end and text[end - length : end] in self._indexed:
                    yield end - length, end


class KnownKeys:
    """The stored keys, present and retired. The keyring is never asked: its keys are known by their fingerprints."""

    def __init__(
        self,
        texts: Set[str],
        fingerprints: Set[str],
        of_other_servers: Set[str] = frozenset(),
        not_named_as_secrets: Set[str] = frozenset(),
    ) -> None:
        self._texts = TextFinder(texts)
        self._fingerprints = fingerprints
        self._of_other_servers = of_other_servers
        self._not_named_as_secrets = not_named_as_secrets

    def find_in(self, text: str) -> list[str]:
        """Returns the keys that the text contains, longest first."""
        found = self._texts.find_in(text)
        if self._fingerprints:
            found |= {word for word in _candidates(text) if fingerprint(word) in self._fingerprints}
        return sorted((key for key in found if not self._is_ordinary(key)), key=len, reverse=True)

    def _is_ordinary(self, key: str) -> bool:
        """`secure` also stores passwords such as "postgres", and user names. People must still be able to say those."""
        if fingerprint(key) in self._not_named_as_secrets:
            return bool(re.fullmatch(_ORDINARY_NAME, key))
        return fingerprint(key) in self._of_other_servers and bool(re.fullmatch(_ORDINARY_WORD, key))

    def mask(self, text: str) -> str:
        for key in self.find_in(text):
            text = text.replace(key, MASK)
        return text


def known_keys(state_dir: str | os.PathLike[str]) -> KnownKeys:
    """Reads the key store's files, again whenever they have changed. A damaged file is skipped."""
    return _read(file_stamps(_files_in(os.fspath(state_dir))))


@lru_cache(maxsize=2)
def _files_in(state_dir: str) -> list[str]:
    folders = (data_folder(state_dir), state_dir)  # Format 1 lay in the state folder.
    return [os.path.join(each, name) for each in folders for name in (CREDENTIALS_FILE, SECRETS_FILE)]


def file_stamps(paths: Iterable[str | os.PathLike[str]]) -> Stamps:
    """A value that changes whenever one of these files does."""
    stamps = []
    for path in paths:
        try:
            status = os.stat(path)
        except OSError:
            continue
        stamps.append((str(path), status.st_ino, status.st_mtime_ns, status.st_size))
    return tuple(stamps)


@lru_cache(maxsize=2)
def _read(stamps: Stamps) -> KnownKeys:
    texts, fingerprints, of_other_servers, not_named, named = (set[str]() for _ in range(5))
    for path, *_ in stamps:
        try:
            with open(path, "rb") as file:  # The start hook has no time to import pathlib.
                stored = json.load(file)
            texts |= {key["key"] for key in stored["keys"].values() if len(key.get("key", "")) >= _SHORTEST}
            fingerprints |= {key["fingerprint"] for key in stored["keys"].values() if not key.get("key")}
            fingerprints |= set(stored["retired"])
            if path.endswith(SECRETS_FILE):
                of_other_servers |= {*stored["retired"], *(key["fingerprint"] for key in stored["keys"].values())}
                for name, key in stored["keys"].items():
                    label = name.partition("/")[2].partition("-")[0]
                    (named if names_a_secret(label) else not_named).add(key["fingerprint"])
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            continue
    return KnownKeys(texts, fingerprints, of_other_servers, not_named - named)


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
