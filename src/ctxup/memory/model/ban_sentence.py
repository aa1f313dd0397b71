"""Reads one sentence of a rule for the commands that it bans, and those that it advises.

A wrong pause costs more than a missing one, which the author can still add. So a ban on an everyday command does not
count if it holds only sometimes: "Never run `git commit` before the tests pass".
"""

import re

from ctxup.memory.model.mentions import (
    PACKAGE_MANAGERS,
    SUBCOMMANDS,
    Token,
    Vocabulary,
    command_in_code,
    command_in_prose,
    is_option,
)

# These run many times a day, and so does any command that ends with one of the last words.
_EVERYDAY_PROGRAMS = re.compile(
    r"cat|cd|cp|curl|echo|find|grep|awk|sed|head|tail|ls|mkdir|mv|rg|rm|sleep"
    r"|git(?: (?:add|checkout|commit|diff|fetch|log|merge|pull|push|status))?"
)
_EVERYDAY_LAST_WORDS = ("build", "check", "install", "lint", "run", "test", "typecheck")
GIT_OPTIONS = ("--no-verify", "--no-gpg-sign", "--amend", "--force-with-lease")
_GIT_SUBCOMMANDS = ("checkout", "clean", "commit", "gc", "merge", "rebase", "restore", "stash", "switch", "tag")
# How far a limit narrows a ban.
_NOT_AT_ALL, _BY_PLACE, _BY_CONDITION = range(3)

Words = list[str]


