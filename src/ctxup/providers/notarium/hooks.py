"""Notarium's hook, which reminds the model to start a session."""

from ctxup.base.known_projects import settings_at
from ctxup.hooks.event import START
from ctxup.hooks.turn import Turn, Verdict, safe_id

HOOK_EVENTS = (START,)
HOOKS_USE_NETWORK = False


def answer_hook(turn: Turn) -> Verdict:
    _, settings = settings_at(turn.machine.state_dir, turn.server, turn.details.folders[0])
    handle = safe_id(settings.get("handle"))
    with_project = f' with project="{handle}"' if handle else ""
    return turn.say(f"The user keeps notes in Notarium. Begin by calling {turn.tool('start_session')}{with_project}.")
