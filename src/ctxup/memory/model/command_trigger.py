"""An item of a topic's `commands`: the words of a command that the topic is about, such as `git push --force`."""

from ctxup.base.shell import Command, commands_in, is_assignment, program_name, words_of

MAX_LENGTH = 200
_REGEX_MARKS = (".*", ".+", "\\s", "\\b", "\\w", "\\d")
# A command that only shows what it would do needs no pause, and must not use up the one that its note has.
_HARMLESS = frozenset({"--help", "--dry-run"})
# The next word is prose, as in `git commit -m push`.
_BEFORE_TEXT = frozenset({"-m", "-am", "--message", "--grep"})
_NAMES = {"pip": ("pip", "pip3"), "python": ("python", "python3"), "docker": ("docker", "docker-compose")}
_GIT_SUBCOMMANDS = frozenset(
    """
    add am apply bisect branch checkout cherry-pick clean clone commit config diff fetch gc init log merge mv notes
    prune pull push rebase reflog remote reset restore revert rm show stash status submodule switch tag worktree
    """.split()  # noqa: SIM905
)
_GIT_OPTIONS_WITH_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace")
# What a short option means depends on git's subcommand.
_GIT_SHORT_OPTIONS = {
    "commit": {"-n": "--no-verify"},
    **{subcommand: {"-n": "--dry-run"} for subcommand in ("add", "clean", "push", "rm")},
}
_SYNONYMS: dict[str, tuple[set[str], ...]] = {
    "git": ({"-f", "--force"}, {"-A", "--all"}),
    **dict.fromkeys(("npm", "pnpm", "bun"), ({"i", "install"}, {"-g", "--global"})),
    **dict.fromkeys(("docker", "docker-compose"), ({"-v", "--volumes"}, {"-a", "--all"})),
    "rm": ({"-f", "--force"}, {"-r", "-R", "--recursive"}),
}
# Longer ones are more often one option, as in `find -delete`.
_MAX_BUNDLED_OPTIONS = 4


class CommandTrigger:
    """A program, the words that must be among its arguments in any order, and the `!words` that must not.

    If `problem` is set, it matches nothing.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        words = (words_of(text) or []) if len(text) <= MAX_LENGTH else []
        start = next((position for position, word in enumerate(words) if not is_assignment(word)), len(words))
        self._assignments = set(words[:start])
        self.program = program_name(words[start]) if words[start:] else ""
        arguments = words[start + 1 :]
        self._present = [part for word in arguments if not word.startswith("!") for part in _parts(word)]
        self._absent = [word[1:] for word in arguments if word.startswith("!")]
        if self.program == "docker-compose" and self._present:
            self.program, self._present = "docker", ["compose", *self._present]
        self.problem = self._problem(words)

    def _problem(self, words: list[str]) -> str:
        if len(self.text) > MAX_LENGTH:
            return f"is longer than {MAX_LENGTH} characters"
        if self.text.startswith("^") or self.text.endswith("$") or any(mark in self.text for mark in _REGEX_MARKS):
            return "is a regular expression; give plain words, such as `git push --force`"
        if not words or not self.text.isprintable():
            return "must be the words of one command, with no |, &&, ;, #, redirection or unclosed quote"
        if not self.program or self.program.startswith(("-", "!")) or set(self.program) & set("*? []{}"):
            return "must start with the name of a program"
        if self.program.endswith(":"):
            return "is a key with a value; give a list of commands"
        if any(word.endswith(":*") or (word.startswith("-") and "*" in word.partition("=")[0]) for word in words):
            return "has a wildcard; leave it out, since a command may always have more arguments"
        if "" in self._absent:
            return "has a ! with no word after it; write it as in `uv sync !--frozen`"
        return ""

    def matches(self, commands: "Commands") -> bool:
        keep_text = not _BEFORE_TEXT.isdisjoint(self._present)
        candidates = commands.of_program(self.program, keep_text=keep_text)
        return not self.problem and any(self._matches(command, given) for command, given in candidates)

    def _matches(self, command: Command, given: set[str]) -> bool:
        # `pytest` alone means the bare program, but `prisma migrate reset` does the same harm under `npx`.
        # So does a script such as `db:reset`, which has no other way to run.
        if command.in_runner and not self._present and ":" not in self.program:
            return False
        # And `python` alone is the subject of "use `python3`, not `python`".
        if self.program == "python" != command.program and not self._present:
            return False
        # The two spellings of Compose do the same, but a trigger for only one is about the spelling.
        if command.program == "docker-compose" != self.program and not (
            "compose" in self._present and self._present[1:]
        ):
            return False
        if not all(_has(given, word) for word in self._present):
            return False
        # `git stash push -f` has the words of `git push --force`, and is another command.
        names_subcommand = self.program == "git" and not _GIT_SUBCOMMANDS.isdisjoint(self._present)
        if names_subcommand and _git_subcommand(command) not in self._present:
            return False
        if given & _HARMLESS.difference(self._present) or not self._assignments.issubset(command.prefix):
            return False
        return not any(_is_in_prefix(word, command) or _has(given, word) for word in self._absent)


def command_problem(text: str) -> str:
    """Completes the sentence "This trigger ...", or returns "" if it is sound."""
    return CommandTrigger(text).problem


class Commands:
    """The commands of some lines. Their words are worked out once, however many triggers ask."""

    def __init__(self, *lines: str) -> None:
        self._commands = [command for line in lines for command in commands_in(line)]
        self._by_program: dict[tuple[str, bool], list[tuple[Command, set[str]]]] = {}

    def of_program(self, program: str, *, keep_text: bool) -> list[tuple[Command, set[str]]]:
        """Returns one program's commands, each with its arguments in every spelling that a trigger could have."""
        if (program, keep_text) not in self._by_program:
            own = [command for command in self._commands if command.program in _NAMES.get(program, (program,))]
            self._by_program[program, keep_text] = [(each, _given_words(each, keep_text=keep_text)) for each in own]
        return self._by_program[program, keep_text]


