"""Recognises a prompt that asks for nothing but to go on, such as "ok, continue where we left off"."""

from ctxup.memory.language.registry import LANGUAGES
from ctxup.memory.language.words import fold

_LONGEST_PROMPT = 150
_EDITORS = "claude code codex gemini opencode copilot qwen cline pi droid cursor cli"
_PHRASES = [phrase for language in LANGUAGES for phrase in language.go_on_phrases]
_ALLOWED = frozenset(" ".join([_EDITORS, *_PHRASES, *(language.go_on_fillers for language in LANGUAGES)]).split())


def only_asks_to_go_on(prompt: str) -> bool:
    """False as soon as it names a task, as in "continue the migration", or says not to."""
    if len(prompt) > _LONGEST_PROMPT:
        return False
    words = [word for word in fold(prompt).split() if word.isalnum()]
    return _ALLOWED.issuperset(words) and any(f" {phrase} " in f" {' '.join(words)} " for phrase in _PHRASES)
