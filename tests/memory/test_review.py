"""`memory review`: each kind of finding, and what accepting it does."""

import os
import time

import pytest

from ctxup.memory.model.topic import Topic
from ctxup.memory.review.markdown_rules import bans_in
from ctxup.memory.store import usage
from support.memory_hooks import reply_to, said
from support.sandbox import write
from support.transcripts import Claude

RULES = """\
# Working here

Install with `pnpm install`. **Never** use `npm`: it writes a second
[lock file](docs/locks.md).

## Git

- Always branch first.
  - Do not run `git stash`; the checkout is shared.
- Never run any of these:
  - `git clean -fdx` (deletes `.env`)
  - `make nuke`
- Run `make test` before you push.

## Forbidden commands

1. `terraform destroy`
2. `helm uninstall` - ask the platform team

## Database

Never run:

```sh
prisma migrate reset  # wipes the seed data
```

Then:

```sh
# Never run `make fenced`
make migrate
```

| Don't | Do |
|---|---|
| `pip install` | `uv add` |

## Do's and don'ts

- `make lint`

## Never commit secrets

- Run `gitleaks detect`
<!-- Never run `make commented` -->
> Nunca rode `supabase db push`.
"""


def test_bans_are_found_however_a_rule_file_lays_them_out():
    assert [(ban.line, *ban.commands) for ban in bans_in(RULES)] == [
        (3, "npm"),
        (9, "git stash"),
        (11, "git clean -fdx"),
        (12, "make nuke"),
        (17, "terraform destroy"),
        (18, "helm uninstall"),
        (25, "prisma migrate reset"),
        (37, "pip install"),
        (47, "supabase db push"),
    ]
    first, _, listed, *_ = bans_in(RULES)
    assert first.text == "Install with `pnpm install`. Never use `npm`: it writes a second lock file."
    assert listed.text == "Never run any of these: `git clean -fdx` (deletes `.env`)"


@pytest.mark.parametrize(
    "text",
    [
        "A run with nothing to do takes no lock.",
        "Feeds use a discriminant field, not a union.",
        "`id` must not be the id of another model.",
        "There is no outbox, and no `processed_event` table.",
        "Use `my-server` rather than `my_server`.",
        "Other services must not use the singleton shape.",
        'It says "too many requests" rather than a bare "no feed found".',
        "It is a patch, not a git dependency.",
    ],
)
def test_a_description_of_the_code_is_no_ban(text):
    assert list(bans_in(text)) == []


def test_of_a_long_paragraph_only_the_ban_and_its_reason_are_kept():
    (ban,) = bans_in("The build has many steps. " * 20 + "Never run `make -j`. It runs out of memory. And so on.")
    assert ban.text == "Never run `make -j`. It runs out of memory."


@pytest.fixture
def review(sandbox):
    sandbox.repository()
    return lambda *flags, **options: sandbox.run("memory", "review", "--json", *flags, **options).json["findings"]


def summary(findings, *keys):
    return [tuple(each[key] for key in keys) for each in findings]


def is_paused(folder, line, editor="claude"):
    return "permissionDecision" in reply_to(
        "tool", folder, editor=editor, tool_name="Bash", tool_input={"command": line}
    )


def lesson(title, prevention, fields=""):
    return f"---\ntype: lesson\n{fields}---\n# {title}\n\n## Prevention\n\n{prevention}\n"


def test_an_accepted_rule_pauses_its_command_and_undo_takes_it_back(sandbox, tools, review):
    write(sandbox.project / "AGENTS.md", "\ufeff# Rules\r\n\r\n- Never run `make nuke`.\r\n".encode())
    before = sandbox.snapshot()
    assert summary(review(), "kind", "topics", "text", "source") == [
        ("rule", [], "Never run `make nuke`.", "AGENTS.md:3")
    ]
    assert "Would save" in sandbox.run("memory", "review", "--accept", "rule", "--dry-run").out
    assert sandbox.snapshot() == before

    assert summary(review("--accept", "rule"), "accepted", "topics") == [(True, ["lesson-never-run-make-nuke"])]
    assert is_paused(sandbox.project, "make nuke", "codex") and review() == []
    assert "make nuke" in said("prompt", sandbox.project, "hello", editor="gemini")
    assert said("start", sandbox.project, editor="codex") == ""
    sandbox.run("undo", "--yes")
    assert not tools.folder.exists() and len(review()) == 1


