"""Reads the servers in a snippet as people paste it from a README, in any editor's dialect."""

import re
import shlex
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ctxup.base.errors import CtxupError
from ctxup.base.terminal_text import one_line
from ctxup.editors.dialect import MILLISECONDS, SECONDS, Dialect
from ctxup.editors.registry import EDITORS
from ctxup.engine.entry_values import Entry
from ctxup.formats.document import Syntax, parse
from ctxup.formats.errors import FormatError
from ctxup.secrets.recognition import names_a_secret
from ctxup.servers.definition import typed_argument
from ctxup.servers.model import Placeholder, Remote, Server, Stdio, Template, Value, Variable, parts_of, text_of
from ctxup.servers.sources.drafts import Draft, Input, input_name

MAX_SNIPPET_SIZE = 256 * 1024
_MAX_BLOCKS = 50
_LOOKALIKES = str.maketrans({"\u201c": '"', "\u201d": '"', "\u00a0": " ", "\u200b": ""})
_ELLIPSIS_LINE = r"(?m)^[ \t]*(?:\.\.\.|\u2026),?[ \t]*$"
_ADDRESS_KEYS = ("command", "cmd", "url", "serverUrl", "httpUrl", "uri")
# These keys have commands or URLs in them, but no servers.
_NOT_SERVERS = ("inputs", "hooks", "env", "headers", "repository", "icons", "author", "lsp", "formatter", "statusLine")
# What a README writes where the reader's own value goes.
_BLANK = re.compile(
    r"<[A-Za-z][\w -]{0,60}>|(?<![A-Za-z0-9])(?:"
    r"(?:[a-z]{2,6}[-_])?(?i:your|insert|replace|paste|enter)[-_](?i:[\w-]{0,60}"
    r"(?:key|token|secret|password|id|name|url|here|me|email|path|host|pat))"
    r"|YOUR[-_][A-Z0-9_-]{1,60}|[A-Z][A-Z0-9_]{0,60}_HERE|(?:[a-z]{2,6}[-_])?[xX]{5,80}"
    r")(?![A-Za-z0-9])|(?i:/(?:absolute/|full/)?path/to)(?:/[\w.-]{1,60}){1,20}",
    re.ASCII,
)


def read_snippet(text: str) -> list[Draft]:
    """Returns each server once. A README often repeats one for several editors, and then the first counts."""
    if len(text) > MAX_SNIPPET_SIZE:
        raise _refusal("It is too long for a snippet.", "Give only the part with the server in it.")
    drafts: dict[str, Draft] = {}
    errors: list[FormatError] = []
    for first_line, block in _blocks(re.sub("\r\n?", "\n", text))[:_MAX_BLOCKS]:
        try:
            data = _parse(block)
        except FormatError as error:
            errors.append(FormatError(error.cause, line=error.line and error.line + first_line))
            continue
        for name, entry in _entries(data, ""):
            drafts.setdefault(name, _draft(name, entry, _declared_inputs(data)))
    if drafts:
        return [draft for draft in drafts.values() if draft.name or len(drafts) == 1]
    if errors:
        where = f"Line {errors[0].line} of the snippet" if errors[0].line else "The snippet"
        raise _refusal(f"{where} cannot be read: {errors[0].cause}", "Check that all of it was copied.")
    raise _refusal("The snippet has no server in it.", 'It needs an entry with a "command" or a "url".')


def _refusal(cause: str, fix: str) -> CtxupError:
    return CtxupError(cause, fix, code="bad_snippet")


def _blocks(text: str) -> list[tuple[int, str]]:
    """The content of each code fence, or else the whole text, with the number of lines that come before it."""
    lines = text.split("\n")
    fences = [number for number, line in enumerate(lines) if line.lstrip().startswith(("```", "~~~"))]
    if len(fences) == 1 and not "".join(lines[fences[0] + 1 :]).strip():
        fences.insert(0, -1)  # Only the closing fence was copied.
    spans = list(zip(fences[::2], [*fences[1::2], len(lines)], strict=False)) or [(-1, len(lines))]
    return [(start + 1, textwrap.dedent("\n".join(lines[start + 1 : end]))) for start, end in spans]


