"""Derives a lesson's `commands` from its wording: "Never run `npm publish` by hand" gives `npm publish`.

`ban_sentence.py` finds the banned words in each sentence. This completes them from the rest of the lesson.
"""

import re
import shlex
from itertools import pairwise

from ctxup.memory.language.registry import LANGUAGES
from ctxup.memory.language.words import unaccented
from ctxup.memory.model.ban_sentence import GIT_OPTIONS, Sentence, Words, before_options, in_code, is_well_known
from ctxup.memory.model.command_trigger import Commands, CommandTrigger, command_problem
from ctxup.memory.model.mentions import PACKAGE_MANAGERS, Token, Vocabulary, is_option, sentences

_VOCABULARIES = [Vocabulary(language, language.bans) for language in LANGUAGES if language.bans]
_CUES = frozenset(
    max(phrase, key=len) if "not" not in phrase else "not"
    for vocabulary in _VOCABULARIES
    for field in ("negations", "contrasts", "preferences", "verdicts", "requirements")
    for phrase in vocabulary.phrases[field]
)
# "Do", and its kin in the other languages, is too common to be evidence.
_RUN_VERBS = {verb for each in _VOCABULARIES for verb in each.first_words("run_verbs") if len(verb) > 2} - {"type"}
_USE_VERBS = {verb for each in _VOCABULARIES for verb in each.first_words("use_verbs")}
_MAX_TEXT = 4000
_MAX_DERIVED = 10


def banned_commands(*texts: str) -> list[str]:
    """Returns a trigger for each command that these texts plainly ban."""
    found = [sentence for text in texts for sentence in sentences(text[:_MAX_TEXT])]
    banned: list[Words] = []
    advised: list[Words] = []
    for vocabulary in _languages_of(found):
        for before, tokens in zip([[], *found], found, strict=False):
            sentence = Sentence(tokens, vocabulary, before)
            banned += sentence.banned()
            advised += sentence.advised()
    mentioned = advised or [words for tokens in found for words in in_code(tokens)]
    commands = [whole for words in banned for whole in _with_program(words, mentioned)]
    # That is a force push too, unless the author has named the option or tells the two apart.
    if ["git", "push", "--force"] in commands and not re.search(r"--force|\blease", " ".join(texts)):
        commands.append(["git", "push", "--force-with-lease"])
    triggers = (_sparing(" ".join(map(_quoted, words)), advised) for words in commands)
    return list(dict.fromkeys(each for each in triggers if not command_problem(each)))[:_MAX_DERIVED]


def evident_bans(text: str) -> list[str]:
    """Like `banned_commands`, for text that nobody saved as a rule. Most of that describes: "it takes no lock"."""
    if not may_ban(text):
        return []
    tokens = [token for sentence in sentences(text[:_MAX_TEXT]) for token in sentence]
    return [trigger for trigger in banned_commands(text) if _is_evidently_a_command(trigger.split(), text, tokens)]


def may_ban(text: str) -> bool:
    """A quick test. If it is False, `banned_commands` finds nothing."""
    return not _CUES.isdisjoint(re.findall(r"[a-z']+|[^\x00-\x7f]", unaccented(text)))


def _is_evidently_a_command(words: Words, text: str, tokens: list[Token]) -> bool:
    program, arguments = words[0], [word for word in words[1:] if not word.startswith("!")]
    if any(map(is_option, arguments)) or is_well_known([program, *arguments]):
        return True
    is_marked = any(program in token.text.split()[:2] for token in tokens if token.is_code)
    prose = [token.plain for token in tokens if not token.is_code]
    if is_marked and f"`{program}" not in text and f" {program}`" not in text:
        # Quotes more often hold a message: rather than a bare "no feed found".
        return not (_USE_VERBS | _RUN_VERBS).isdisjoint(prose)
    if not is_marked:
        return any(before in _RUN_VERBS and word == program for before, word in pairwise(prose))
    # One word in backticks is more often a name in the code.
    is_used = "_" not in program and not _USE_VERBS.isdisjoint(prose)
    return bool(arguments) or is_used or not _RUN_VERBS.isdisjoint(prose)


def _languages_of(found: list[list[Token]]) -> list[Vocabulary]:
    """Returns the languages that know the most of these words. "No" is a ban in Spanish, and a place in Portuguese."""
    words = [token.plain for sentence in found for token in sentence if not token.is_code]
    text = " ".join(words)
    # Idioms settle a tie: in "nunca force o push", "o" is not the Spanish "or".
    known = {
        each: (
            sum(word in each.typical for word in words),
            sum(bool(re.search(idiom, text)) for idiom, _ in each.idioms),
        )
        for each in _VOCABULARIES
    }
    return [each for each in known if known[each] == max(known.values())]


def _quoted(word: str) -> str:
    return word if re.fullmatch(r"[^\s'\"\\;&|<>()#`]+", word) else shlex.quote(word)


def _with_program(words: Words, mentioned: list[Words]) -> list[Words]:
    """Gives a banned option or subcommand the program that the lesson mentions. An option without one gives nothing."""
    if words[0] in GIT_OPTIONS:
        return [["git", *words]]
    if not is_option(words[0]):
        # "Use `rails db migrate`, never `db drop`." Whether `db` is also a program of its own cannot be known.
        programs = {each[0] for each in mentioned if each[2:] and words[1:] and each[1] == words[0]}
        if words[0] in PACKAGE_MANAGERS or any(each[1:3] == words[:2] for each in mentioned):
            return [words]  # As in: use `uv pip install`, never `pip install`.
        return [*([program, *words] for program in sorted(programs)), words]
    # An option such as `-f` means something else for each subcommand.
    length = 2 if re.fullmatch(r"-\w|--force", words[0]) else 1
    hosts = {tuple(before_options(each)[:length]) for each in mentioned if not is_option(each[0])}
    return [[*hosts.pop(), *words]] if len(hosts) == 1 else []


def _sparing(trigger: str, advised: list[Words]) -> str:
    """Keeps a trigger from matching what the lesson advises: with "use `npm test --run`", `npm test !--run`."""
    for words in advised:
        extra = [word for word in words if word not in trigger.split() and word != "--"]
        if extra and CommandTrigger(trigger).matches(Commands(shlex.join(words))):
            trigger += f" {_quoted('!' + extra[0])}"
    return trigger
