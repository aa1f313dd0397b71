"""Editors' config files: samples as people keep them, and a reader that shares no code with ctxup."""

import json
import re
import tomllib

from ruamel.yaml import YAML

from ctxup.editors.registry import EDITORS

WITH_MCP = [editor for editor in EDITORS if editor != "aider"]
SYSTEMS = ("linux", "macos", "windows")

_JSON = """{
  "big": 9007199254740993,
  "ratio": 1.0,
  "note": "café // not a comment /* nor this */",
  "ROOT": {
    "theirs": {"command": "x", "args": [], "env": {}}
  },
  "empty": {}
}
"""
_TOML = '''# mine
model = "café # not a comment"
big = 9007199254740993
ratio = 1.0
text = """
[ROOT.opencontext]
"""

[ROOT.theirs] # keep
command = "x"
args = []

# about the next one
[other]
empty = {}
'''
_TOML_LIST = _TOML.replace("[ROOT.theirs] # keep", '[[ROOT]] # keep\nname = "theirs"')
_YAML = """# mine
model: "café # not a comment"
ratio: 1.0
ROOT:
  theirs: # keep
    cmd: x
    args: []
# about the next one
empty: {}
"""


def one_editor_per(trait):
    """The ids of the first editor with each value of `trait(adapter)`, among those that have an MCP config."""
    first = {}
    for editor in WITH_MCP:
        first.setdefault(trait(EDITORS[editor]), editor)
    return list(first.values())


def layout_of(dialect):
    return f"{dialect.syntax} list" if dialect.name_key else dialect.syntax


def by_name(servers):
    """A file's entries as a map, also if the file has them as a list."""
    if not isinstance(servers, list):
        return servers or {}
    return {each["name"]: {key: value for key, value in each.items() if key != "name"} for each in servers}


def _common(text):
    return {
        "plain": text.encode(),
        "crlf": text.replace("\n", "\r\n").encode(),
        "no final newline": text.rstrip("\n").encode(),
        "bom": text.encode("utf-8-sig"),
        "utf-16": text.encode("utf-16"),
        "empty": b"",
        "blank": b" \n\n",
    }


def awkward_files(dialect):
    """Valid files, by what is awkward about them."""
    files = {
        "json": {
            **_common(_JSON),
            "comments": _JSON.replace('"x", ', '"x", /* in */ ').replace("{\n", "{ // top\n").encode(),
            "trailing commas": _JSON.replace("{}}\n", "{},},\n").replace("{}\n}", "{},\n}").encode(),
            "tabs": _JSON.replace("  ", "\t").encode(),
            "one line": json.dumps(json.loads(_JSON), separators=(",", ":")).encode(),
            "only comments": b"// nothing yet\n",
            "empty object": b"{\n}",
            "empty map": b'{ "ROOT": { } }\n',
            "no map": b'{\n    "theme": "dark"\n}\n',
        },
        "toml": {
            **_common(_TOML),
            "dotted keys": b'ROOT.theirs.command = "x"\nmodel = "m"\n',
            "inline table": b'ROOT = { theirs = { command = "x" } }\nmodel = "m"\n',
            "quoted names": b'["ROOT"."their server"]\ncommand = "x"\n',
            "out of order": b'[ROOT.a]\ncommand = "x"\n[other]\nk = 1\n[ROOT.a.env]\nK = "v"\n',
            "only comments": b"# nothing yet",
            "empty map": b"[ROOT]\n",
            "header below its tables": b"[ROOT.a]\n\n[ROOT]\n",
        },
        "toml list": {
            **_common(_TOML_LIST),
            "inline list": b'ROOT = [{ name = "theirs", command = "x" }]\nmodel = "m"\n',
            "empty list": b"ROOT = []\n\n[other]\nk = 1\n",
            "out of order": b'[[ROOT]]\nname = "a"\n[other]\nk = 1\n[ROOT.env]\nK = "v"\n',
            "no list": b'# mine\nmodel = "m"\n\n[[other]]\nname = "x"\n',
            "only comments": b"# nothing yet",
        },
        "yaml": {
            **_common(_YAML),
            "flow": b"ROOT: {theirs: {cmd: x}}\n",
            "null map": b"ROOT:\nmodel: m\n",
            "only comments": b"# nothing yet\n",
            "document start": b"# top\n---\nmodel: m\n",
        },
    }[layout_of(dialect)]
    root = dialect.container[0]
    return {
        name: data.replace("ROOT".encode(codec := "utf-16-le" if name == "utf-16" else "utf-8"), root.encode(codec))
        for name, data in files.items()
    }


def broken_files(dialect):
    """Files that must be refused, each with the line to be named."""
    files = {
        "json": {
            "syntax error": ('{\n  "a": 1\n  "b": 2\n}\n', 3),
            "cut short": ('{\n  "ROOT": {\n    "a": {', 3),
            "duplicate key": ('{\n  "ROOT": {},\n  "ROOT": {}\n}\n', 3),
            "wrong root": ("[]\n", 1),
            "wrong map": ('{\n  "ROOT": []\n}\n', 2),
        },
        "toml": {
            "syntax error": ("a = 1\nb = = 2\n", 2),
            "duplicate key": ("[ROOT.a]\n[ROOT.a]\n", 2),
            "wrong map": ('a = 1\nROOT = "x"\n', 2),
        },
        "toml list": {
            "syntax error": ("a = 1\nb = = 2\n", 2),
            "wrong list": ("a = 1\n[ROOT.theirs]\n", 2),
        },
        "yaml": {
            "syntax error": ("a: 1\nb: c: d\n", 2),
            "duplicate key": ("ROOT: {}\nROOT: {}\n", 2),
            "wrong map": ("a: 1\nROOT: [x]\n", 2),
        },
    }[layout_of(dialect)]
    return {name: (text.replace("ROOT", dialect.container[0]).encode(), line) for name, (text, line) in files.items()}


def text_of(data):
    return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")


def load(path, syntax=None):
    text = text_of(path.read_bytes())
    syntax = syntax or {".toml": "toml", ".yaml": "yaml", ".yml": "yaml"}.get(path.suffix, "json")
    if syntax == "toml":
        return tomllib.loads(text)
    if syntax == "yaml":
        return YAML(typ="safe", pure=True).load(text) or {}
    string = r'("(?:[^"\\]|\\.)*")'
    text = re.sub(rf"{string}|//[^\n]*|/\*.*?\*/", lambda match: match[1] or "", text, flags=re.S)
    return json.loads(re.sub(rf"{string}|,(?=\s*[}}\]])", lambda match: match[1] or "", text).strip() or "{}")


def config_of(sandbox, editor, server="opencontext", project=None):
    return EDITORS[editor].configs(sandbox.host(), project, server)[0]


def entry_of(sandbox, editor, server="opencontext", project=None):
    """None if there is no such entry."""
    config = config_of(sandbox, editor, server, project)
    servers = load(config.path).get(config.dialect.container[0]) if config.path.exists() else None
    return by_name(servers).get(server)


def edit_json(path, change):
    data = load(path)
    change(data)
    path.write_text(json.dumps(data, indent=2) + "\n")


def only_gained(before, after):
    """Whether every character of `before` is still in `after`, in order."""
    rest = iter(after)
    return all(character in rest for character in before)


def files_holding(sandbox, text):
    """Every file of the sandbox with this text, outside ctxup's own private ones."""
    private = ("credentials.json", "displaced.json", "journal")
    return sorted(
        name
        for name, (content, _, _) in sandbox.snapshot(state=True).items()
        if isinstance(content, bytes)
        and text.encode() in content
        and not ("ctxup" in name and any(each in name for each in private))
    )
