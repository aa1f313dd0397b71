"""Finds the commands that a shell's command line would run. Nothing is run or expanded, and no input is an error.

Hooks use this, so it reads the line once, without `shlex`, which is slow to import and knows no substitutions.
"""

import os

MAX_LINE_LENGTH = 200_000
"""The rest of a longer line is not read."""
_MAX_NESTING = 12
_MAX_WRAPPERS = 8
_MAX_PATH_LENGTH = 4096

_BREAKS = frozenset(" \t\r\n;&|()<>")
_SPECIAL = _BREAKS | frozenset("'\"\\`$")
_REDIRECTIONS = ("<<<", "<<-", "&>>", "<<", ">>", "<&", ">&", "&>", ">|", "<>", "<", ">")
_KEYWORDS = frozenset({"if", "then", "elif", "else", "while", "until", "do", "!", "{", "}", "fi", "done", "esac"})
_NO_COMMAND = frozenset({"for", "select", "case", "[["})
_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "fish", "pwsh", "powershell", "cmd", "su"})
_FIND_ACTIONS = ("-exec", "-execdir")

# Programs that run the command in their arguments, each with its options that take a value.
_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D -R -T -U --user --group --host --prompt --chdir",
    "doas": "-u -C",
    "env": "-u -C --unset --chdir",
    "command": "",
    "builtin": "",
    "exec": "-a",
    "time": "-f -o",
    "nohup": "",
    "setsid": "",
    "nice": "-n --adjustment",
    "ionice": "-c -n",
    "stdbuf": "-i -o -e",
    "timeout": "-k -s --kill-after --signal",
    "watch": "-n --interval",
    "xargs": "-a -d -E -I -L -n -P -s --max-args --max-procs",
    "cross-env": "",
    "dotenv": "-e -f -v",
    "flock": "-w -E --timeout",
    "caffeinate": "-t -w",
}
# Before the command, these take a duration or a lock file.
_WITH_OPERAND = ("timeout", "flock")
# These do too, but in a project's environment, which is often what a rule asks for: "`uv run pytest`, not `pytest`".
_RUNNERS: dict[tuple[str, ...], str] = {
    ("npx",): "-p --package",
    ("bunx",): "-p --package",
    ("uvx",): "-p --python --from --with",
    ("uv", "run"): "-p --python --with --extra --group --package --project --directory --env-file",
    **{(tool, "run"): "" for tool in ("poetry", "pipenv", "pdm", "hatch", "pipx")},
    **{(tool, "exec"): "" for tool in ("npm", "pnpm", "yarn", "bundle")},
    **{(tool, "dlx"): "" for tool in ("pnpm", "yarn")},
    **{(tool, "run"): "" for tool in ("npm", "pnpm", "yarn", "bun", "mise")},
    **{(tool,): "-C -F --dir --filter --cwd" for tool in ("pnpm", "yarn", "bun")},
}


class Command:
    """One program and its arguments, without their quotes."""

    def __init__(self, words: list[str], start: int, redirects: list[tuple[str, str]], *, in_runner: bool) -> None:
        self.program = program_name(words[start])
        self.arguments = words[start + 1 :]
        self.prefix = words[: start + 1]
        """The words before the arguments: assignments, wrappers such as `sudo`, and the program as it was written."""
        self.redirects = redirects
        """Pairs such as (">", "out.txt")."""
        self.in_runner = in_runner
        """Whether it is started by `npx`, `uv run` or the like."""


def commands_in(line: str) -> list[Command]:
    """Returns every command of a line, also those in pipes, subshells, substitutions and `sh -c`.

    `sudo rm x` gives both `sudo` and `rm`. Quoted text, comments and here-documents give none.
    """
    return _commands(line[:MAX_LINE_LENGTH], 0)


def commands_with_folders(line: str, folder: str, home: str = "") -> list[tuple[Command, str]]:
    """Returns every command with the folder that it runs in, when the line starts in `folder`.

    It follows `cd`, `pushd` and `popd`, and gives those commands the folder that they lead to. A `cd` in a subshell is
    taken to last beyond it.
    """
    found, previous, pushed = [], folder, list[str]()
    for command in commands_in(line):
        program, before = command.program.lower(), folder
        operands = [word for word in command.arguments if word == "-" or not word.startswith("-")]
        if program == "popd" and pushed:
            folder = pushed.pop()
        elif program in ("cd", "set-location") or (program == "pushd" and operands):
            pushed += [folder] if program == "pushd" else []
            target = operands[-1] if operands else "~"
            target = previous if target == "-" else os.path.normpath(os.path.join(folder, with_home(target, home)))
            folder = target if len(target) <= _MAX_PATH_LENGTH else folder
        previous = previous if folder == before else before
        found.append((command, folder))
    return found


