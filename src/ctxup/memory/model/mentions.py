"""Splits prose into sentences of tokens, and recognises the commands that it mentions, in backticks or not.

No list of programs is needed: a command is known by its shape, and by not being made of ordinary words.
"""

import re

from ctxup.base.shell import is_assignment, words_of
from ctxup.memory.language.base import BanWords, Language
from ctxup.memory.language.words import unaccented

_TOKEN = re.compile(
    r"``\s?(?P<a>[^\n]{1,300}?)\s?``|`(?P<b>[^`\n]{1,300})`"
    r"|(?<!\w)(?:[\"\u201c](?P<c>[^\"`\u201d\n]{1,300})[\"\u201d]|'(?P<d>[^'`\n]{1,300})'(?!\w))"
    r"|\b(?:[eE]\.g|i\.e|e[jx])\.|[^\s`,;()!?*\"\u2014\u2013]*[^\s`,;:.()!?*\"\u2014\u2013]|\n|[^\s*\"`]"
)
# A name, a path that is evidently a program's, a script, or a PowerShell cmdlet. `origin/main` is none of them.
_PROGRAM = re.compile(
    r"(?:(?:\.|[\w./~-]*(?:bin|scripts?|tools))/(?:[\w.-]+/)*)?[a-z0-9][a-z0-9_+-]*(?:\.\d+)?"
    r"|[\w./~-]+\.(?:sh|py|ps1|rb)|[A-Z][a-z]+-[A-Z]\w+"
)
_PLACEHOLDER = re.compile(r"[<\[{$].*|.*(?:\.\.\.|\u2026)(?<!/\.\.\.)|[A-Z][A-Z_]+(?<!HEAD)(?<!POST)(?<!DELETE)|.* .*")
# Rules about code put these in backticks too.
_CODE_WORDS = frozenset(
    """
    any as assert async await bool break catch class const continue def del else enum eval except expect export extends
    false float for from function global goto if import int interface lambda let new nil none null object panic pass
    print printf println raise require return self static str string struct super switch this throw true try type
    undefined unknown unsafe unwrap use var void while with yield main master
    """.split()  # noqa: SIM905
)
# These are everyday words too, and would be taken for prose.
_VERB_PROGRAMS = ("go", "make")
# Rules name these without backticks, and in capitals, more often than any others.
PACKAGE_MANAGERS = frozenset({"npm", "npx", "pnpm", "yarn", "bun", "pip", "pipenv", "poetry", "conda", "uv"})
SUBCOMMANDS = frozenset(
    """
    add apply build create delete deploy destroy dev down init install publish pull push remove reset run start stop
    test up update upgrade
    """.split()  # noqa: SIM905
)
_ARGUMENTS_LIKE_GRAMMAR = frozenset({"all", "get", "stop", "system", "up"})
_ARGUMENTS_LIKE_PROSE = frozenset({"apply", "archive", "disable", "enable", "provision", "status", "version"})
_MAX_WORDS = 6
# In a sentence. Reading one takes time in proportion to the square of this.
_MAX_TOKENS = 120


class Token:
    def __init__(self, text: str, *, is_code: bool) -> None:
        self.text = text
        self.plain = unaccented(text)
        self.is_code = is_code
        """Whether it was in backticks or quotes."""
        self.is_punctuation = not is_code and not any(map(str.isalnum, text))


class Vocabulary:
    """One language's `BanWords`, split into phrases."""

    def __init__(self, language: type[Language], bans: type[BanWords]) -> None:
        fields = [field for field in vars(BanWords) if not field.startswith("_") and field != "idioms"]
        self.phrases = {
            field: sorted(filter(None, map(str.split, getattr(bans, field).split(","))), key=len, reverse=True)
            for field in fields
        }
        """By field, the longest first."""
        self.idioms = bans.idioms
        self.stop_words = frozenset(language.stop_words.split())
        self.common = self.stop_words | {*language.very_common_words.split(), *language.everyday_words.split()}
        joining = ("fillers", "alternatives", "means", "conditions", "places", "reasons", "contrasts", "negations")
        self.grammar = (self.stop_words | set(self.first_words(*joining))) - _ARGUMENTS_LIKE_GRAMMAR
        """The words that end a command that has no backticks."""
        self.typical = self.grammar | set(self.first_words("run_verbs", "use_verbs", "verdicts"))
        """The words by which a ban in this language is recognised."""

    def first_words(self, *fields: str) -> tuple[str, ...]:
        return tuple(phrase[0] for field in fields for phrase in self.phrases[field])

    def looks_like_prose(self, word: str) -> bool:
        """Whether it is a plural, or has another ending that names of programs seldom have."""
        is_exempt = len(word) <= 4 or word in _ARGUMENTS_LIKE_PROSE or _is_script(word)
        return not is_exempt and word.endswith(("s", *self.first_words("prose_endings")))


