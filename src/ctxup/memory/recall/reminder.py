"""Reminds the model to save, when a prompt asks it to remember something or corrects it."""

import re

from ctxup.memory.language.english import English
from ctxup.memory.language.portuguese import Portuguese
from ctxup.memory.language.spanish import Spanish

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctxup.memory.recall.listener import Listener

# Those of the registry's languages that have `reminder_patterns`. Loading the others would slow every prompt.
LANGUAGES = (English, Portuguese, Spanish)
_REMINDED = "reminded to save"


def reminder_to_save(listener: "Listener", prompt: str) -> str:
    """Returns the reminder for the first such prompt of a conversation, and otherwise ""."""
    text = _users_own_words(prompt)
    languages = [language for language in LANGUAGES if any(cue in text for cue in language.reminder_cues)]
    if not languages or listener.has_recorded(_REMINDED):
        return ""
    if not any(re.search(pattern, text) for language in languages for pattern in language.reminder_patterns):
        return ""
    if not listener.record_once(_REMINDED):
        return ""
    save, capture = listener.tool("save_context"), listener.tool("capture_lesson")
    return (
        f"If this should hold in later conversations, save it with {save} "
        f'(scope "personal" for the user\'s own preference), or with {capture} after a mistake.'
    )


def _users_own_words(prompt: str) -> str:
    """Returns the prompt without accents or what was probably pasted: its middle if it is long, and code blocks."""
    text = (prompt if len(prompt) < 1000 else f"{prompt[:500]} {prompt[-500:]}").lower()
    if not text.isascii():
        from ctxup.memory.language.words import unaccented

        text = unaccented(text)
    return " ".join(text.split("```")[::2])
