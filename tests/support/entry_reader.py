"""Writes and reads four editors' entries as their documentation describes them, with none of ctxup's code."""

import base64
import json
import re
import shlex
import tomllib
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from support.sandbox import write

USER_FILES = {
    "claude": ".claude.json",
    "cursor": ".cursor/mcp.json",
    "gemini": ".gemini/settings.json",
    "codex": ".codex/config.toml",
}
PROJECT_FILES = USER_FILES | {"claude": ".mcp.json"}
# Prints the variables and arguments that it was started with.
PROGRAM = '#!/bin/sh\nenv -0\nprintf "ARGUMENT=%s\\0" "$@"\n'


class Entry(NamedTuple):
    editor: str
    path: Path
    name: str
    fields: dict
    is_on: bool


def load(path):
    text = path.read_text() if path.exists() else ""
    if path.suffix == ".toml":
        return tomllib.loads(text)
    return json.loads(re.sub(r'("(?:[^"\\]|\\.)*")|//.*', lambda found: found[1] or "", text).strip() or "{}")


def entries(home, project):
    for editor in USER_FILES:
        for path in (home / USER_FILES[editor], project / PROJECT_FILES[editor]):
            data = load(path)
            excluded = data.get("mcp", {}).get("excluded", ())
            for holder in (data, *data.get("projects", {}).values()):
                for name, fields in (holder.get("mcpServers") or holder.get("mcp_servers") or {}).items():
                    is_on = fields.get("enabled", True) if editor == "codex" else name not in excluded
                    yield Entry(editor, path, name, fields, is_on)


def write_entry(editor, path, name, server, *, local_to=None, comment="", is_on=True):
    """Adds an entry as a person would. `server` has `command`, `args` and `env`, or `url` and `headers`."""
    text = path.read_text() if path.exists() else ""
    if editor == "codex":
        table = f"mcp_servers.{json.dumps(name, ensure_ascii=False)}"
        lines = [f"[{table}]", *([] if is_on else ["enabled = false"])]
        lines += [f"{key} = {json.dumps(server[key])}" for key in ("command", "args", "url") if key in server]
        lines.append(f"[{table}.{'http_headers' if 'url' in server else 'env'}]")
        values = server.get("env") or server.get("headers") or {}
        lines += [f"{key} = {json.dumps(value)}{comment and f' # {comment}'}" for key, value in values.items()]
        write(path, text + "\n" + "\n".join(lines) + "\n")
        return
    fields, data = dict(server), load(path)
    if "url" in fields and editor == "claude":
        fields["type"] = "http"
    elif "url" in fields and editor == "gemini":
        fields["httpUrl"] = fields.pop("url")
    holder = data.setdefault("projects", {}).setdefault(str(local_to), {}) if local_to else data
    holder.setdefault("mcpServers", {})[name] = fields
    if editor == "gemini" and not is_on:
        data.setdefault("mcp", {}).setdefault("excluded", []).append(name)
    text = json.dumps(data, indent=2)
    for value in (server.get("env") or server.get("headers") or {}).values() if comment and editor == "gemini" else ():
        text = re.sub(rf"(?m){re.escape(json.dumps(value))},?$", lambda found: f"{found[0]} // {comment}", text)
    write(path, text)


def meaning(sandbox, entry):
    """What the editor's server gets in the end, in the form that `write_entry` takes. Raises if it cannot start."""
    fields = entry.fields
    words, env = [fields.get("command", ""), *fields.get("args", ())], fields.get("env", {})
    if words[0].endswith("ctxup") and words[1] == "launch":
        printed = sandbox.spawn(*words[1:], env=env).out.split("\0")
        pairs = [each.split("=", 1) for each in printed if each]
        named = {*env, *(value.partition("=")[0] for flag, value in pairwise(words) if flag == "--env")}
        args = [value for name, value in pairs if name == "ARGUMENT"]
        return [words[words.index("--") + 1].split()[0], *args], {name: value for name, value in pairs if name in named}
    if words[0] and not words[0].endswith("ctxup"):
        return [*words[0].split(), *words[1:]], env

    words = words if words[0] else shlex.split(fields.get("headersHelper") or fields.get("http_headers_helper", ""))
    url = fields.get("url") or fields.get("httpUrl") or words[words.index("--url") + 1]
    headers = dict(fields.get("headers") or fields.get("http_headers") or {})
    for flag, value in pairwise(words):
        if flag == "--header":
            headers |= [value.split(": ", 1)]
        elif flag == "--env-header":
            headers[value.partition("=")[0]] = env[value.partition("=")[2]]
    if "{secret:" in json.dumps([url, headers]):
        flags = [word for name, value in {**headers, "URL": url}.items() for word in ("--header", f"{name}: {value}")]
        headers = sandbox.run("headers", "any", "--url", url, *flags).json
        url = headers.pop("URL")
    return [url], headers


def own_records(home):
    """The text of ctxup's own files, with the journal's patches decoded. The store of secrets is left out."""
    paths = (
        path for path in home.rglob("*.json") if "ctxup" in str(path.relative_to(home)) and path.name != "secrets.json"
    )
    texts = [path.read_text() for path in paths]
    patches = (each for text in texts for each in re.findall(r'\[\d+, \d+, "([\w+/=]+)"\]', text))
    return "".join((*texts, *(base64.b64decode(each).decode(errors="replace") for each in patches)))
