"""Two machines can share their editors' user-level files through git."""

import json

import pytest

from support.dotfiles import two_machines


@pytest.mark.parametrize("state_variable", [False, True])
@pytest.mark.slow
def test_a_second_machine_changes_nothing_and_doctor_agrees(sandbox, state_variable):
    first, second = two_machines(sandbox, "claude,cursor,gemini", state_variable=state_variable)

    assert second.git("status", "--porcelain", cwd=second.home) == ""
    assert str(first.home) not in first.git("show", "HEAD", cwd=first.home)
    report = second.spawn("doctor", "--json", cwd=second.home).json
    details = json.dumps(report["working"])
    assert "connected" in details and "hooks ran" in details
