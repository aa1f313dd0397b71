"""Calls the built-in memory's hooks in this process, as Claude Code would call them."""

import json
import uuid

from ctxup.hooks.invocation import Invocation
from ctxup.hooks.process import answer
from ctxup.hooks.turn import Machine


def reply_to(event, folder, conversation=None, *, editor="claude", enforce=False, **fields):
    """Returns the hook's specific output. Each call is a new conversation unless one is named."""
    payload = {"cwd": str(folder), "session_id": str(uuid.uuid4()) if conversation is None else conversation, **fields}
    reply, _ = answer(Invocation(event, "local", editor, "", enforce), json.dumps(payload).encode(), Machine.current())
    return json.loads(reply or "{}").get("hookSpecificOutput", {})


def said(event, folder, prompt="", conversation=None, **options):
    """Returns the context that the hook adds."""
    return reply_to(event, folder, conversation, prompt=prompt, **options).get("additionalContext", "")
