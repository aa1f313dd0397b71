"""The last screen: the plan, from which the user applies it, reads its diff or changes a choice."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rich.text import Text

from ctxup.base.asking import Option
from ctxup.base.errors import CtxupError
from ctxup.base.settings import ALLOW_TOOLS, Setting
from ctxup.cli.wizard import editors_step, link_step, screen
from ctxup.cli.wizard.answers import Answers
from ctxup.cli.wizard.pager import page_diff
from ctxup.cli.wizard.plan_table import plan_lines
from ctxup.cli.wizard.questions import ROWS_AROUND_A_LIST, choose
from ctxup.cli.wizard.setting_rows import ask_setting, menu_of, setting_row
from ctxup.commands.execute import Report
from ctxup.commands.setup import setup
from ctxup.intent import offers
from ctxup.intent.request import ScopeOption


def confirm_plan(answers: Answers) -> Answers | None:
    """Returns the answers that the user agreed to, or None."""
    report = _preview(answers)
    failure: list[Text] = []
    while True:
        options = _options(answers, report)
        action = choose("Apply this plan?", options, above=partial(_above, answers, report, len(options), failure))
        failure = []
        if action in ("apply", "cancel"):
            return answers if action == "apply" else None
        if action == "diff":
            page_diff(answers.context.host, report)
            continue
        changed = replace(answers)
        try:
            _change(changed, action)
            if changed.request != answers.request:
                answers, report = changed, _preview(changed)
        except CtxupError as error:
            failure = screen.problem_lines(error)


def show_choices(answers: Answers) -> None:
    """Prints the choices that remain visible after the plan screen closes."""
    rows = [setting_row(setting, answers.settings) for setting in _settings(answers).values()]
    choices = (f"{row.label.lower()} {row.state}" for row in rows)
    screen.answered("Settings", ", ".join((f"scope {answers.request.scope}", *choices)))


def _preview(answers: Answers) -> Report:
    return setup(answers.context, replace(answers.request, dry_run=True, verify=False))


def _above(answers: Answers, report: Report, options: int, failure: list[Text]) -> list[Text]:
    rows = screen.height() - options - ROWS_AROUND_A_LIST - len(failure)
    return [*plan_lines(answers.context.host, report, rows, editors_step.unticked_note(answers)), *failure]


def _settings(answers: Answers) -> dict[str, Setting[Any]]:
    rows = (each for each in offers.menu_settings(answers.provider) if menu_of(each).in_plan)
    return {each.name: each for each in rows if each is not ALLOW_TOOLS or answers.request.scope != "project"}


def _options(answers: Answers, report: Report) -> list[Option[str]]:
    scopes, scope = _scopes(answers), answers.request.scope
    meaning = next((option.hint for option in scopes if option.value == scope), "")
    applying = "ctxup undo takes the files back" if report.plan.touches_files else "only check that it connects"
    return [
        Option("apply", "Apply", applying if report.ok else "all but what cannot be written"),
        Option("diff", "See the diff", "every line that would change"),
        *([Option("scope", "Scope", meaning, scope)] if len(scopes) > 1 else []),
        *(setting_row(setting, answers.settings) for setting in _settings(answers).values()),
        Option("editors", "Editors", state=editors_step.names(answers.request.editors or ())),
        *(
            [Option("link", link_step.link_title(answers), state=answers.link_label)]
            if link_step.can_link(answers)
            else []
        ),
        Option("cancel", "Cancel"),
    ]


def _scopes(answers: Answers) -> list[Option[ScopeOption]]:
    def meaning(scope: ScopeOption, project: Path | None) -> str:
        many = answers.request.has_many_projects
        if scope == "project":
            return f"{'those projects' if many else 'this folder'} only, in files for the team"
        if scope == "all" and (project or many):
            return f"your editors, and rules in {'each' if many else 'this'} project"
        return "your editors; no project is touched"

    if answers.request.command == "init" or answers.request.save_manifest:
        return []
    found = offers.scopes(answers.context, answers.request)
    return [Option(scope, scope, meaning(scope, project)) for scope, project in found.items()]


def _change(answers: Answers, action: str) -> None:
    if action == "editors":
        editors_step.ask_editors(answers)
    elif action == "link":
        link_step.change_link(answers)
    elif action == "scope":
        project, now = answers.project, answers.request.scope
        answers.change(scope=choose("Where should it be set up?", _scopes(answers), now, back=now))
        if answers.request.scope == "project":
            answers.change(settings=answers.request.settings.without(ALLOW_TOOLS))
        if answers.project != project:
            link_step.follow_scope(answers)
    else:
        answers.set(ask_setting(answers.provider, _settings(answers)[action], answers.settings))
