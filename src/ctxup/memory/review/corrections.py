"""Finds the lasting rules that the user stated in past prompts. About one in two is real, so a person must decide."""

import re
from collections.abc import Iterable

from ctxup.memory.language.registry import LANGUAGES
from ctxup.memory.language.words import unaccented
from ctxup.memory.model.bans import banned_commands, evident_bans
from ctxup.memory.review.likeness import are_alike, distinctive_words

# A longer prompt is mostly a task's specification, or pasted.
_MAX_PROMPT_LENGTH = 1500
_MAX_RULE_LENGTH = 280
_SENTENCE = re.compile(r"(?:`[^`\n]{0,300}`|[^.!?\n]|[.!?](?!\s|$))+[.!?]*")
_LASTING = re.compile("|".join(language.lasting_rule for language in LANGUAGES if language.lasting_rule))
_ONE_OFF = re.compile("|".join(language.one_off for language in LANGUAGES if language.one_off))

PastPrompt = tuple[str, str]
"""Its text, and its editor and date for the user."""


class Correction:
    def __init__(self, text: str, where: str) -> None:
        self.text = text
        self.where = where
        self.words = distinctive_words(text)
        self.commands = tuple(banned_commands(text))
        self.times = 1


def corrections_in(prompts: Iterable[PastPrompt], limit: int) -> list[Correction]:
    """Takes the prompts newest first. Returns each rule once, those that the user had to repeat first."""
    found: list[Correction] = []
    for prompt, where in prompts:
        for text in _rules_in(prompt):
            new = Correction(text, where)
            if same := next((each for each in found if _say_the_same(each, new)), None):
                same.times += 1
            elif new.words and len(found) < limit:
                found.append(new)
    return sorted(found, key=lambda each: -each.times)


def _say_the_same(one: Correction, other: Correction) -> bool:
    if one.commands and other.commands:
        return bool({*one.commands} & {*other.commands})
    return one.words == other.words or are_alike(one.words, other.words)


def _rules_in(prompt: str) -> list[str]:
    own = "\n".join(line for line in "\n".join(prompt.split("```")[::2]).split("\n") if not line.startswith(">"))
    sentences = (" ".join(each.split()) for each in _SENTENCE.findall(own) if len(own) <= _MAX_PROMPT_LENGTH)
    return [each for each in sentences if len(each) <= _MAX_RULE_LENGTH and _is_lasting_rule(each)]


def _is_lasting_rule(sentence: str) -> bool:
    plain = unaccented(sentence)
    if sentence.endswith("?") or len(sentence.split()) < 3 or _ONE_OFF.search(plain):
        return False
    if _LASTING.search(plain):
        return True
    # "Don't use npm" holds tomorrow too, but "don't commit" or "don't run the tests" is about the task in hand.
    commands = evident_bans(sentence)
    return any(each not in ("git commit", "git push") and not each.endswith(" test") for each in commands)