class Sentence:
    """Reads one sentence in one language. Positions count tokens."""

    def __init__(self, tokens: list[Token], vocabulary: Vocabulary, before: list[Token]) -> None:
        self._tokens = tokens
        self._before = before
        """The sentence before this one."""
        self._vocabulary = vocabulary
        self._words = ["`" if token.is_code else token.plain for token in tokens]
        self._lengths: dict[tuple[int, str], int] = {}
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
        if (position, field) not in self._lengths:
            phrases = self._vocabulary.phrases[field]
            found = (len(each) for each in phrases if self._words[position : position + len(each)] == each)
            self._lengths[position, field] = next(found, 0)
        return self._lengths[position, field]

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
            verdict = self._verdict_after(end, is_subject=position == 0 or self._is_verb(position - 1))
            return (commands, verdict) if verdict else ([], position)
        negation, contrast = self._at(position, "negations"), self._contrast_at(position)
        start = position + max(negation, contrast)
        if start == position:
            return self._subject_of_verdict(position) or self._required_option(position) or ([], position)
        is_description = self._follows(position, "not_orders") or (
            not negation and self._follows(position, "auxiliaries")
        )
        if is_description or self._at(start, "reversals"):
            return [], start
        after_advice = any(map(self._is_verb, range(position)))
        is_heading = self._words[start : start + 1] == [":"]
        first, verb = self._skip_to_command(start)
        commands, end = self._list_at(first, verb or ("use" if after_advice or is_heading or contrast > 1 else ""))
        limit = _NOT_AT_ALL
        if not commands and negation and verb and self._is_only_pronoun(first):
            commands, end = (in_code(self._tokens[:position]) or in_code(self._before))[:1], first + 1
        elif not commands and negation:
            commands, end, limit = self._commands_of_action(start)
        if not negation and self._at(end, "auxiliaries") > self._at(end, "alternatives"):
            return [], end  # "No `x` was run."
        if commands and self._qualifies_a_noun(commands[-1], end):
            return [], end
        commands, end = self._completed(commands, end)
        limit = max(limit, self._limit_after(end), self._opening_limit(position))
        worthwhile = [words for words in commands if _is_worth_a_pause(words, limit)]
        # Without backticks, one word with a limit is more often prose: "never use mocks in tests".
        is_sure = limit == _NOT_AT_ALL or verb == "run" or "`" in self._words[start:end]
        return [words for words in worthwhile if is_sure or _cannot_be_prose(words)], max(end, start)

    def _qualifies_a_noun(self, words: Words, end: int) -> bool:
        """Whether the last word before `end` only says which things are meant, as in "never use `node` imports"."""
        if words[1:] or is_option(words[0]) or self._ends_clause(end) or not self._tokens[end - 1].is_code:
            return False
        following = self._words[end]
        is_adverb = following.endswith(("ly", "mente"))
        return following.isalpha() and not (is_adverb or following in self._vocabulary.grammar)

    def _subject_of_verdict(self, position: int) -> tuple[list[Words], int] | None:
        """Reads "terraform destroy is forbidden", which has no backticks."""
        if position:
            return None
        first, verb = self._skip_to_command(position)
        commands, end = self._list_at(first, verb or "use")
        if not (commands and self._at(end, "verdicts")) or self._tokens[first].is_code:
            return None
        return [words for words in commands if _cannot_be_prose(words) and _is_worth_a_pause(words, _BY_PLACE)], end

    def _required_option(self, position: int) -> tuple[list[Words], int] | None:
        """Reads "always run `x` with `--y`" and "always pass `--y` to `x`", which ban `x` without it."""
        if not (length := self._at(position, "requirements")):
            return None
        first, verb = self._skip_to_command(position + length)
        one, link = self._command_at(first, verb)
        has_option_first = bool(one) and is_option(one[0])
        length = self._at(link, "means") or (self._at(link, "conditions") if has_option_first else 0)
        if not (verb and one and length) or self._at(link, "timing"):
            return None
        other, end = self._command_at(self._skip_to_command(link + length)[0], "run")
        command, option = (other, one) if has_option_first else (one, other)
        if not (command and option and is_option(option[0]) and not is_option(command[0])):
            return None
        is_unlimited = self._limit_after(end) == self._opening_limit(position) == _NOT_AT_ALL
        has_choice = self._at(end, "alternatives") > self._at(end, "reasons")
        return ([[*command, f"!{option[0]}"]], end) if is_unlimited and not has_choice else None

    def _verdict_after(self, start: int, *, is_subject: bool) -> int:
        """Returns the position of "is forbidden", or 0. A sentence's subject may be further from it: "... and is"."""
        for position in range(start, len(self._tokens)):
            is_near = position in (start, self._skip_to_command(start)[0])
            if self._at(position, "verdicts") and (is_near or (is_subject and self._follows(position, "alternatives"))):
                return position
            if self._tokens[position].is_code:
                break
        return 0

    def _is_only_pronoun(self, position: int) -> bool:
        if position >= len(self._tokens) or self._tokens[position].is_punctuation:
            return position >= len(self._tokens) or self._words[position] != "("
        after = self._skip_to_command(position + 1)[0]
        return bool(self._at(position, "pronouns")) and (self._ends_clause(after) or self._limits_at(after))

    def _contrast_at(self, position: int) -> int:
        return self._at(position, "contrasts") or self._prefers_at(position)

    def _prefers_at(self, position: int) -> int:
        pairs = self._vocabulary.phrases["preferences"]
        is_pair = any(word == self._words[position] and verb in self._words[:position][-5:] for verb, word in pairs)
        return int(is_pair and self._tokens[position - 1].plain not in (verb for verb, _ in pairs))

    def _follows(self, position: int, field: str) -> bool:
        return any(self._at(position - length, field) == length for length in (1, 2) if length <= position)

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
                command, end = found.expand(trigger), position + len(found[0].split())
                has_object = not (self._ends_clause(end) or self._words[end] in self._vocabulary.grammar)
                # "Never commit secrets" is not about every commit.
                return (
                    ([], position) if has_object and _EVERYDAY_PROGRAMS.fullmatch(command) else (command.split(), end)
                )
        return words, position + len(words)

    def _list_at(self, position: int, verb: str) -> tuple[list[Words], int]:
        """Returns the commands of a list such as "`a`, `b` (why) or `c`", and where it ends."""
        words, end = self._command_at(position, verb)
        commands = [words] if words else []
        while end > position:
            last = self._skip_aside(end)
            position = self._skip(last, ",", "/")
            joined = self._at(position, "alternatives")
            # After "and", a verb starts the advice: "do not use `a` and use `b`".
            goes_on = joined and not self._at(position, "reasons")
            start, next_verb = self._skip_to_command(position + joined) if goes_on else (position + joined, "")
            words, after = self._command_at(start, next_verb or verb)
            is_item = joined or self._ends_clause(after) or self._limits_at(after) or self._at(after, "alternatives")
            if start in (after, last) or not (is_item or self._at(after, "verdicts") or self._at(after, "fillers")):
                break
            commands += [_continuing(commands[-1], words) if commands else words] if words else []
            end = after
        return commands, end

    def _skip_aside(self, position: int) -> int:
        """Skips a remark in brackets, unless it has more commands: "`a` (or `b`)"."""
        if self._words[position : position + 1] != ["("] or ")" not in self._words[position:]:
            return position
        return position + 1 if self._at(position + 1, "alternatives") else self._words.index(")", position) + 1

    def _commands_of_action(self, start: int) -> tuple[list[Words], int, int]:
        """Reads "never discard changes with `x`". Also returns how far the action limits a ban on a whole program."""
        neglects = any(self._at(each, "neglects") for each in (start, start + 1))
        for position in range(start + 1, len(self._tokens)):
            if found := self._commands_after_link(start, position, neglects=neglects):
                return found
            is_purpose = self._at(position, "conditions") and not self._at(position, "timing")
            if self._at(position, "timing") or (is_purpose and self._at(position + 1, "run_verbs")):
                break
            # A comma may be part of a list of actions: "never tag, publish or run `x`".
            rest = range(position + 1, min(position + 6, len(self._tokens)))
            in_list = any(self._at(each, "alternatives") > self._at(each, "reasons") for each in rest)
            goes_on = self._words[position] == "," and not self._at(position + 1, "reasons")
            goes_on = goes_on and bool(
                self._at(position + 1, "examples") or (in_list and not self._is_verb(position + 1))
            )
            if (self._tokens[position].is_code and not in_list) or (self._ends_clause(position) and not goes_on):
                break
        return [], start, _NOT_AT_ALL

    def _commands_after_link(self, start: int, position: int, *, neglects: bool) -> tuple[list[Words], int, int] | None:
        """Returns the commands after "with", "such as", "or", a colon or a bracket, if they are the banned ones."""
        opens = self._words[position] in ("(", ":")
        example = self._at(position + opens, "examples")
        means = 0 if self._is_participle(position - 1) else self._at(position, "means")
        joined = 0 if self._at(position, "reasons") else self._at(position, "alternatives")
        if not (opens or example or means or joined):
            return None
        first, verb = self._skip_to_command(self._skip(position + opens + (example or means or joined), ",", "("))
        commands, end = self._list_at(first, verb or ("use" if example or means else ""))
        if not commands:
            return None
        has_option = any(map(is_option, commands[0]))
        if example or joined:
            is_banned = bool(example or verb) or len(commands[0]) > 1
        elif means:
            is_banned = has_option or not neglects or len(commands[0]) == 1
        else:  # In "(use `x`)" or "(`x` does it)", that is the advice.
            is_banned = not verb and self._ends_clause(end) and (has_option or not (neglects or commands[0][1:] == []))
        is_narrow = means and len(commands[0]) == 1 and not self._is_everywhere(start, position)
        return (commands, end, _BY_PLACE if is_narrow else _NOT_AT_ALL) if is_banned else None

    def _is_verb(self, position: int) -> bool:
        return bool(self._at(position, "use_verbs") or self._at(position, "run_verbs"))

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
        word = self._tokens[start].plain if start < len(self._tokens) else ""
        if word == "sudo" and self._at(end, "means"):
            return [["sudo", *words] for words in commands], start + 1
        if commands == [["git", "push"]] and word in ("main", "master", "develop"):
            return [["git", "push", word]], start + 1
        return commands, end

    def _limits_at(self, position: int) -> bool:
        return bool(self._at(position, "conditions") or self._at(position, "places"))

    def _limit_after(self, position: int) -> int:
        position = self._skip_aside(position)
        while (length := self._at(position, "fillers")) > self._limits_at(position):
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
        return _BY_CONDITION if self._at(start, "conditions") else _BY_PLACE

    def _is_everywhere(self, start: int, end: int) -> bool:
        stop_words = self._vocabulary.stop_words
        meaningful = [each for each in range(start, end) if self._words[each] not in stop_words]
        return bool(meaningful) and all(
            self._at(each, "everywhere") or self._at(each, "fillers") for each in meaningful
        )