def test_setup_says_how_many_rules_could_pause_and_saves_none(sandbox, tools, review):
    write(sandbox.project / "AGENTS.md", RULES)
    setup = ("setup", "--provider", "local", "--editors", "claude", "--scope", "global", "--yes", "--no-verify")
    assert "Found 9 rules against a command in AGENTS.md" in sandbox.run(*setup).out
    assert not tools.folder.exists()
    review("--accept", "rule")
    assert "against a command" not in sandbox.run(*setup).out


def test_a_rule_in_two_files_is_one_lesson_that_neither_editor_hears_again(sandbox, review):
    write(sandbox.project / "AGENTS.md", "Never run `make nuke`.")
    write(sandbox.project / "CLAUDE.md", "Do not use `make nuke`, ever.")
    assert len(review("--accept", "rule")) == 1
    assert said("start", sandbox.project, editor="claude") == said("start", sandbox.project, editor="codex") == ""
    assert "make nuke" in said("prompt", sandbox.project, "hello", editor="gemini")


def test_each_rule_goes_to_the_store_that_matches_its_file(sandbox, review):
    write(sandbox.project / "CLAUDE.md", "See @docs/git.md and @~/private.md, but not `@docs/code.md`.")
    write(sandbox.project / "docs/git.md", "Never run `git stash`. @../CLAUDE.md")
    write(sandbox.project / "docs/code.md", "Never run `make code`.")
    write(sandbox.home / "private.md", "Never run `make private`.")
    write(sandbox.project / ".cursor/rules/db.mdc", "---\ndescription: Never run `make meta`\n---\nNever run `dropdb`.")
    write(sandbox.project / "web/AGENTS.md", "Never run `jest`.\n\nNever run `git stash`.")
    write(sandbox.project / "tests/fixtures/AGENTS.md", "Never run `make sample`.")
    write(sandbox.home / ".claude/CLAUDE.md", "@mine.md")
    write(sandbox.home / ".claude/mine.md", "Never use `sudo`.")
    assert sorted(summary(review("--accept", "rule"), "source", "scope")) == [
        (".cursor/rules/db.mdc:4", "project"),
        ("docs/git.md:1", "project"),
        ("web/AGENTS.md:1", "project"),
        ("~/.claude/mine.md:1", "personal"),
    ]
    assert is_paused(sandbox.project, "cd web && jest") and not is_paused(sandbox.project, "jest")
    assert is_paused(sandbox.home, "sudo ls") and review() == []
    opening = said("start", sandbox.project)
    assert "dropdb" in opening and "sudo" not in opening and "stash" not in opening


@pytest.mark.skipif(os.name == "nt", reason="needs links")
def test_a_link_counts_once_and_may_not_leave_the_repository(sandbox, review):
    (sandbox.project / "CLAUDE.md").symlink_to(write(sandbox.project / "AGENTS.md", "Never run `make nuke`."))
    (sandbox.project / "GEMINI.md").symlink_to(write(sandbox.home / "diary.md", "Never run `make private`."))
    assert summary(review("--accept", "rule"), "source") == [("AGENTS.md:1",)]
    assert said("start", sandbox.project) == ""


def test_what_is_ours_private_or_secret_is_no_finding(sandbox, review):
    ours = "<!-- OPENCONTEXT:START -->\nNever run `make ours`.\n<!-- OPENCONTEXT:END -->\n"
    token = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3fG5"
    write(sandbox.project / "AGENTS.md", f"{ours}\nNever run `gh auth` with {token}.\n\nNever run `make nuke`.")
    write(sandbox.project / "CLAUDE.md", "Never run `make private`.")
    write(sandbox.project / ".gitignore", "CLAUDE.md")
    result = sandbox.run("memory", "review")
    assert "git ignores" in result.err and "make private" not in result.text
    assert summary(review(), "source") == [("AGENTS.md:7",)]