def with_home(word: str, home: str = "") -> str:
    """Fills in `~` or `$HOME` at the start of a path. `home` defaults to this process's."""
    start = word.replace("\\", "/").partition("/")[0]
    return (home or os.path.expanduser("~")) + word[len(start) :] if start in ("~", "$HOME", "${HOME}") else word


def words_of(line: str) -> list[str] | None:
    """Returns the words of a line, or None if it is more than one plain command, or has an unclosed quote."""
    reader = _Reader(line)
    reader.read_list()
    return reader.found[0][0] if len(reader.found) == 1 and reader.is_plain else None


def program_name(word: str) -> str:
    """Returns `git` for `/usr/bin/git` or `C:\\tools\\git.exe`."""
    name = word.replace("\\", "/").rpartition("/")[2]
    return name[:-4].lower() if name.lower().endswith((".exe", ".cmd", ".bat")) else name


def is_assignment(word: str) -> bool:
    name, equals, _ = word.partition("=")
    return bool(equals) and name.isidentifier()


def _commands(line: str, depth: int) -> list[Command]:
    reader = _Reader(line)
    reader.read_list()
    found = []
    for words, redirects in reader.found:
        start, in_runner = _skip_to_program(words), False
        for _ in range(_MAX_WRAPPERS):
            if start >= len(words):
                break
            command = Command(words, start, redirects, in_runner=in_runner)
            found.append(command)
            if script := _script_of(command):
                found += _commands(script, depth + 1) if depth < _MAX_NESTING // 3 else []
                break
            skipped, is_runner = _wrapped(command)
            if skipped is None:
                break
            start, in_runner = start + 1 + skipped, in_runner or is_runner
    return found


def _skip_to_program(words: list[str]) -> int:
    for position, word in enumerate(words):
        if word in _NO_COMMAND:
            break
        is_definition = words[0] == "function" and position < 2
        if word not in _KEYWORDS and not is_assignment(word) and not is_definition:
            return position
    return len(words)


def _script_of(command: Command) -> str:
    """Returns the command line that `sh -c` or `eval` is given."""
    arguments = command.arguments
    if command.program == "eval":
        return " ".join(arguments)
    if command.program not in _SHELLS:
        return ""
    for position, word in enumerate(arguments[:-1]):
        if word.lower() in ("/c", "-command"):
            return " ".join(arguments[position + 1 :])
        if word[:1] == "-" and word[1:].isalpha() and "c" in word and len(word) < 6:
            return next((each for each in arguments[position + 1 :] if not each.startswith("-")), "")
    return ""


def _wrapped(command: Command) -> tuple[int | None, bool]:
    """Returns the position among its arguments of a command that this one runs, and whether this one is a runner."""
    program, arguments = command.program, command.arguments
    if program == "command" and arguments[:1] in (["-v"], ["-V"]):
        return None, False
    if program in _WRAPPERS:
        position = _skip_options(arguments, 0, _WRAPPERS[program])
        return position + (program in _WITH_OPERAND), False
    if program in _SHELLS:
        return (None if "-n" in arguments[:1] else _skip_options(arguments, 0, "-o -O")), False
    if program.rstrip("0123456789.") in ("python", "py") and arguments:
        return (1 if arguments[0] == "-m" else 0 if arguments[0].endswith(".py") else None), False
    if program == "find":
        return next((position + 1 for position, word in enumerate(arguments) if word in _FIND_ACTIONS), None), False
    for runner in ((program, *arguments[:1]), (program,)):
        if runner in _RUNNERS:
            return _skip_options(arguments, len(runner) - 1, _RUNNERS[runner]), True
    if arguments[:1] in (["run"], ["exec"]) and "--" in arguments:  # As in `doppler run -- x` and `mise exec -- x`.
        return arguments.index("--") + 1, True
    return None, False


def _skip_options(words: list[str], position: int, with_value: str) -> int:
    takes_value = with_value.split()
    while position < len(words) and (words[position].startswith("-") or is_assignment(words[position])):
        position += 2 if words[position] in takes_value else 1
    return position


