"""A provider lives in its own folder, and adding one touches nothing else."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from ctxup.providers.loaded import BUILT_IN
from ctxup.providers.registry import PROVIDERS
from support.configs import entry_of
from support.sandbox import CTXUP, write

CHECKOUT = Path(__file__).parents[1]
SOURCE = CHECKOUT / "src" / "ctxup"


@pytest.mark.parametrize("vendor", [name for name in PROVIDERS if name != BUILT_IN.id])
def test_a_vendor_is_named_in_at_most_five_files_outside_its_folder(vendor):
    outside = (path for path in SOURCE.rglob("*.py") if not path.is_relative_to(SOURCE / "providers" / vendor))
    naming = [path.name for path in outside if vendor in path.read_text(encoding="utf-8").lower()]
    assert "provider_list.py" in naming
    assert len(naming) <= 5, naming


def script(path, text):
    write(path, text).chmod(0o755)
    return path


@pytest.fixture
def with_acme(sandbox):
    """A copy of ctxup with the provider from docs/architecture.md added in the way that it describes."""
    package = sandbox.root / "copy" / "ctxup"
    shutil.copytree(SOURCE, package)
    shutil.copytree(CHECKOUT / "templates", package / "templates")
    section = (CHECKOUT / "docs" / "architecture.md").read_text(encoding="utf-8").partition("## Adding a provider")[2]
    write(package / "providers" / "acme.py", re.search(r"(?s)```python\n(.*?)```", section)[1])
    for level in ("minimal", "standard", "enhanced"):
        write(package / "templates" / "acme" / f"{level}.md.j2", "Keep notes on the {{ shelf }} shelf.\n")
    listing = package / "base" / "provider_list.py"
    write(
        listing,
        re.sub(r"(?s)(LISTED_PROVIDERS = \(.*?\n)\)", r'\1ListedProvider("acme"),)', listing.read_text(), count=1),
    )

    start = f"import sys\nsys.path.insert(0, {str(package.parent)!r})\nfrom ctxup.__main__ import main"
    sandbox.program = script(sandbox.bin / "ctxup", f"#!{sys.executable}\n{start}\nsys.exit(main())\n")
    script(sandbox.bin / "acme-mcp", f'#!/bin/sh\nexec "{CTXUP}" serve\n')
    return sandbox


@pytest.mark.skipif(sys.platform == "win32", reason="It starts scripts by their first line.")
@pytest.mark.slow
def test_a_fourth_provider_works_from_one_module_its_templates_and_one_line(with_acme):
    sandbox = with_acme

    sandbox.spawn("setup", "--provider", "acme", "--shelf", "home", "--editors", "claude")
    assert entry_of(sandbox, "claude", "acme")["env"] == {"ACME_SHELF": "home"}
    rules = [path for path in (sandbox.home / ".claude").rglob("*.md") if "on the home shelf" in path.read_text()]
    assert len(rules) == 1
    hooks = json.loads((sandbox.home / ".claude" / "settings.json").read_text())["hooks"]
    command = hooks["SessionStart"][0]["hooks"][0]["command"]
    reply = sandbox.spawn("-c", command, program=("/bin/sh",), stdin='{"source": "startup"}').out
    assert "Call `mcp__acme__recall` first." in reply

    (row,) = sandbox.spawn("status", "--check", "--json").json["editors"]
    assert (row["server"], row["entry"], row["rules"], row["hooks"]) == ("acme", "current", "current", "current")
    working = [each["detail"] for each in sandbox.spawn("doctor", "--json").json["working"]]
    assert "hooks ran" in working and any("connected" in detail for detail in working)

    sandbox.spawn("uninstall")
    assert {path.name for path in sandbox.home.iterdir()} <= {".local", ".cache"}
