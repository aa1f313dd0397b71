"""`add --from`."""

import json

import pytest

from ctxup.servers.model import Remote, Stdio, Variable
from ctxup.servers.sources.snippet import read_snippet
from support.configs import entry_of, files_holding
from support.sandbox import write
from support.terminal import Terminal

URL = "https://example.com/mcp"
KEY = "k3y-9f8e7d6c5b4a"
ENTRY = '{"command": "npx", "args": ["-y", "weather"], "env": {"UNITS": "c"}}'
WRAPPED = f'{{"mcpServers": {{"weather": {ENTRY}}}}}'
TOML = '[mcp_servers.weather]\ncommand = "npx"\nargs = ["-y", "weather"]\nenv = { UNITS = "c" }\n'
WITH_BLANK = '"weather": {"command": "run", "args": ["/path/to/data"], "env": {"API_KEY": "YOUR_KEY_HERE"}}'
FORMS = {
    "wrapped": WRAPPED,
    "no wrapper": f'{{"weather": {ENTRY}}}',
    "no outer braces": f'"mcpServers": {{"weather": {ENTRY}}}',
    "neither, and a comma": f'  "weather": {ENTRY},\n',
    "with a name inside": ENTRY.replace("{", '{"name": "weather", ', 1),
    "comments": f'// Add this:\n{{"mcpServers": {{ /* yours */ "weather": {ENTRY}, }} }}',
    "an ellipsis": f'{{"mcpServers": {{\n  ...\n  "weather": {ENTRY},\n  ...\n}}}}',
    "curly quotes": WRAPPED.replace('"weather":', "\u201cweather\u201d:\u00a0"),
    "prose": f"Add this to your config:\n\n{WRAPPED}\n\nThen restart.",
    "a README": f"# Setup\r\n```sh\r\nnpm i\r\n```\r\n```json\r\n{WRAPPED}\r\n```\r\nCodex:\r\n```toml\r\n{TOML}```",
    "half a fence": f"{WRAPPED}\n```\n",
    "an indented fence": "1. Add:\n   ```toml\n" + "".join(f"   {line}\n" for line in TOML.split("\n")) + "   ```",
    "toml": TOML,
    "toml from a web page": TOML.replace(" = ", "\u00a0= ").replace("\n", "\r"),
    "vscode settings": f'{{"mcp": {{"servers": {{"weather": {ENTRY}}}}}}}',
    "opencode": '{"mcp": {"weather": {"type": "local", "command": ["npx", "-y", "weather"], '
    '"environment": {"UNITS": "c"}, "enabled": true}}}',
    "old zed": '{"context_servers": {"weather": {"command": ' + ENTRY.replace('"command"', '"path"') + "}}}",
    "goose": "extensions:\n  weather:\n    cmd: npx\n    args: [-y, weather]\n    envs: {UNITS: c}\n",
    "one line of command": '{"weather": {"command": "npx -y weather", "env": {"UNITS": "c"}}}',
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_server(form):
    (draft,) = read_snippet(FORMS[form])
    assert draft == ("weather", Stdio("npx", ("-y", "weather"), {"UNITS": "c"}), {}, ())


@pytest.mark.parametrize(
    ("entry", "server"),
    [
        ({"serverUrl": URL}, Remote(URL)),
        ({"httpUrl": URL, "timeout": 30000}, Remote(URL, timeout=30)),
        ({"type": "streamableHttp", "url": URL, "timeout": 60}, Remote(URL, timeout=60)),
        ({"url": URL, "timeout": "60"}, Remote(URL, timeout=60)),
        ({"type": "sse", "url": URL}, Remote(URL, transport="sse")),
        ({"transport": "sse", "url": URL}, Remote(URL, transport="sse")),
        ({"url": f"{URL}/sse"}, Remote(f"{URL}/sse", transport="sse")),
        ({"url": URL, "headers": {"A": "Bearer {env:T}"}}, Remote(URL, {"A": Variable("T", "Bearer ")})),
        ({"url": URL, "bearer_token_env_var": "T"}, Remote(URL, {"Authorization": Variable("T", "Bearer ")})),
        (
            {"command": "C:\\My Tools\\x.exe", "env": {"N": 1, "B": True}},
            Stdio("C:\\My Tools\\x.exe", (), {"N": "1", "B": "true"}),
        ),
    ],
)
def test_each_dialects_keys_are_understood(entry, server):
    assert read_snippet(json.dumps(entry)) == [("", server, {}, ())]


@pytest.mark.parametrize(
    ("value", "asked"),
    [
        ("YOUR_KEY_HERE", ["SETTING"]),
        ("<your-api-key>", ["SETTING"]),
        ("Bearer your-token-here", ["SETTING"]),
        ("sk-xxxxxxxx", ["SETTING"]),
        ("postgres://<user>:<password>@db/x", ["user", "password"]),
        ("${input:my.key}", ["my_key"]),
        ("yourkit", []),
        ("enterprise-server", []),
        ("a < b > c", []),
        ("${KEY}", []),
    ],
)
def test_a_blank_becomes_a_question(value, asked):
    (draft,) = read_snippet(json.dumps({"command": "run", "env": {"SETTING": value}}))
    assert list(draft.open_inputs) == asked


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "has no server"),
        ('{"mcpServers": {}}', "has no server"),
        ('Intro\n```json\n{"a": {\n  "command": "x"\n  "args": []\n}}\n```', "Line 5 of the snippet"),
        ('{"a": {"command": "x", "args": "-y z"}}', "'args' of a is not a list"),
        ('{"a": {"command": "x", "env": {"K": null}}}', "'env' of a is not a map"),
        ('{"a": {"args": ["x"]}, "b": {"command": "y"}}', "gives a no command"),
        ('{"a": {"url": "http://example.com"}}', "--allow-http"),
        ('{"opencontext": {"command": "x"}}', "a provider's entry"),
        (ENTRY, "does not name its server"),
    ],
)
def test_a_bad_snippet_is_refused_with_its_cause(sandbox, text, said):
    before = sandbox.snapshot(state=True)
    result = sandbox.run("add", "--from", "-", "--editors", "cursor", stdin=text, code=None)
    assert result.code and said in result.err and sandbox.snapshot(state=True) == before