def test_a_rule_that_is_paused_or_was_removed_is_not_proposed(sandbox, tools, review):
    write(sandbox.project / "AGENTS.md", "- Never run `npm publish`\n- Never run `make nuke`")
    sandbox.run("remember", "Use pnpm, not npm")
    ((name,),) = [each["topics"] for each in review("--accept", "rule")]
    sandbox.run("memory", "remove", name, "--yes")
    assert review() == [] and summary(review("--all"), "commands") == [(["make nuke"],)]


def test_a_lesson_is_stale_once_its_rule_has_left_the_file(sandbox, review):
    rules = write(sandbox.project / "AGENTS.md", "Never run `make nuke`.")
    review("--accept", "rule")
    write(rules, "`make nuke` is forbidden.")
    assert review() == []
    write(rules, "Anything goes.")
    assert summary(review("--accept", "stale"), "kind") == [("stale",)]
    assert not is_paused(sandbox.project, "make nuke")


def test_a_topic_that_cites_a_deleted_file_is_stale(sandbox, tools, review):
    script = write(sandbox.project / "scripts/deploy.sh", "true")
    tools.by_hand("deploying", "# Deploy with scripts/deploy.sh")
    sandbox.repository()
    script.unlink()
    sandbox.repository()
    (finding,) = review("--accept", "stale")
    assert finding["topics"] == ["deploying"] and "scripts/deploy.sh" in finding["text"]
    assert "status: deprecated" in (tools.folder / "deploying.md").read_text() and review() == []


def test_an_older_lesson_gets_its_trigger_and_nothing_else_changes(sandbox, tools, review):
    text = lesson("Keep the cache", "Never run `docker system prune`.", "owner: me\n").replace("\n", "\r\n")
    path = tools.by_hand("old", text.encode())
    tools.by_hand("chosen", lesson("No trigger wanted", "Never run `make nuke`.", "commands: []\n"))
    assert summary(review("--accept", "untriggered"), "topics", "commands") == [(["old"], ["docker system prune"])]
    assert path.read_bytes().decode().replace("commands:\r\n  - 'docker system prune'\r\n", "") == text


def test_lessons_that_say_the_same_are_merged_without_loss(sandbox, tools, review):
    tools.by_hand("a", lesson("Store money in cents", "Amounts are stored as integer cents, never as floats."))
    tools.by_hand("b", lesson("Money is integer cents", "Store amounts in cents.", "severity: high\npaths: [pay/**]\n"))
    tools.by_hand("c", lesson("Cents for money", "Store amounts as cents and round late."))
    tools.by_hand(
        "apply", lesson("Terraform in CI", "Never run terraform apply here.", "commands: [terraform apply]\n")
    )
    tools.by_hand(
        "destroy", lesson("Terraform in CI", "Never run terraform destroy.", "commands: [terraform destroy]\n")
    )
    tools.by_hand("other", "# Invoices\nThey show money in euros.")
    (finding,) = review("--accept", "duplicate")
    assert finding["topics"] == ["a", "c", "b"]
    kept = Topic("", (tools.folder / "a.md").read_text())
    assert (kept.severity, kept.paths) == ("high", ("pay/**",))
    assert kept.prevention.endswith("never as floats.\n\nStore amounts as cents and round late.")
    assert review() == [] and sandbox.run("memory", "check").code == 0


def test_merged_topics_keep_the_word_in_which_they_differ(tools, review):
    tools.by_hand("a", "# Staging database\n\nThe staging postgres cluster listens behind pgbouncer on port 6432.\n")
    tools.by_hand("b", "# Staging database\n\nThe staging postgres cluster listens behind pgbouncer, port 5432.\n")
    review("--accept", "duplicate")
    assert all(port in (tools.folder / "a.md").read_text() for port in ("6432", "5432"))