def _parse(block: str) -> Any:
    """Tries each syntax, and returns the first data with a server in it. Raises the likeliest syntax's error."""
    errors: list[FormatError] = []
    for syntax, text in dict.fromkeys(_readings(block)):
        try:
            data = parse(syntax, text).data
        except FormatError as error:
            errors.append(error)
            continue
        if not errors or any(_entries(data, "")):
            return data
    raise errors[0]


def _readings(block: str) -> Iterator[tuple[Syntax, str]]:
    # A web page or a word processor may have changed the quotes and spaces.
    cleaned = re.sub(_ELLIPSIS_LINE, "", block.translate(_LOOKALIKES))
    code = re.sub(r"(?m)^[ \t]*(?://|#).*", "", cleaned).strip()
    if re.search(r"(?m)^[ \t]*(?:\[\[?[\w-]+[.\]]|[\w.-]+[ \t]*=)", code):
        yield from (("toml", block), ("toml", cleaned))
    elif re.match(r"(?:- +)?[\w.-]+:", code) and "{" not in code.partition("\n")[0]:
        yield "yaml", block
    for text in (block, cleaned):
        with_braces: tuple[Syntax, str] = ("json", "{" + text + "\n}")
        yield with_braces if code.startswith('"') else ("json", text)
        yield with_braces
        if "{" in text:  # There may be prose or a stray comma around it.
            yield "json", text[text.index("{") : text.rfind("}") + 1]


def _entries(data: Any, key: str) -> Iterator[tuple[str, Entry]]:
    """Yields everything that looks like an entry, however deep it is wrapped, with its name if it has one."""
    if isinstance(data, list):
        for item in data:
            yield from _entries(item, "")
    elif isinstance(data, dict) and _is_entry(data):
        is_wrapper = any(key == editor.dialect.container[-1] for editor in EDITORS.values())
        own_name = data.get("name") if isinstance(data.get("name"), str) else ""
        yield (key if key and not is_wrapper else own_name or ""), data
    elif isinstance(data, dict):
        for name, value in data.items():
            if name not in _NOT_SERVERS:
                yield from _entries(value, str(name))


def _is_entry(data: Entry) -> bool:
    fields = _flattened(data)
    return any(isinstance(fields.get(key), str | list) for key in (*_ADDRESS_KEYS, "args"))


def _flattened(entry: Entry) -> Entry:
    """Cline's CLI nests the fields under `transport`, and older versions of Zed under `command`."""
    rest = dict(entry)
    if isinstance(rest.get("transport"), dict):
        nested = rest.pop("transport")
        return {**rest, **nested}
    if isinstance(rest.get("command"), dict) and "path" in rest["command"]:
        nested = dict(rest.pop("command"))
        return {**rest, "command": nested.pop("path"), **nested}
    return rest


def _declared_inputs(data: Any) -> dict[str, Input]:
    """VS Code describes each `${input:id}` in a list beside the servers."""
    holder = data.get("mcp", data) if isinstance(data, dict) else None
    listed = holder.get("inputs") if isinstance(holder, dict) else None
    return {
        input_name(str(each.get("id"))): Input(str(each.get("description", "")), each.get("password") is True)
        for each in (listed if isinstance(listed, list) else ())
        if isinstance(each, dict)
    }


def _draft(name: str, entry: Entry, declared: Mapping[str, Input]) -> Draft:
    entry, shown = _flattened(entry), one_line(name, 60) or "the server"
    if isinstance(timeout := entry.get("timeout"), str) and re.fullmatch("[0-9]{1,9}", timeout):
        entry["timeout"] = int(timeout)
    dialect = _dialect_of(entry)
    _check_shapes(shown, entry, dialect)
    server = dialect.read(entry)
    if server is None or not (server.url if isinstance(server, Remote) else server.command).strip():
        raise _refusal(f"The snippet gives {shown} no command or URL.", "Check that all of it was copied.")
    inputs = dict(declared)
    notes = []
    if unread := dialect.unread_keys(entry):
        notes.append(
            f"These settings of {shown} are one editor's own, and were left out: {one_line(', '.join(unread))}."
        )
    return Draft(name, _with_inputs(_with_words_split(server), inputs), inputs, tuple(notes))


