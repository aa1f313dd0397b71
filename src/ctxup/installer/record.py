"""The install record, which lies beside the program and says how it was installed."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from ctxup.base.errors import CtxupError
from ctxup.secrets.recognition import without_passwords

FILE_NAME = "ctxup-install.json"
SCHEMA_VERSION = 1
_SCRIPTS = ("install.sh", "install.ps1")
_KINDS = ("release", "checkout", "git", "wheel")
_REINSTALL = "Run the install script again."


class InstallRecord(NamedTuple):
    installer: str
    """install.sh or install.ps1."""
    kind: str
    """release, checkout, git or wheel."""
    source: str
    revision: str
    """The git commit, if the source has one."""
    install_dir: str
    bin_dir: str
    extras: tuple[str, ...] = ()
    """The optional dependency groups that were installed. The file has this field only if there are any."""

    @property
    def shown_source(self) -> str:
        return without_passwords(self.source)


def write_record(folder: Path, record: InstallRecord) -> None:
    """Writes the record so that only the user can read it, because a git URL may hold a token."""
    fields = {"schema_version": SCHEMA_VERSION, **record._asdict()}
    if not record.extras:
        del fields["extras"]
    with open(os.open(folder / FILE_NAME, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(json.dumps(fields, indent=2).encode() + b"\n")


def read_record(folder: Path) -> InstallRecord | None:
    """Reads the record of a Python environment. Returns None if our installer did not make that environment."""
    path = folder / FILE_NAME
    damaged = CtxupError(f"{path} is damaged.", _REINSTALL, code="corrupt_state")
    try:
        fields = json.loads(path.read_bytes())
        if fields["schema_version"] > SCHEMA_VERSION:
            raise CtxupError(f"{path} was written by a newer installer.", _REINSTALL, code="newer_state")
        texts = [fields[name] for name in InstallRecord._fields if name != "extras"]
        extras = fields.get("extras", [])
    except FileNotFoundError:
        return None
    except PermissionError:
        raise CtxupError(f"Another user installed {folder}.", "Run this as that user.", code="not_updatable") from None
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        raise damaged from None
    if not (isinstance(extras, list) and all(isinstance(value, str) for value in texts + extras)):
        raise damaged
    record = InstallRecord._make([*texts, tuple(extras)])
    if record.installer not in _SCRIPTS or record.kind not in _KINDS or not all(map(str.isidentifier, extras)):
        raise damaged
    return record
