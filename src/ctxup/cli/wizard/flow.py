"""The wizard of `setup` and `init`, step by step."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from ctxup.base.asking import Option
from ctxup.base.errors import UsageError
from ctxup.base.settings import AUTH, URL
from ctxup.cli.progress import open_context
from ctxup.cli.session import Session
from ctxup.cli.wizard import editors_step, link_step, plan_screen, screen
from ctxup.cli.wizard.answers import Answers
from ctxup.cli.wizard.questions import choose
from ctxup.cli.wizard.sign_in_step import ask_sign_in
from ctxup.commands.sign_in import has_key
from ctxup.intent import offers
from ctxup.intent.precedence import chosen_settings
from ctxup.intent.projects import scopes_of
from ctxup.intent.request import Request
from ctxup.intent.selection import provider_to_set_up
from ctxup.providers.base import Provider
from ctxup.providers.loaded import BUILT_IN, DEFAULT
from ctxup.providers.registry import BY_SERVER, PROVIDERS
from ctxup.servers.inventory import names_with_entry
from ctxup.state.context import Context


def run_wizard(session: Session, request: Request, *, browser: bool, scope_given: bool = True) -> Request | None:
    """Returns the request, or None if the user cancelled. It writes nothing but a key from a browser sign-in."""
    context = open_context(session)
    with conversation(session, request.command, "a persistent memory for your AI coding editors"):
        provider = _provider(context, request)
        request = replace(request, provider=provider.id)
        chosen_settings(context, provider, request.settings)  # A wrong flag is refused before any more questions.
        if not scope_given:
            request = replace(request, scope=offers.starting_scope(context, provider, request))
        request = replace(request, settings=request.settings.over(offers.preselected(context, provider, request)))
        screen.show()
        screen.answered("Memory", provider.title)

        answers = Answers(session, context, provider, request)
        ask_sign_in(answers, browser=browser)
        if not request.editors:
            editors_step.ask_editors(answers)
        editors_step.show_editors(answers)
        link_step.settle_link(answers)

        agreed = answers if request.dry_run else plan_screen.confirm_plan(answers)
        if agreed:
            if agreed.request.editors != answers.request.editors:
                editors_step.show_editors(agreed)
            link_step.show_link(agreed)
            plan_screen.show_choices(agreed)
        if request.dry_run and (unticked := editors_step.unticked_note(answers)):
            screen.note(unticked)
        screen.show()
        return agreed.request if agreed else None


@contextmanager
def conversation(session: Session, command: str, purpose: str) -> Iterator[None]:
    if session.host.env.get("TERM") == "dumb":
        raise UsageError(
            "This terminal cannot show menus (TERM is dumb).", f"Pass --yes and the flags in `ctxup {command} --help`."
        )
    screen.title(command, purpose)
    try:
        yield
    except KeyboardInterrupt:
        screen.show()
        screen.show(screen.line("Stopped. No editor's file was changed."))
        raise


def _provider(context: Context, request: Request) -> Provider:
    scopes_of(context, request)  # A wrong folder is refused before any question.
    if request.provider:
        return PROVIDERS[request.provider]
    if implied := offers.implied_provider(request):
        return implied
    options = [Option(each, each.title, each.pitch) for each in sorted(PROVIDERS.values(), key=_needs_account)]
    return choose("Where should the memory live?", options, _likely_provider(context, request))


def _needs_account(provider: Provider) -> bool:
    return provider.needs_account


def _likely_provider(context: Context, request: Request) -> Provider:
    """The built-in memory, so that Enter needs no account, unless something points to a service."""
    scopes = scopes_of(context, request)
    if not BY_SERVER.keys().isdisjoint(context.choices.servers):
        return provider_to_set_up(context, request, scopes)
    services = [each for each in PROVIDERS.values() if each.needs_account]
    with_entry = names_with_entry(context, [each.server for each in services], scopes)
    in_use = (each for each in services if each.server in with_entry or has_key(context, each))
    asks_for_service = request.key or request.settings.only(URL, AUTH)
    return next(in_use, DEFAULT if asks_for_service else BUILT_IN)