def test_several_servers_are_one_run_and_a_name_picks_one(sandbox):
    servers = {"io.github.acme/my.docs": {"url": URL, "autoApprove": ["x"]}, "db": {"command": "db"}}
    write(sandbox.project / "snippet.json", json.dumps({"mcpServers": servers}).encode("utf-16"))
    said = sandbox.run("add", "--from", "snippet.json", "--editors", "codex").out
    assert entry_of(sandbox, "codex", "my-docs") == {"url": URL} and entry_of(sandbox, "codex", "db")
    assert "called my-docs" in said and "left out: autoApprove" in said
    sandbox.run("undo")
    sandbox.run("add", "db", "--from", "snippet.json", "--editors", "codex", "--timeout", "5")
    assert entry_of(sandbox, "codex", "db")["tool_timeout_sec"] == 5 and not entry_of(sandbox, "codex", "my-docs")


def test_a_blank_is_never_written_and_the_advice_works(sandbox):
    add = ("add", "--from", "-", "--editors", "cursor")
    refused = sandbox.run(*add, stdin=WITH_BLANK, code=1)
    assert "--input path_to_data=VALUE --secret API_KEY" in refused.err
    assert entry_of(sandbox, "cursor", "weather") is None
    assert "Did you mean 'API_KEY'" in sandbox.run(*add, "--input", "APIKEY=1", stdin=WITH_BLANK, code=2).err
    sandbox.run(*add, "--input", "path_to_data=/d", "--input", "API_KEY=${MINE}", stdin=WITH_BLANK)
    entry = entry_of(sandbox, "cursor", "weather")
    assert (entry["args"], entry["env"]) == (["/d"], {"API_KEY": "${env:MINE}"})


def test_a_terminal_takes_the_paste_and_stores_the_key_that_it_asks_for(sandbox):
    with Terminal(sandbox, "add", "--from", "-", "--editors", "cursor") as terminal:
        terminal.see("Paste the snippet").press(f"{WITH_BLANK}\n\x04")
        terminal.answer("path_to_data", "/d").answer("API_KEY", KEY).finish()
    assert KEY not in terminal.raw and files_holding(sandbox, KEY) == ["home/.local/share/ctxup-data/secrets.json"]
    assert entry_of(sandbox, "cursor", "weather")["args"][-2:] == ["run", "/d"]


@pytest.mark.parametrize("arguments", [("x", "--json", ENTRY), ("--json", WRAPPED), ("x", "--", WITH_BLANK)])
def test_json_is_not_installed_as_a_command(sandbox, arguments):
    assert "--from" in sandbox.run("add", "--editors", "cursor", *arguments, code=2).err
    assert entry_of(sandbox, "cursor", "x") is None