def _dialect_of(entry: Entry) -> Dialect:
    """The dialect that understands most of the entry's keys, made to guess SSE and the unit of a timeout."""
    timeout = entry.get("timeout")
    is_long = isinstance(timeout, int | float) and timeout >= 1000

    def lenient(dialect: Dialect) -> Dialect:
        has_own_key = dialect.timeout and dialect.timeout.key in entry and dialect.timeout.key != SECONDS.key
        unit = dialect.timeout if has_own_key else MILLISECONDS if is_long else SECONDS
        literal = replace(dialect, variable="", expands=frozenset(), helper_key="", may_honour=Dialect.may_honour)
        return replace(literal, plain_url="either", timeout=unit)

    tried = []
    for dialect in (lenient(editor.dialect) for editor in EDITORS.values() if editor.dialect.url_key):
        if not (misses := len(entry) + 1 if dialect.read(entry) is None else len(dialect.unread_keys(entry))):
            return dialect
        tried.append((misses, dialect))
    return min(tried, key=lambda pair: pair[0])[1]


def _check_shapes(shown: str, entry: Entry, dialect: Dialect) -> None:
    """Refuses a field of the wrong type, which the dialect would silently skip or turn into text."""
    shapes = {"args": list, dialect.env_key: dict, dialect.headers_key: dict, dialect.command_key: str | list}
    for key, shape in shapes.items():
        found = entry.get(key)
        items = found.values() if isinstance(found, dict) else found if isinstance(found, list) else [found]
        if found is not None and not (
            isinstance(found, shape) and all(isinstance(each, str | int | float) for each in items)
        ):
            wanted = "a map of names to text" if shape is dict else "a list of text" if shape is list else "text"
            raise _refusal(f"'{key}' of {shown} is not {wanted}.", "Correct the snippet.")


def _with_words_split(server: Server) -> Server:
    """Some editors take a whole command line as the command. A path may have spaces in it, and stays whole."""
    if isinstance(server, Stdio):
        server = server._replace(command=server.command.strip())
    if (
        isinstance(server, Remote)
        or server.args
        or not re.match(r"[\w.-]+ +\S", server.command)
        or "\\" in server.command
    ):
        return server
    try:
        command, *args = shlex.split(server.command)
    except ValueError:
        return server
    return server._replace(command=command, args=tuple(args))


def _with_inputs(server: Server, inputs: dict[str, Input]) -> Server:
    """Finds the placeholders, and turns each blank such as `YOUR_KEY_HERE` into an input that it adds to `inputs`."""
    blanks: dict[str, str] = {}

    def ask_for(label: str, blank: str, setting: str) -> Placeholder:
        name = input_name(label)
        while blanks.setdefault(name, blank) != blank:
            name += "_"
        inputs.setdefault(name, Input(f"in place of {blank}", names_a_secret(setting) or names_a_secret(blank)))
        return Placeholder("input", name)

    def parts(text: str, setting: str, *, is_named: bool) -> Iterator[str | Placeholder]:
        for part in parts_of(text):
            if isinstance(part, Placeholder):
                if part.kind == "input":
                    part = Placeholder("input", input_name(part.name))
                    known = inputs.get(part.name, Input())
                    inputs[part.name] = known._replace(secret=known.secret or names_a_secret(setting))
                yield part
                continue
            done = 0
            for blank in _BLANK.finditer(part):
                is_whole = is_named and re.fullmatch(rf"(?:\w+ )?{re.escape(blank[0])}", text)
                yield from (part[done : blank.start()], ask_for(setting if is_whole else blank[0], blank[0], setting))
                done = blank.end()
            yield part[done:]

    def settings(values: Mapping[str, Value]) -> dict[str, Value]:
        texts = {name: Template.parse(text_of(value)) for name, value in values.items()}
        return {name: Variable.or_text(Template.of(parts(text, name, is_named=True))) for name, text in texts.items()}

    def word(text: str, flag: str = "") -> str:
        return Template.of(parts(text, flag if flag.startswith("-") else "", is_named=False))

    if isinstance(server, Remote):
        return server._replace(url=word(Template.parse(server.url.strip())), headers=settings(server.headers))
    env = {name: text_of(value) for name, value in server.env.items()}
    words = [typed_argument(each, env) for each in (server.command, *server.args)]
    command, *args = map(word, words, ["", *words])
    return Stdio(command, tuple(args), settings(server.env), word(Template.parse(server.cwd)), server.timeout)
