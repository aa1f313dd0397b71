"""The findings that the user does not want to see again. The file holds only their keys, one on each line."""

from ctxup.base.disk import make_private_folder
from ctxup.base.errors import CtxupError
from ctxup.base.host import Host

FILE = "memory-review-dismissed-v1.txt"


def dismissed_keys(host: Host) -> set[str]:
    try:
        return set((host.state_dir / FILE).read_text(encoding="ascii", errors="replace").split())
    except OSError:
        return set()


def dismiss(host: Host, key: str) -> None:
    try:
        make_private_folder(host.state_dir)
        with (host.state_dir / FILE).open("a", encoding="ascii") as file:
            file.write(f"\n{key}")
    except OSError as error:
        cause = f"Cannot write in {host.state_dir}: {error.strerror}."
        raise CtxupError(cause, "The finding will be shown again.", code="unwritable") from error
