"""The calls with which each real editor's model runs a command, reads or edits a file, and starts a subagent."""

import re
from collections.abc import Callable
from typing import NamedTuple

from support.fake_model import Call


class Tools(NamedTuple):
    run: Callable
    read: Callable
    edit: Callable
    """Replaces "old" with "new" in a file that has been read."""
    approval: tuple = ()
    """Flags that stand for the user's yes to these calls, since nobody is there to ask."""
    delegate: Callable | None = None
    """The calls that give a subagent a task and wait for it."""
    finish: tuple = ()
    """The calls with which a subagent must end."""


def _replace(tool, path_key="file_path", old="old_string", new="new_string", **more):
    return lambda path: Call(tool, {path_key: path, old: "old", new: "new", **more})


def _task(tool, **arguments):
    return lambda task: [Call(tool, {"description": "Help", "prompt": task, **arguments})]


def _codex_run(line):
    return Call("exec_command", {"cmd": line})


def _codex_delegate(task):
    def wait(turn):
        return Call("wait_agent", {"targets": re.findall(r'"agent_id": ?"([^"]+)"', turn.text)}, "multi_agent_v1")

    return [Call("spawn_agent", {"message": task}, "multi_agent_v1"), wait]


_OPENCODE = Tools(
    lambda line: Call("bash", {"command": line, "description": "Run it"}),
    lambda path: Call("read", {"filePath": path}),
    _replace("edit", "filePath", "oldString", "newString"),
    delegate=_task("task", subagent_type="general"),
)
TOOLS = {
    "claude": Tools(
        lambda line: Call("Bash", {"command": line}),
        lambda path: Call("Read", {"file_path": path}),
        _replace("Edit"),
        ("--allowedTools=Bash,Edit,Agent",),
        _task("Agent", subagent_type="general-purpose", run_in_background=False),
    ),
    "codex": Tools(
        _codex_run,
        lambda path: _codex_run(f"cat {path}"),
        lambda path: _codex_run(
            f"apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: {path}\n@@\n-old\n+new\n*** End Patch\nEOF"
        ),
        ("--sandbox=danger-full-access",),
        _codex_delegate,
    ),
    "gemini": Tools(
        lambda line: Call("run_shell_command", {"command": line}),
        lambda path: Call("read_file", {"file_path": path}),
        _replace("replace", instruction="Renew it"),
        ("--yolo",),
        lambda task: [Call("invoke_agent", {"agent_name": "generalist", "prompt": task})],
        (Call("complete_task", {"result": {"response": "Done"}}),),
    ),
    "opencode": _OPENCODE,
    "kilo": _OPENCODE._replace(approval=("--auto",)),
    "copilot-cli": Tools(
        lambda line: Call("bash", {"command": line, "description": "Run it"}),
        lambda path: Call("view", {"path": path}),
        _replace("edit", "path", "old_str", "new_str"),
        ("--allow-all-tools",),
        _task("task", name="helper", agent_type="general-purpose"),
    ),
    "qwen": Tools(
        lambda line: Call("run_shell_command", {"command": line}),
        lambda path: Call("read_file", {"file_path": path}),
        _replace("edit"),
        ("--yolo",),
        _task("agent", subagent_type="general-purpose", run_in_background=False),
    ),
    # Its subagents need its daemon, which `droid exec` does not reach.
    "droid": Tools(
        lambda line: Call("Execute", {"command": line, "summary": "Run", "riskLevel": "low", "riskLevelReason": "No"}),
        lambda path: Call("Read", {"file_path": path}),
        _replace("Edit", old="old_str", new="new_str"),
        ("--auto", "high"),
    ),
    "pi": Tools(
        lambda line: Call("bash", {"command": line}),
        lambda path: Call("read", {"path": path}),
        lambda path: Call("edit", {"path": path, "edits": [{"oldText": "old", "newText": "new"}]}),
    ),
    "grok": Tools(
        lambda line: Call("run_terminal_command", {"command": line, "description": "Run it"}),
        lambda path: Call("read_file", {"target_file": path}),
        _replace("search_replace"),
        ("--always-approve",),
        _task("spawn_subagent", background=False),
    ),
    "cline": Tools(
        lambda line: Call("run_commands", {"commands": [line]}),
        lambda path: Call("read_files", {"files": [{"path": path}]}),
        _replace("editor", "path", "old_text", "new_text"),
        ("--auto-approve", "true"),
    ),
}