def _parts(word: str) -> list[str]:
    """Gives `--env=prod` and `--env prod` the same words, and also `./build/` and `build`."""
    if word.startswith("-"):
        return word.split("=", 1)
    return [word.removeprefix("./").rstrip("/") or word[:1]]


def _bundled(word: str) -> list[str]:
    """Returns `-r` and `-f` for `-rf`."""
    letters = word[1:]
    is_bundle = word.startswith("-") and letters.isalpha() and len(letters) <= _MAX_BUNDLED_OPTIONS
    return [f"-{letter}" for letter in letters] if is_bundle else []


def _given_words(command: Command, *, keep_text: bool) -> set[str]:
    given: set[str] = set()
    for previous, word in zip(["", *command.arguments], command.arguments, strict=False):
        if keep_text or previous not in _BEFORE_TEXT or word.startswith("-"):
            given.update(_parts(word), _bundled(word))
    if command.program == "git":
        given |= _implied_by_git(_git_subcommand(command), given)
    if command.program == "docker-compose":
        given.add("compose")
    if command.program in ("pnpm", "yarn"):
        given.add("run")  # It is optional there.
    for synonyms in _SYNONYMS.get(command.program, ()):
        if given & synonyms:
            given |= synonyms
    return given


def _is_in_prefix(word: str, command: Command) -> bool:
    """`pytest !python` spares `.venv/bin/python3 -m pytest` too."""
    names = (word,) if word == "docker" else _NAMES.get(word, (word,))  # `!docker` tells the two spellings apart.
    return word in command.prefix or any(program_name(each) in names for each in command.prefix)


def _git_subcommand(command: Command) -> str:
    pairs = zip(["", *command.arguments], command.arguments, strict=False)
    return next((word for before, word in pairs if word[:1] != "-" and before not in _GIT_OPTIONS_WITH_VALUE), "")


def _implied_by_git(subcommand: str, given: set[str]) -> set[str]:
    implied = {long for short, long in _GIT_SHORT_OPTIONS.get(subcommand, {}).items() if short in given}
    if subcommand == "push":
        # `HEAD:main` pushes to main, and `+main` does so by force.
        implied |= {word.rpartition(":")[2].removeprefix("+") for word in given}
        implied |= {"--force" for word in given if word.startswith("+")}
    return implied


def _has(given: set[str], word: str) -> bool:
    return given.issuperset(_parts(word)) or (bool(options := _bundled(word)) and given.issuperset(options))