def _cannot_be_prose(words: Words) -> bool:
    return bool(words[1:]) or words[0] in PACKAGE_MANAGERS or is_option(words[0])


def _is_worth_a_pause(words: Words, limit: int) -> bool:
    if limit == _NOT_AT_ALL or any(is_option(word.removeprefix("!")) for word in words):
        return True
    if _EVERYDAY_PROGRAMS.fullmatch(" ".join(words)):
        return False
    if limit == _BY_PLACE:
        return True
    if len(words) > 1:
        return words[-1] not in _EVERYDAY_LAST_WORDS
    return words[0] in PACKAGE_MANAGERS or bool({"/", ":"} & {*words[0]})


def is_well_known(words: Words) -> bool:
    is_git = words[0] == "git" and any(word in SUBCOMMANDS or word in _GIT_SUBCOMMANDS for word in words[1:2])
    return is_git or words[0] in (*PACKAGE_MANAGERS, "sudo") or bool(_EVERYDAY_PROGRAMS.fullmatch(" ".join(words)))


def in_code(tokens: list[Token]) -> list[Words]:
    return [words for token in tokens if token.is_code and (words := command_in_code(token.text))]


def _continuing(previous: Words, words: Words) -> Words:
    """Completes an item of a list from the one before: "`git push --force` or `-f`", "`git add` or `commit`"."""
    if is_option(words[0]) and words[0] not in GIT_OPTIONS:
        return [*before_options(previous), *words]
    is_subcommand = words[0] in SUBCOMMANDS or (previous[0] == "git" and words[0] in _GIT_SUBCOMMANDS)
    return [previous[0], *words] if is_subcommand and previous[1:] else words


def before_options(words: Words) -> Words:
    return words[: next((position for position, word in enumerate(words) if is_option(word)), len(words))]
