"""The answers so far."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ctxup.base.settings import Settings
from ctxup.cli.session import Session
from ctxup.commands.sign_in import SignIn
from ctxup.intent import offers
from ctxup.intent.request import Request
from ctxup.providers.base import Provider
from ctxup.state.context import Context


@dataclass
class Answers:
    session: Session
    context: Context
    provider: Provider
    request: Request
    account: SignIn | None = None
    """Set if the service can be asked what there is to link to."""
    link_label: str = ""

    @property
    def project(self) -> Path | None:
        return offers.single_project(self.context, self.request)

    @property
    def settings(self) -> Settings:
        return offers.settings_in_force(self.context, self.provider, self.request)

    def change(self, **fields: Any) -> None:
        self.request = replace(self.request, **fields)

    def set(self, settings: Settings) -> None:
        self.change(settings=settings.over(self.request.settings))
