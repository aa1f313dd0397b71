"""Derives a lesson's `commands` from its wording: "Never run `npm publish` by hand" gives `npm publish`.

Only the negated clause counts. A wrong pause costs more than a missing one, which the author can still add, so a ban
on an everyday command gives no trigger if it holds only sometimes: "Never run `git commit` before the tests pass".
"""

import re
import shlex

from ctxup.base.shell import commands_in
from ctxup.memory.language.registry import LANGUAGES
from ctxup.memory.model.command_trigger import Commands, CommandTrigger, command_problem
from ctxup.memory.model.mentions import (
    Token,
    Vocabulary,
    command_in_code,
    command_in_prose,
    is_option,
    is_script,
    sentences,
)

_VOCABULARIES = [Vocabulary(language, language.bans) for language in LANGUAGES if language.bans]
_MAX_TEXT = 4000
_MAX_DERIVED = 10
# A command that ends with one of these is run many times a day.
_ROUTINE = frozenset(
    "add build check checkout commit diff fetch install lint log merge pull push run status test typecheck".split()  # noqa: SIM905
)
# How far a limit narrows a ban.
_NOT_AT_ALL, _BY_PLACE, _BY_CONDITION = range(3)

Words = list[str]


def banned_commands(*texts: str) -> list[str]:
    """Returns a trigger for each command that these texts plainly ban."""
    found = [sentence for text in texts for sentence in sentences(text[:_MAX_TEXT])]
    banned: list[Words] = []
    advised: list[Words] = []
    for vocabulary in _languages_of(found):
        for tokens in found:
            sentence = _Sentence(tokens, vocabulary)
            banned += sentence.banned()
            advised += sentence.advised()
    commands = [whole for words in banned if (whole := _with_program(words, advised))]
    triggers = (_sparing(" ".join(map(_quoted, words)), advised) for words in commands)
    return list(dict.fromkeys(each for each in triggers if not command_problem(each)))[:_MAX_DERIVED]


def _languages_of(found: list[list[Token]]) -> list[Vocabulary]:
    """Returns the languages that know the most of these words. "No" is a ban in Spanish, and a place in Portuguese."""
    words = [token.plain for sentence in found for token in sentence if not token.is_code]
    known = {each: sum(word in each.typical for word in words) for each in _VOCABULARIES}
    return [each for each in known if known[each] == max(known.values())]


def _quoted(word: str) -> str:
    return word if re.fullmatch(r"[^\s'\"\\;&|<>()#`]+", word) else shlex.quote(word)


def _with_program(words: Words, advised: list[Words]) -> Words:
    """Gives a banned option or script the one program that the lesson advises, or nothing if that is not clear."""
    if is_script(words[0]):
        programs = {each[0] for each in advised}
        return [programs.pop(), *words] if len(programs) == 1 else []
    if not is_option(words[0]):
        return words
    if len(hosts := {tuple(_before_options(each)) for each in advised if not is_option(each[0])}) == 1:
        return [*hosts.pop(), *words]
    return ["git", *words] if words == ["--no-verify"] else []


def _before_options(words: Words) -> Words:
    return words[: next((position for position, word in enumerate(words) if is_option(word)), len(words))]


def _sparing(trigger: str, advised: list[Words]) -> str:
    """Keeps a trigger from matching what the lesson advises: with "use `npm test --run`", `npm test !--run`."""
    for words in advised:
        extra = [word for word in words if word not in trigger.split() and word != "--"]
        if extra and CommandTrigger(trigger).matches(Commands(commands_in(shlex.join(words)))):
            trigger += f" {_quoted('!' + extra[0])}"
    return trigger


