import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.keyrings import gnome_keyring


def workers_of(sandbox):
    """Returns the keyring workers that are running with this test's home."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            is_worker = b"keyring_worker.py" in (process / "cmdline").read_bytes()
            if is_worker and f"HOME={sandbox.home}\0".encode() in (process / "environ").read_bytes():
                found.append(process.name)
        except OSError:
            continue
    return found


@pytest.mark.slow
def test_a_hook_leaves_no_process_behind_while_the_keyring_hangs(sandbox, hooks, service):
    with gnome_keyring(sandbox) as keyring:
        sandbox.env |= keyring.env
        hooks.sign_in(service)
        assert keyring.secrets() == [service.key]
        with keyring.frozen(), ThreadPoolExecutor() as pool:
            hook = pool.submit(hooks.call, "prompt", "contextstream")
            seen = []
            while not hook.done():
                seen += workers_of(sandbox)
                time.sleep(0.1)
            assert hook.result() and seen
            deadline = time.monotonic() + 20
            while workers_of(sandbox) and time.monotonic() < deadline:
                time.sleep(0.05)
            assert workers_of(sandbox) == []
