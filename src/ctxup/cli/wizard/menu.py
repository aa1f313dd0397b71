"""The menu of `ctxup configure`."""

from dataclasses import replace

from ctxup.base.asking import Option
from ctxup.base.errors import CtxupError
from ctxup.base.settings import Settings
from ctxup.base.terminal_text import plural
from ctxup.cli.progress import open_context
from ctxup.cli.session import Session
from ctxup.cli.wizard import screen
from ctxup.cli.wizard.flow import conversation
from ctxup.cli.wizard.pager import page_diff
from ctxup.cli.wizard.questions import choose
from ctxup.cli.wizard.setting_rows import ask_setting, setting_row
from ctxup.commands.refresh import refresh
from ctxup.intent import offers
from ctxup.intent.projects import scopes_of
from ctxup.intent.request import Request
from ctxup.intent.selection import installed_providers
from ctxup.parts.registry import ALL_PARTS
from ctxup.providers.base import Provider
from ctxup.state.context import Context


def run_menu(session: Session, request: Request) -> Request | None:
    """Returns the request, or None if nothing changed."""
    context = open_context(session)
    providers = installed_providers(context, request, scopes_of(context, request))
    if not providers:
        raise CtxupError("Nothing is set up yet.", "Run `ctxup setup` first.", code="not_set_up")
    with conversation(session, "configure", "change a saved setting"):
        options = [Option(each, each.title) for each in providers]
        provider = choose("Whose settings?", options) if len(providers) > 1 else providers[0]
        screen.show()
        screen.answered("Memory", provider.title)
        request = replace(request, provider=provider.id)
        saved = offers.settings_in_force(context, provider, request)
        changes = _edit(context, provider, request)
        for setting in (each for each in offers.menu_settings(provider) if changes[each] is not None):
            row = setting_row(setting, changes)
            screen.answered(row.label, row.state, f"was {setting_row(setting, saved).state}")
        screen.show()
    return replace(request, settings=changes) if changes else None


def _edit(context: Context, provider: Provider, request: Request) -> Settings:
    settings = {setting.name: setting for setting in offers.menu_settings(provider)}
    changes, action = Settings(), next(iter(settings))
    while True:
        changed = replace(request, settings=changes)
        now = offers.settings_in_force(context, provider, changed)
        options = [setting_row(setting, now) for setting in settings.values()]
        if count := len(changes.values):
            verb = "Preview" if request.dry_run else "Apply"
            options.append(Option("apply", f"{verb} {plural(count, 'change')}"))
            options.append(Option("diff", "See the diff"))
        options.append(Option("cancel", "Cancel" if count else "Leave"))
        action = choose("What do you want to change?", options, "apply" if count else action)
        if action in ("apply", "cancel"):
            return changes if action == "apply" else Settings()
        if action == "diff":
            page_diff(context.host, refresh(context, replace(changed, dry_run=True), ALL_PARTS))
            continue
        setting = settings[action]
        changes = ask_setting(provider, setting, now).over(changes)
        others = changes.without(setting)
        otherwise = offers.settings_in_force(context, provider, replace(request, settings=others))
        if changes[setting] == otherwise[setting]:
            changes = others