def sentences(text: str) -> list[list[Token]]:
    """A line that ends with a colon goes on in the list below it, as if that had commas."""
    text = re.sub(r":\s*\n((?:[ \t]*[-*] .*\n?)+)", lambda found: f": {_inline(found[1])}\n", text)
    text = re.sub(r"(?<=[\w`,])\n(?=[a-z`])", " ", text)
    text = text.replace("\ufe0f", "")
    found: list[list[Token]] = [[]]
    for match in _TOKEN.finditer(text):
        is_argument = match[0] == "." and text[match.start() - 1 : match.start()] == " "  # As in: git add .
        if match[0] in (".", "!", "?", ";", "\n") and not is_argument:
            found.append([])
        elif re.fullmatch(r"(?!and/or)[a-z]{2,}(?:/[a-z]{2,})+", match[0]):  # As in: not npm/yarn
            found[-1] += [Token(part, is_code=False) for part in re.split("(/)", match[0])]
        else:
            found[-1].append(Token(match[match.lastgroup or 0], is_code=bool(match.lastgroup)))
    return [sentence[:_MAX_TOKENS] for sentence in found if sentence]


def _inline(items: str) -> str:
    """Joins a list's items. Of one that starts with code, the rest is an explanation."""
    lines = (line.strip()[2:] for line in items.strip().split("\n"))
    return ", ".join(code[0] if (code := re.match(r"`[^`]+`", line)) else f"\n{line}\n" for line in lines)


def is_option(word: str) -> bool:
    return re.match(r"--?[A-Za-z\d]", word) is not None


def _is_script(word: str) -> bool:
    """Whether the word is like `build:all`, the name of a package manager's script."""
    return re.fullmatch(r"(?!node:|bun:)[a-z][\w-]*(?::[a-z][\w-]*)+", word) is not None


def command_in_code(code: str) -> list[str]:
    """Returns the words of a command in backticks, without placeholders. It may also be only an option or a script."""
    words = words_of(re.sub(r"<[\w .|/-]+>|\[[^\]]*\]", "$_", code.strip().removeprefix("$ "))) or []
    start = next((position for position, word in enumerate(words) if not is_assignment(word)), None)
    if start is None or {"=", "==", "=>"} & {*words}:
        return []
    if not (is_option(words[0]) or _is_script(words[0]) or _is_program(words[start])):
        return []
    if words[0] in ("sh", "bash") and words[1:] and words[1].endswith(".sh"):
        del words[0]  # A script does the same however it is started.
    if words[-1] == "*" and words[0] != "rm" and words[-2:-1] != ["add"]:
        del words[-1]
    arguments = (word.partition("=")[0] if "=$" in word else word for word in words[start + 1 :])
    return [*words[: start + 1], *(word for word in arguments if word and not _PLACEHOLDER.fullmatch(word))]


def _is_program(word: str) -> bool:
    return _PROGRAM.fullmatch(word) is not None and word not in _CODE_WORDS and not word.isdigit()


def command_in_prose(tokens: list[Token], vocabulary: Vocabulary, verb: str) -> list[str]:
    """Returns the command that these tokens start with, if they do.

    The weaker the `verb` before it ("run", "use" or ""), the more it has to look like a command.
    """
    words: list[str] = []
    for token in tokens[:_MAX_WORDS]:
        is_word = not token.is_code and token.text.isascii() and (not token.is_punctuation or token.text == ".")
        if not is_word or (token.plain in vocabulary.grammar and (words or token.plain not in _VERB_PROGRAMS)):
            break
        words.append(token.plain if token.plain in PACKAGE_MANAGERS else token.text)
    if not words or not (is_option(words[0]) or _is_program(words[0])):
        return []
    if any(map(is_option, words)):
        return words
    program = words[0]
    if "/" in program or "." in program:
        return words if program.startswith("./") or verb == "run" else []
    if program == "git":
        return [] if any(map(vocabulary.looks_like_prose, words[1:2])) else words
    if program in vocabulary.common and program not in _VERB_PROGRAMS:
        return []
    if vocabulary.looks_like_prose(program):  # So do `rails` and `serverless`, which the next word gives away.
        return words if verb and any(word in SUBCOMMANDS or _is_script(word) for word in words[1:2]) else []
    if verb == "run":
        return [] if len(words) == 2 and vocabulary.looks_like_prose(words[1]) else words
    if program in _VERB_PROGRAMS and (verb != "use" or len(words) == 1):
        return []
    if any(vocabulary.looks_like_prose(word) or not word.islower() for word in words[1:]):
        return []
    return words if verb == "use" or not re.search("[aeiouy]", program) else []
