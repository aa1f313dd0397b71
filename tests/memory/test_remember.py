"""Saving a lesson with triggers, by `remember` and `capture_lesson`, and seeing its moments with `memory recall`."""

import pytest

from ctxup.memory.model.topic import Topic


def triggers(tools):
    (file,) = tools.folder.glob("lesson-*.md")
    topic = Topic("", file.read_text(encoding="utf-8"))
    return list(topic.commands), list(topic.paths)


def test_remember_says_what_will_happen_and_recall_shows_it(sandbox, tools):
    sandbox.repository()
    assert "It pauses `terraform destroy` once" in sandbox.run("remember", "Never run terraform destroy").out
    assert "- Never run terraform destroy" in sandbox.run("memory", "recall", "--start").out
    shown = sandbox.run("memory", "recall", "--command", "cd infra && terraform destroy", "--json").json
    assert shown["paused"] and [each["why"] for each in shown["results"]] == ["terraform destroy"]
    assert "not be paused" in sandbox.run("memory", "recall", "--command", "terraform plan").out
    assert not list(tools.cache.glob("usage-v1/*"))


def test_remember_takes_triggers_that_survive_the_file(sandbox, tools):
    flags = ("--command", "uv sync !--frozen", "--command", "psql -c 'drop, it'", "--path", "*.{lock,toml}")
    saved = sandbox.run("remember", "Keep the lock", *flags, "--severity", "High", "--json").json["topic"]
    assert triggers(tools) == (saved["commands"], saved["paths"]) == ([flags[1], flags[3]], [flags[5]])
    assert saved["severity"] == "high" and not saved["derived"]
    assert "has `*.{lock,toml}`" in sandbox.run("memory", "recall", "--path", "uv.lock").out


@pytest.mark.parametrize("flags", [("--dry-run",), ("--command", "a | b"), ("--path", "../x"), ("--severity", "big")])
def test_a_dry_run_or_a_refusal_writes_nothing(sandbox, tools, flags):
    sandbox.run("remember", "Never run `make nuke`", *flags, code={"--dry-run": 0, "--severity": 2}.get(flags[0], 1))
    assert not tools.folder.exists()


def test_remember_says_when_no_hook_would_deliver_the_rule(sandbox):
    assert "ctxup setup" in sandbox.run("remember", "Be brief").out
    sandbox.run("setup", "--provider", "local", "--editors", "claude", "--yes", "--no-verify")
    assert "ctxup setup" not in sandbox.run("remember", "Be brief").out


def test_a_rule_without_quotes_is_refused_rather_than_robbed_of_its_options(sandbox, tools):
    sandbox.run("remember", "Never", "run", "docker", "compose", "down", "-v", code=2)
    assert not tools.folder.exists()


def test_a_critical_lesson_is_said_to_stop_its_command_every_time_under_enforce(sandbox, tools):
    assert "every time" in sandbox.run("remember", "Never run `make nuke`", "--severity", "critical").out
    assert "every time" in tools("capture_lesson", title="A", prevention="Never run `make a`.", severity="critical")
    assert "every time" not in tools("capture_lesson", title="B", prevention="Never run `make b`.")


def test_recall_takes_one_moment(sandbox):
    for arguments in ((), ("--start", "words"), ("--command", "ls", "--path", "a")):
        assert "Give one of" in sandbox.run("memory", "recall", *arguments, code=2).err


def test_derived_commands_follow_the_wording_and_chosen_ones_stay(tools):
    def capture(prevention, **more):
        return tools("capture_lesson", title="Installing", prevention=prevention, **more)

    assert "pauses `npm` once" in capture("Never use `npm`.", paths=["package.json"])
    assert "read from its wording" in capture("Never use `yarn`.")
    assert triggers(tools) == (["yarn"], ["package.json"])
    capture("Never use `yarn`.", commands=["`yarn add`"])
    capture("Never use `bun`.")
    assert triggers(tools) == (["yarn add"], ["package.json"])
    capture("Never use `bun`.", commands=[], paths=[])
    capture("Never use `bun`, really.")
    assert triggers(tools) == ([], [])


def test_a_model_may_send_one_text_and_absolute_paths(sandbox, tools):
    paths = f"{sandbox.project}/src/**/*.{{ts,tsx}}, docs/*.md"
    tools("capture_lesson", title="A", prevention="B", commands="make nuke", paths=paths)
    assert triggers(tools) == (["make nuke"], ["src/**/*.{ts,tsx}", "docs/*.md"])
    assert "regular expression" in tools.refused("capture_lesson", title="A", prevention="B", commands=["git push.*"])
