"""The file that says which workspace and project a folder belongs to.

The vendor's indexer trusts that file only if it is bound to the clone: it must name the folder's real path, and
the id in a marker file. A bound file is for one machine, so it is kept out of git.
"""

import hashlib
import os
from pathlib import Path

from ctxup.base import disk, git
from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.base.settings import Settings, is_identifier
from ctxup.engine.goal import Artifact
from ctxup.engine.reading import read_data
from ctxup.engine.slots import FieldsSlot, FileSlot
from ctxup.formats.text import decode_lossy
from ctxup.providers.contextstream.settings import INDEXED, LINK, PROJECT_ID, PROJECT_NAME, WORKSPACE, WORKSPACE_ID

# These stand in for the ids until the service has created the workspace or project.
NEW_WORKSPACE = "ID-OF-THE-NEW-WORKSPACE"
NEW_PROJECT = "ID-OF-THE-NEW-PROJECT"
_FIELDS = tuple(setting.name for setting in LINK)
_BINDING = FieldsSlot("json", ("checkout_root", "repository_fingerprint", "checkout_identity_kind"), "binding")
_IGNORE = "# These files are for this machine only.\n/.gitignore\n/config.json\n/folder-id\n"


def link_path(project: Path) -> Path:
    return project / ".contextstream" / "config.json"


def read_link(project: Path) -> Settings:
    stored = read_data(link_path(project), "json")
    link = Settings(**{name: stored[name] for name in _FIELDS if isinstance(stored.get(name), str) and stored[name]})
    for setting in (WORKSPACE_ID, PROJECT_ID):
        if link[setting] and not is_identifier(link[setting]):
            cause = f"{link_path(project)}: {setting.name} is not an id."
            raise CtxupError(cause, "Correct or remove it.", code="bad_link")
    return link


def link_files(host: Host, project: Path, settings: Settings) -> list[Artifact]:
    if not settings[WORKSPACE_ID]:
        return []
    path = link_path(project)
    ids = Artifact(path, FieldsSlot("json", _FIELDS), dict(settings.only(*LINK).values))
    ignore_file = path.with_name(".gitignore")
    can_ignore = _text_of(ignore_file) in ("", _IGNORE.strip()) or git.ignores(host, path)
    if not can_ignore or (path.exists() and git.tracks(host, path)):
        return [ids]
    ignore = Artifact(ignore_file, FileSlot(), _IGNORE, recognises=_IGNORE.__eq__, on_foreign="keep")
    return [ids, ignore, *_binding(project)]


def _binding(project: Path) -> list[Artifact]:
    root, shared = os.path.realpath(project), git.shared_git_dir(project)
    git_folder = Path(shared) if shared else None
    marker = git_folder / "contextstream" / "repository-id" if git_folder else project / ".contextstream" / "folder-id"
    clone_id = _text_of(marker) or _new_clone_id(git_folder or project)
    fields = dict(zip(_BINDING.keys, (root, clone_id, "git" if git_folder else "folder"), strict=True))
    present = read_data(link_path(project), "json")
    is_bound = (present.get("checkout_root"), present.get("repository_fingerprint")) == (root, clone_id)
    return [
        Artifact(marker, FileSlot(), f"{clone_id}\n", on_foreign="keep"),
        Artifact(link_path(project), _BINDING, fields, on_foreign="keep" if is_bound else "displace"),
    ]


def _new_clone_id(folder: Path) -> str:
    """An id in the vendor's form. It comes from the folder itself, so that a preview shows the one that is written."""
    import uuid

    status = folder.stat()
    seed = repr((os.path.realpath(folder), status.st_dev, status.st_ino)).encode()
    return f"git-common-dir-v1:{uuid.UUID(bytes=hashlib.sha256(seed).digest()[:16], version=4)}"


def _text_of(path: Path) -> str:
    return decode_lossy(disk.read_bytes(path) or b"").strip()


def relinked(chosen: Settings, known: Settings) -> Settings:
    """The link after the user's choice. What belonged to another workspace or project does not carry over."""
    if chosen[WORKSPACE_ID] not in (None, known[WORKSPACE_ID]):
        known = Settings()
    elif any(chosen[setting] not in (None, known[setting]) for setting in (PROJECT_ID, PROJECT_NAME)):
        known = known.only(*WORKSPACE)
    return chosen.only(*LINK).over(known.only(*LINK, INDEXED))
