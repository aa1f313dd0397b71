"""Lists a store's folder and reads its files, without ever following a link."""

import errno
import os
import stat
import zlib

INDEX_FILE = "index.md"
IGNORE_FILE = ".gitignore"
MAX_TOPIC_BYTES = 8 * 1024 * 1024
_NOT_TOPICS = (INDEX_FILE, "README.md")
# These flags refuse a link that was swapped in after the check, and avoid waiting on a named pipe.
_READ = os.O_RDONLY | sum(getattr(os, flag, 0) for flag in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))


def read_file(path: str, limit: int = MAX_TOPIC_BYTES) -> bytes:
    """Returns a regular file's content. Raises an OSError whose `strerror` can be shown to the user."""
    status = os.lstat(path)
    if stat.S_ISLNK(status.st_mode):
        raise OSError(errno.ELOOP, "it is a symbolic link, which is never followed")
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "it is not a regular file")
    if status.st_size > limit:
        raise OSError(errno.EFBIG, f"it is larger than {limit / 2**20:g} MB")
    with open(os.open(path, _READ), "rb") as file:
        return file.read()


def decode(data: bytes) -> tuple[str, bool]:
    """Returns the text without its byte order mark, and whether we are sure of its encoding."""
    from ctxup.formats.text import decode_lossy, encoding_of  # Most hooks only list the folder.

    codec = encoding_of(data).codec
    try:
        return data.decode(codec).lstrip("\ufeff"), codec != "utf-8" or b"\0" not in data
    except UnicodeDecodeError:
        text = decode_lossy(data)
    # With no valid multi-byte character at all, it was most likely saved by a Western Windows program.
    return (data.decode("cp1252", "replace") if text.replace("\ufffd", "").isascii() else text), False


def stamp(status: os.stat_result) -> int:
    """Returns a number that changes whenever the file does, even if a tool resets the modification time."""
    return hash((status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino))


def is_topic_file(file_name: str) -> bool:
    # Dot files are editors' locks and macOS's `._` companions.
    return file_name.endswith(".md") and file_name not in _NOT_TOPICS and file_name[0] != "."


def scan(folder: str) -> dict[str, int]:
    """Returns the stamp of each topic, by name. Raises OSError if the folder exists but cannot be listed."""
    found: dict[str, int] = {}
    # Through a descriptor, the system need not walk the whole path again for each file.
    by_descriptor = os.scandir in os.supports_fd
    if not os.path.isdir(folder):
        return found
    descriptor = os.open(folder, os.O_RDONLY) if by_descriptor else None
    try:
        with os.scandir(folder) if descriptor is None else os.scandir(descriptor) as entries:
            for entry in entries:
                name = entry.name
                if not is_topic_file(name) or entry.is_dir(follow_symlinks=False):
                    continue
                try:
                    # On Windows, a listing has no inode numbers and its times may be out of date.
                    status = entry.stat(follow_symlinks=False) if by_descriptor else os.lstat(entry.path)
                except FileNotFoundError:
                    continue
                found[name[:-3] if name.isprintable() else ascii(name[:-3])[1:-1]] = stamp(status)
    finally:
        if descriptor is not None:
            os.close(descriptor)
    return found


def checksum(data: bytes) -> str:
    """Returns a short hash. It uses zlib because hashlib is slow to import."""
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


def topic_digest(name: str, data: bytes) -> str:
    return checksum(name.encode() + b"\0" + data)


def folder_key(folder: str) -> str:
    """Returns a short hash of a path, for use in file names."""
    return checksum(os.fsencode(folder))


def cache_stem(folder: str, cache_dir: str) -> str:
    """Returns the path that the names of this folder's cache files begin with."""
    return os.path.join(cache_dir, "memory", folder_key(folder))