class _Reader:
    """Splits a line into simple commands, each as its words and its redirections."""

    def __init__(self, text: str) -> None:
        self.found: list[tuple[list[str], list[tuple[str, str]]]] = []
        self.is_plain = True
        """False once it has met an operator, a comment, a substitution or an unclosed quote."""
        self._text = text
        self._at = 0
        self._depth = 0
        self._delimiters: list[str] = []
        """Of the here-documents that start at the next line."""

    def read_list(self, closer: str = "") -> None:
        """Reads commands up to and including `closer`, or to the end."""
        text = self._text
        words: list[str] = []
        redirects: list[tuple[str, str]] = []
        open_groups = 0
        while self._at < len(text):
            character = text[self._at]
            if character in " \t\r" or text.startswith(("\\\n", "\\\r\n"), self._at):
                self._at = text.index("\n", self._at) + 1 if character == "\\" else self._at + 1
            elif character == closer and (closer == "`" or not open_groups):
                self._at += 1
                break
            elif character == "#":
                self.is_plain = False
                self._at = self._find("\n")
            elif text.startswith(("<(", ">("), self._at):
                self._substitution(2, ")")
            elif text.startswith(_REDIRECTIONS, self._at):
                redirects.append(self._redirection(closer))
            elif character in _BREAKS:
                self.is_plain = False
                self._at += 1
                if character == "(" and (text.startswith("(", self._at) or (words and words[-1].endswith("="))):
                    self._at = self._find(")")  # Arithmetic, or the items of an array.
                self.found += [(words, redirects)] if words else []
                words, redirects = [], []
                open_groups = max(open_groups + {"(": 1, ")": -1}.get(character, 0), 0)
                if character == "\n":
                    self._skip_here_documents()
            else:
                word = self._word(closer)
                # The number in `2>errors.txt` belongs to the redirection.
                if not (word.isdigit() and text.startswith(("<", ">"), self._at)):
                    words.append(word)
        self.found += [(words, redirects)] if words else []

    def _find(self, wanted: str) -> int:
        position = self._text.find(wanted, self._at)
        return len(self._text) if position < 0 else position

    def _redirection(self, closer: str) -> tuple[str, str]:
        self.is_plain = False
        operator = next(each for each in _REDIRECTIONS if self._text.startswith(each, self._at))
        self._at += len(operator)
        while self._text.startswith((" ", "\t"), self._at):
            self._at += 1
        target = self._word(closer)
        if operator in ("<<", "<<-") and target:
            self._delimiters.append(target)
        return operator, target

    def _skip_here_documents(self) -> None:
        for delimiter in self._delimiters:
            line = None
            while line != delimiter and self._at < len(self._text):
                end = self._find("\n")
                line, self._at = self._text[self._at : end].strip("\t\r"), end + 1
        self._delimiters.clear()

    def _word(self, closer: str) -> str:
        text, parts = self._text, []
        while self._at < len(text) and (character := text[self._at]) not in _BREAKS and character != closer:
            if character not in _SPECIAL:
                parts.append(character)
                self._at += 1
            elif character == "'":
                self._at += 1
                end = self._find("'")
                self.is_plain &= end < len(text)
                parts.append(text[self._at : end])
                self._at = end + 1
            elif character == '"':
                parts.append(self._quoted(1, '"'))
            elif text.startswith("$'", self._at):
                parts.append(self._quoted(2, "'"))
            else:
                parts.append(self._escape_or_expansion())
        return "".join(parts)

    def _quoted(self, opener_length: int, quote: str) -> str:
        """Reads "..." or $'...'. Only the first has substitutions."""
        text, parts = self._text, []
        special = "\\`$" if quote == '"' else "\\"
        self._at += opener_length
        while self._at < len(text) and (character := text[self._at]) != quote:
            if character in special:
                parts.append(self._escape_or_expansion())
            else:
                parts.append(character)
                self._at += 1
        self.is_plain &= self._at < len(text)
        self._at += 1
        return "".join(parts)

    def _escape_or_expansion(self) -> str:
        pair = self._text[self._at : self._at + 2]
        if pair[0] == "`":
            return self._substitution(1, "`")
        if pair == "$(":
            if not self._text.startswith("$((", self._at):
                return self._substitution(2, ")")
            self._at = self._find("))") + 2
            return "$()"
        if pair[0] == "$":
            self._at += 1
            return "$"
        self._at += 2
        # Before a letter, a backslash is more likely part of a Windows path than an escape.
        return pair if pair[1:].isalnum() else pair[1:].strip("\n")

    def _substitution(self, opener_length: int, closer: str) -> str:
        """Reads the commands inside, and returns what stands for their output in a word."""
        self.is_plain = False
        self._at += opener_length
        if self._depth < _MAX_NESTING:
            self._depth += 1
            self.read_list(closer)
            self._depth -= 1
        return "$()"
