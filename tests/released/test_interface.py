"""The commands, flags, JSON fields and MCP tools of each release are still there. More may be added."""

import pytest

from support.interface import command_flags, json_fields, memory_tools
from support.releases import recorded

# CHANGELOG.md gives the upgrade step for each of these.
REMOVED = {"ctxup init": {"--repeat-rules", "--no-repeat-rules", "--handle", "--note"}}


def test_every_command_takes_its_flags(sandbox, version):
    today = command_flags(lambda: sandbox.run("--help"))
    for command, flags in recorded(version, "flags").items():
        for flag, old in flags.items():
            where = f"{command} {flag}"
            if flag in REMOVED.get(command, ()):
                assert flag not in today[command], where
                continue
            assert flag in today.get(command, {}), where
            new = today[command][flag]
            assert new["takes_value"] == old["takes_value"], where
            assert new["repeats"] or not old["repeats"], where
            assert accepts_as_much(old["choices"], new["choices"]), where
        assert required(today[command]) <= required(flags), command


def test_every_tool_takes_its_parameters(sandbox, version):
    today = memory_tools(sandbox)
    for tool, parameters in recorded(version, "tools").items():
        for name, old in parameters.items():
            where = f"{tool} {name}"
            assert name in today.get(tool, {}), where
            new = today[tool][name]
            assert new["type"] == old["type"], where
            assert accepts_as_much(old.get("enum"), new.get("enum")), where
        assert required(today[tool]) <= required(parameters), tool


@pytest.mark.slow
def test_every_command_gives_its_exit_code_and_json_fields(home):
    for old in recorded(home.version, "json"):
        key = home.recording["keys"]["contextstream"]
        answer = home.sandbox.run(*old["command"].split(), stdin=key, code=old["code"]).json
        assert set(old["fields"]) - json_fields(answer) == set(), old["command"]
        assert answer["schema_version"] == 1


def accepts_as_much(old_choices, new_choices):
    """No choices means any value."""
    return not new_choices or (bool(old_choices) and set(old_choices) <= set(new_choices))


def required(parameters):
    return {name for name, parameter in parameters.items() if parameter["required"]}