class _Sentence:
    """Reads one sentence in one language. Positions count tokens."""

    def __init__(self, tokens: list[Token], vocabulary: Vocabulary) -> None:
        self._tokens = tokens
        self._vocabulary = vocabulary
        self._words = ["`" if token.is_code else token.plain for token in tokens]
        self._in_bans: set[int] = set()
        """The positions of negated clauses, once `banned` has run."""

    def banned(self) -> list[Words]:
        found, position = [], 0
        while position < len(self._tokens):
            commands, end = self._ban_at(position)
            self._in_bans.update(range(position, end))
            found += commands
            position = max(end, position + 1)
        return found

    def advised(self) -> list[Words]:
        """Returns the commands that follow a verb outside the negated clauses, and those that a contrast prefers."""
        found = []
        for position, token in enumerate(self._tokens):
            if position in self._in_bans:
                continue
            start, verb = self._skip_to_command(position + self._at(position, "means"))
            is_preferred = token.is_code and self._at(self._skip(position + 1, ",", "-", "\u2014"), "contrasts")
            if (verb or is_preferred or self._at(position, "means")) and start not in self._in_bans:
                found.append(self._command_at(start, verb)[0])
        return [words for words in found if words]

    def _at(self, position: int, field: str) -> int:
        """Returns the length of the phrase of this field that starts here, or 0."""
        phrases = self._vocabulary.phrases[field]
        return next((len(each) for each in phrases if self._words[position : position + len(each)] == each), 0)

    def _skip(self, position: int, *marks: str) -> int:
        while position < len(self._words) and self._words[position] in marks:
            position += 1
        return position

    def _ends_clause(self, position: int) -> bool:
        at_end = position >= len(self._tokens) or self._tokens[position].is_punctuation
        return at_end or bool(self._at(position, "reasons"))

    def _ban_at(self, position: int) -> tuple[list[Words], int]:
        """Returns the commands of a ban that starts here, and where it ends."""
        if self._tokens[position].is_code:
            commands, end = self._list_at(position, "")
            end = self._skip_to_command(end)[0] if not self._at(end, "verdicts") else end
            return (commands, end) if self._at(end, "verdicts") else ([], position)
        negation, contrast = self._at(position, "negations"), self._contrast_at(position)
        start = position + max(negation, contrast)
        if start == position:
            return [], position
        if self._at(start, "reversals") or (self._only_describes(position) and not self._prefers_at(position)):
            return [], start
        after_advice = any(self._at(each, "use_verbs") or self._at(each, "run_verbs") for each in range(position))
        is_heading = self._words[start : start + 1] == [":"]
        first, verb = self._skip_to_command(start)
        commands, end = self._list_at(first, verb or ("use" if after_advice or is_heading or contrast > 1 else ""))
        limit = _NOT_AT_ALL
        if not commands and negation:
            commands, end, limit = self._commands_of_action(start)
        commands, end = self._completed(commands, end)
        limit = max(limit, self._limit_after(end), self._opening_limit(position))
        return [words for words in commands if _is_worth_a_pause(words, limit, verb)], max(end, start)

    def _contrast_at(self, position: int) -> int:
        return self._at(position, "contrasts") or self._prefers_at(position)

    def _prefers_at(self, position: int) -> int:
        pairs = self._vocabulary.phrases["preferences"]
        is_pair = any(word == self._words[position] and verb in self._words[:position][-5:] for verb, word in pairs)
        return int(is_pair and self._tokens[position - 1].plain not in (verb for verb, _ in pairs))

    def _only_describes(self, position: int) -> bool:
        return any(self._at(position - length, "not_orders") == length for length in (1, 2) if length <= position)

    def _skip_to_command(self, position: int) -> tuple[int, str]:
        """Skips fillers and verbs. Returns the position after them, and "run", "use" or "" for the verb."""
        verb = ""
        while position < len(self._tokens):
            if length := self._at(position, "run_verbs"):
                verb = "run"
            elif length := self._at(position, "use_verbs"):
                verb = verb or "use"
            elif not (length := self._at(position, "fillers") or int(self._words[position] == ":")):
                break
            position += length
        return position, verb

    def _command_at(self, position: int, verb: str) -> tuple[Words, int]:
        tokens = self._tokens[position:]
        if not tokens:
            return [], position
        if tokens[0].is_code:
            return command_in_code(tokens[0].text), position + 1
        text = " ".join(token.plain for token in tokens[:12])
        words = command_in_prose(tokens, self._vocabulary, verb)
        for pattern, trigger in self._vocabulary.idioms:
            if found := re.match(rf"(?:{pattern})(?![\w-])", text):
                return found.expand(trigger).split(), position + len(found[0].split())
        return words, position + len(words)

    def _list_at(self, position: int, verb: str) -> tuple[list[Words], int]:
        """Returns the commands of a list such as "`a`, `b` or `c`", and where it ends."""
        words, end = self._command_at(position, verb)
        commands = [words] if words else []
        while end > position:
            position = self._skip(end, ",", "/")
            joined = self._at(position, "alternatives")
            # After "and", a verb starts the advice: "do not use `a` and use `b`".
            goes_on = joined and not self._at(position, "reasons")
            start, next_verb = self._skip_to_command(position + joined) if goes_on else (position + joined, "")
            words, after = self._command_at(start, next_verb or verb) if start > end else ([], end)
            is_item = goes_on or self._ends_clause(after) or self._limits_at(after) or self._at(after, "alternatives")
            if after == start or start == end or not (is_item or self._at(after, "verdicts")):
                break
            if words and is_option(words[0]) and commands:  # "`git push --force` or `-f`"
                words = [*_before_options(commands[-1]), *words]
            commands += [words] if words else []
            end = after
        return commands, end

    def _commands_of_action(self, start: int) -> tuple[list[Words], int, int]:
        """Reads "never discard changes with `x`". Also returns how far the action limits a ban on a whole program."""
        for position in range(start + 1, len(self._tokens)):
            opens = self._words[position] == "("
            example = self._at(position + opens, "examples")
            means = 0 if self._is_participle(position - 1) else self._at(position, "means")
            joined = 0 if self._at(position, "reasons") else self._at(position, "alternatives")
            if length := example or means or joined or opens:
                first, verb = self._skip_to_command(self._skip(position + length + (opens and example > 0), ",", "("))
                commands, end = self._list_at(first, verb or ("" if joined or opens else "use"))
                is_clear = example or means or verb or (joined and self._words[first : first + 1] != ["`"])
                if commands and (is_clear or (opens and any(map(is_option, commands[0])))):
                    is_narrow = means and len(commands[0]) == 1 and not self._is_everywhere(start, position)
                    return commands, end, _BY_CONDITION if is_narrow else _NOT_AT_ALL
            is_aside = self._words[position] == "," and self._at(position + 1, "examples")
            if self._tokens[position].is_code or self._at(position, "conditions") > (self._words[position] == "to"):
                break
            if self._ends_clause(position) and not is_aside:
                break
        return [], start, _NOT_AT_ALL

    def _is_participle(self, position: int) -> bool:
        endings = self._vocabulary.first_words("participle_endings")
        return self._words[position].endswith(endings)

    def _completed(self, commands: list[Words], end: int) -> tuple[list[Words], int]:
        """Adds what "with `--x`", "without `--x`" or "to `main`" says. An option gets the command that follows it."""
        length = self._at(end, "means") or self._at(end, "conditions") or self._at(end, "places")
        if not (commands and length):
            return commands, end
        start = self._skip_to_command(end + length)[0]
        others, after = self._list_at(start, "run" if is_option(commands[0][0]) else "")
        options = [words for words in others if is_option(words[0])]
        if options and self._at(end, "without"):
            return [[*words, *(f"!{option[0]}" for option in options)] for words in commands], after
        if options and self._at(end, "means"):
            return [[*words, *option] for words in commands for option in options], after
        if others and not options and is_option(commands[0][0]):
            return [[*words, *option] for words in others for option in commands], after
        branch = self._tokens[start].plain if start < len(self._tokens) else ""
        if commands == [["git", "push"]] and branch in ("main", "master", "develop"):
            return [["git", "push", branch]], start + 1
        return commands, end

    def _limits_at(self, position: int) -> bool:
        return bool(self._at(position, "conditions") or self._at(position, "places"))

    def _limit_after(self, position: int) -> int:
        if self._words[position : position + 1] == ["("] and ")" in self._words[position:]:
            position = self._words.index(")", position) + 1
        while not self._limits_at(position) and (length := self._at(position, "fillers")):
            position += length
        if self._words[position : position + 1] == [","] and self._at(position + 1, "conditions"):
            position += 1
        if self._ends_clause(position) or self._at(position, "alternatives"):
            return _NOT_AT_ALL
        return self._limit(position)

    def _opening_limit(self, ban: int) -> int:
        """Reads a limit before the ban: "When parsing JSON, never ..."."""
        return self._limit(0) if ban and self._limits_at(0) else _NOT_AT_ALL

    def _limit(self, start: int) -> int:
        positions = range(start + 1, len(self._tokens))
        end = next((each for each in positions if self._tokens[each].is_punctuation), len(self._tokens))
        consent = self._vocabulary.first_words("permissions")
        if self._at(start, "conditions") and any(word.startswith(consent) for word in self._words[start:end]):
            return _NOT_AT_ALL
        end = next((each for each in range(start + 2, end) if self._at(each, "reasons")), end)
        if self._limits_at(start) and self._is_everywhere(start + 1, end) and not self._at(start, "timing"):
            return _NOT_AT_ALL
        return _BY_PLACE if self._at(start, "places") else _BY_CONDITION

    def _is_everywhere(self, start: int, end: int) -> bool:
        stop_words = self._vocabulary.stop_words
        meaningful = [each for each in range(start, end) if self._words[each] not in stop_words]
        return bool(meaningful) and all(
            self._at(each, "everywhere") or self._at(each, "fillers") for each in meaningful
        )


def _is_worth_a_pause(words: Words, limit: int, verb: str) -> bool:
    if limit == _NOT_AT_ALL or any(is_option(word.removeprefix("!")) for word in words):
        return True
    if len(words) == 1:
        return "/" in words[0] or (limit == _BY_PLACE and verb == "run")
    return words[-1] not in _ROUTINE