def test_a_merge_hides_no_contradiction(tools, review):
    tools.by_hand("a", "# Indenting\n\nNever indent makefiles with tabs.\n")
    tools.by_hand("b", "# Indenting\n\nIndent makefiles with tabs.\n")
    review("--accept", "duplicate")
    assert (
        (tools.folder / "a.md")
        .read_text()
        .endswith("Never indent makefiles with tabs.\n\nIndent makefiles with tabs.\n")
    )


def test_a_topic_is_unused_only_after_months_of_conversations(sandbox, tools, review, monkeypatch):
    now, day = time.time(), 24 * 3600
    for name, text in {
        "idle": "# Fax machines",
        "used": "# Kafka partitions",
        "rule": lesson("Be brief", "Yes."),
    }.items():
        os.utime(tools.by_hand(name, text), (now - 200 * day,) * 2)

    def converse(days_ago):
        with monkeypatch.context() as patch:
            patch.setattr(usage, "time", type("Clock", (), {**vars(time), "time": lambda: now - days_ago * day}))
            said("start", sandbox.project)

    for days_ago in range(100, 80, -1):
        converse(days_ago)
    assert review() == []
    converse(1)
    said("prompt", sandbox.project, "more kafka partitions")
    assert summary(review(), "kind", "topics") == [("unused", ["idle"])]


@pytest.fixture
def past(sandbox, review):
    sandbox.run("configure", "--yes", "--conversations", "on")
    write(sandbox.project / "AGENTS.md", "Never run `git stash`.")
    sandbox.run("remember", "Amounts are always stored in cents")
    one = Claude(sandbox).user("Fix the cart. Please never edit the seed files by hand.").run("git stash -u").run("ls")
    one.user("No, don't commit yet.").user("It never worked. Why does it always fail?").user("never use git stash")
    one.user("From now on store amounts in cents.").run("echo git stash")
    two = Claude(sandbox, age=300).user("Don't use yarn here.").user("Never edit seed files by hand!").run("yarn add x")
    two.user("De agora em diante, responda em português.")
    Claude(sandbox, sandbox.repository(sandbox.home / "other")).user("Always wear a hat").run("git stash pop")


def test_past_conversations_give_corrections_and_count_what_a_trigger_would_pause(past, review):
    rule, *corrections = review()
    assert rule["past_commands"] == {"matching": 1, "total": 4, "examples": ["git stash -u"]}
    assert summary(corrections, "kind", "text", "commands") == [
        ("correction", "Never edit seed files by hand!", []),
        ("correction", "Don't use yarn here.", ["yarn"]),
        ("correction", "De agora em diante, responda em português.", []),
    ]
    assert corrections[0]["source"].endswith("and 1 more time")


def test_a_correction_is_never_accepted_unseen(sandbox, tools, past):
    before = sorted(tools.folder.iterdir())
    assert "never accepted" in sandbox.run("memory", "review", "--accept", "correction", "--yes", code=2).err
    assert "Left: 1 rule, 3 correction" in sandbox.run("memory", "review", "--yes").out
    assert sorted(tools.folder.iterdir()) == before


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_terminal_asks_about_one_finding_at_a_time(sandbox, past, review):
    from support.terminal import CTRL_U, Terminal

    with Terminal(sandbox, "memory", "review", rows=40) as terminal:
        terminal.see("It matches 1 of 4 past commands").pick("Apply this fix", "Change the commands")
        terminal.answer("The commands", f"{CTRL_U}git stash; git reset --hard").answer("Apply this fix")
        terminal.see("2/4").pick("Apply this fix", "No, and never")
        terminal.see("3/4").answer("Apply this fix")
        terminal.see("4/4").pick("Apply this fix", "Make it personal").pick("Apply this fix", "Yes")
        terminal.see("Applied 2 fixes").finish()
    assert is_paused(sandbox.project, "git reset --hard") and "português" in said("start", sandbox.home)
    assert summary(review(), "text") == [("Don't use yarn here.",)]
    assert len(review("--all")) == 2
