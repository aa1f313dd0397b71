"""Which workspace or project of the service the folder belongs to. The provider supplies the questions."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, TypeVar

from ctxup.base.asking import Option
from ctxup.base.errors import CtxupError
from ctxup.base.settings import Settings
from ctxup.cli.wizard import questions, screen
from ctxup.cli.wizard.answers import Answers
from ctxup.intent import offers
from ctxup.providers.capabilities import LinkQuestion
from ctxup.state.context import Context

T = TypeVar("T")


class _TerminalAsker(NamedTuple):
    context: Context

    def choose(self, question: str, options: Sequence[Option[T]], default: T | None, *, back: T | None) -> T:
        return questions.choose(question, options, default, back=back)

    def type_in(self, question: str, default: str) -> str:
        return questions.type_in(question, default)

    def waiting(self, description: str) -> AbstractContextManager[object]:
        return self.context.waiting(description)


def can_link(answers: Answers) -> bool:
    """Several folders keep the links that they have, because one answer would move them all."""
    provider = answers.provider
    has_link = provider.linking.user_level_title or (answers.project and provider.link_settings)
    return bool(answers.account and has_link) and not answers.request.has_many_projects


def link_title(answers: Answers) -> str:
    return "Project" if answers.project else answers.provider.linking.user_level_title


def settle_link(answers: Answers) -> None:
    """Asks only what the flags, the folder and the account leave open."""
    if not can_link(answers):
        return
    saved = _saved_link(answers)
    if saved is None or answers.request.settings.only(*answers.provider.link_settings):
        _ask(answers, changing=False)
    else:
        answers.change(link=bool(saved))
        answers.link_label = answers.provider.linking.describe(saved)


def change_link(answers: Answers) -> None:
    _ask(answers, changing=True)


def follow_scope(answers: Answers) -> None:
    """Call this when the project has entered or left the scope. The account's link stays, unless the folder has one."""
    links = answers.provider.link_settings
    outdated = links if _saved_link(answers) else [each for each in links if each.saved_for == "project"]
    answers.change(link=True, settings=answers.request.settings.without(*outdated))
    settle_link(answers)


def show_link(answers: Answers) -> None:
    if can_link(answers):
        screen.answered(link_title(answers), answers.link_label)


def _saved_link(answers: Answers) -> Settings | None:
    project = answers.project
    try:
        return offers.saved_link(answers.context, answers.provider, project) if project else None
    except CtxupError:  # The plan reports the damaged file.
        return Settings()


def _ask(answers: Answers, *, changing: bool) -> None:
    account, links = answers.account, answers.provider.link_settings
    if account is None:
        return
    question = LinkQuestion(
        answers.context.host,
        account.key.reveal() if account.key else None,
        account.addresses,
        answers.project,
        given=answers.request.settings.only(*links),
        current=answers.settings,
        saved=_saved_link(answers) or Settings(),
        changing=changing,
    )
    if answer := answers.provider.linking.ask(_TerminalAsker(answers.context), question):
        answers.change(link=bool(answer.link), settings=answer.link.over(answers.request.settings.without(*links)))
        answers.link_label = answer.label
