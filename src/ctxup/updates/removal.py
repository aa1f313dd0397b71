"""`uninstall --self`: runs the installer's own `--uninstall`, which every install carries with it."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from ctxup.base.errors import CtxupError
from ctxup.installer.main import main
from ctxup.installer.record import InstallRecord, read_record


def own_record() -> InstallRecord:
    record = read_record(Path(sys.prefix))
    if record is None:
        raise CtxupError(
            f"This ctxup, in {sys.prefix}, was not installed by install.sh or install.ps1.",
            "Run `ctxup uninstall --all-projects --dependents`, then remove it the way you installed it.",
            code="not_removable",
        )
    return record


def remove_program(record: InstallRecord, flags: Sequence[str]) -> int:
    """Returns the exit code. Afterwards our own files are gone, so nothing more can be imported."""
    os.environ |= {"CTXUP_INSTALL_DIR": record.install_dir, "CTXUP_BIN_DIR": record.bin_dir}
    return main([f"--script={record.installer}", f"--work={os.devnull}", "--", "--uninstall", *flags])
