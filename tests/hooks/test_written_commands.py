"""Every command that ctxup writes, run by the shell that its editor uses."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, strategies

from ctxup.base.provider_list import LISTED_PROVIDERS
from ctxup.editors.hook_commands import command_line, shell_argv, words_of
from ctxup.editors.hook_plugins import PluginHookFormat
from ctxup.editors.registry import EDITORS
from ctxup.hooks.process import MAX_PAYLOAD_BYTES
from support.sandbox import write

HOOKED = [editor.id for editor in EDITORS.values() if editor.has_hooks]
BOM = b"\xef\xbb\xbf"


def everything(hooks, service, editors):
    """Installs all providers' hooks from an awkward path; returns each with its protocol and event."""
    hooks.move()
    hooks.remember()
    hooks.sign_in(service, "--hooks", "enforce", editors=editors)
    hooks.install("local", editors)
    hooks.install("notarium", editors)
    found = {
        hook.argv: (hook, EDITORS[editor].hooks.protocol, re.search(r" hook ([a-z-]+) ", hook.command)[1])
        for editor in editors
        for provider in (listed.id for listed in LISTED_PROVIDERS)
        for hook in hooks.installed(editor, provider)
    }
    assert len(found) >= len(editors) / 2
    return list(found.values())


def assert_lets_through(result):
    code, out, _ = result
    assert code == 0
    assert not re.search(r'"(allow|deny|block|approve|ask)"|"cancel": ?true|"continue": ?false', out)


@pytest.mark.parametrize("editor", HOOKED)
@pytest.mark.slow
def test_no_input_makes_a_hook_block_or_allow(hooks, service, editor):
    for number, (hook, protocol, event) in enumerate(everything(hooks, service, [editor])):
        assert hook.as_written
        assert hook.program == str(hooks.program)

        def sent(protocol=protocol, event=event, **details):
            return json.dumps(hooks.payload(protocol.id, event, **details)).encode()

        good = hooks.run(hook.argv, sent())
        assert_lets_through(good)
        assert good[1] != protocol.neutral or event in ("tool", "after-tool")
        # Odd input is read alike everywhere: try it on every hook of one editor, and one hook of every other.
        if number and editor != HOOKED[0]:
            continue
        assert hooks.run(hook.argv, BOM * 2 + sent()) == good
        assert_lets_through(hooks.run(hook.argv, hook.sample_payload))
        filler = "word " * ((MAX_PAYLOAD_BYTES - 1000) // 5)
        assert_lets_through(hooks.run(hook.argv, sent(prompt=filler, call=("Bash", {"command": filler}))))
        for odd in (b"", sent()[:-9], b"\xff\x00\xfe garbled", b"[" * 100_000):
            assert hooks.run(hook.argv, odd) == (0, protocol.neutral, "")


@pytest.mark.slow
def test_a_hanging_service_blocks_nothing(hooks, service):
    written = everything(hooks, service, HOOKED)
    hooks.mark_indexed()
    service.fail("*", "silence")
    with ThreadPoolExecutor(4) as pool:
        runs = [
            pool.submit(hooks.run, hook.argv, hooks.payload(protocol.id, event)) for hook, protocol, event in written
        ]
    for run in runs:
        assert_lets_through(run.result())
    assert service.requests_to("/context/hook")


@pytest.mark.parametrize("broken", [None, "#!/bin/sh\nexit 2\n", "#!/no/such/python\n"], ids=["deleted", "2", "venv"])
@pytest.mark.slow
def test_without_a_working_ctxup_every_hook_is_neutral(hooks, service, broken):
    # A plugin does this in JavaScript, which tests/real_clients/test_lessons.py runs.
    through_a_shell = [each for each in HOOKED if not isinstance(EDITORS[each].hooks, PluginHookFormat)]
    written = everything(hooks, service, through_a_shell)
    hooks.program.unlink() if broken is None else write(hooks.program, broken)
    for hook, protocol, event in written:
        assert hooks.run(hook.argv, hooks.payload(protocol.id, event))[:2] == (0, protocol.neutral)


@pytest.mark.parametrize("editor", ["codex", "cursor", "gemini", "qwen", "copilot-cli", "windsurf", "cline"])
def test_the_powershell_forms_run_and_survive_ctxup(hooks, service, powershell, editor):
    hooks.sandbox.system = "windows"
    hooks.move("my $HOME's `bin` & é’ 😀")
    hooks.sign_in(service, "--hooks", "enforce", editors=[editor])
    hooks.mark_indexed()
    style = EDITORS[editor].hooks
    written = {style.protocol.events[hook.event]: hook for hook in reversed(hooks.installed(editor, "contextstream"))}
    assert all(hook.argv[0] == "powershell" and hook.command.isascii() and hook.as_written for hook in written.values())

    code, out, err = hooks.run(written["tool"].argv, hooks.payload(style.protocol_id, "tool"))
    assert "search" in (err if code == 2 else out)
    assert code == (2 if editor == "windsurf" else 0)
    assert hooks.run(written["tool"].argv, BOM + b"{garbled")[:2] == (0, style.protocol.neutral)
    hooks.program.unlink()
    for event, hook in written.items():
        assert hooks.run(hook.argv, hooks.payload(style.protocol_id, event))[:2] == (0, style.protocol.neutral)


def test_a_project_command_serves_powershell_7_too(hooks, powershell):
    hooks.remember()
    hooks.install("local", ["claude"], "--scope", "project")
    argv = shell_argv("powershell", hooks.installed("claude", project=hooks.sandbox.project)[0].command)
    assert hooks.run(argv, hooks.payload("claude", "start"))[:2] == (0, "{}")
    (hooks.sandbox.bin / "ctxup").symlink_to(hooks.program)
    assert hooks.lesson in hooks.run(argv, hooks.payload("claude", "start"))[1]


@given(
    strategies.sampled_from(["sh", "powershell"]),
    strategies.lists(strategies.text("a'\"$ \\`’é😀;()+\n", min_size=1), min_size=1),
    strategies.sampled_from([EDITORS[editor].hooks.protocol for editor in HOOKED]),
)
def test_any_path_reads_back_and_shows_no_variable(shell, words, protocol):
    line = command_line(shell, words, protocol)
    assert words_of(shell, line, protocol) == tuple(words)
    assert not re.search(r"\$(?!LASTEXITCODE)[\w{]", line)
