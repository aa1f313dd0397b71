"""`secure`, `launch` and `add --secret`: a server's secrets leave the files and still reach the server."""

import base64
import json
import os
import re
import signal
import subprocess
import sys

import pytest

from ctxup.editors.registry import EDITORS
from support.configs import WITH_MCP, edit_json, entry_of, load
from support.sandbox import CTXUP, write

TOKEN = "ghp_" + "a1B2c3D4e5" * 4
SHOW = "import json, os, sys; print(json.dumps([os.environ.get('API_TOKEN'), os.getcwd(), *sys.argv[1:]]))"
COMMAND = {"command": sys.executable, "args": ["-c", SHOW]}

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="These start the entries as a POSIX editor would.")


def with_entry(sandbox, entry, path=".cursor/mcp.json", folder=None):
    text = json.dumps({"mcpServers": {"gh": entry, "other": {"command": "x"}}}, indent=3)
    return write((folder or sandbox.home) / path, text)


def started(sandbox, entry, **options):
    return sandbox.spawn(*entry["args"], program=(entry["command"],), env=entry.get("env"), **options)


def files_with(sandbox, secret):
    """Every file that has the secret, also inside the journal's encoded patches."""
    found = []
    for path in (path for path in sandbox.root.rglob("*") if path.is_file() and not path.is_symlink()):
        data = path.read_bytes()
        encoded = re.findall(rb'"((?:[A-Za-z0-9+/]{4}){4,}(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?)"', data)
        if any(secret.encode() in each for each in (data, *map(base64.b64decode, encoded))):
            found.append(path.name)
    return found


@pytest.mark.parametrize(
    ("more", "arguments"),
    [
        ({"env": {"API_TOKEN": TOKEN, "MODE": "ro"}}, []),
        ({}, ["--token", TOKEN]),
        ({}, [f"--api-key={TOKEN}"]),
        ({}, ["--header", f"Authorization: Bearer {TOKEN}"]),
        ({}, [f"postgresql://app:{TOKEN}@localhost/db"]),
    ],
)
@pytest.mark.slow
def test_a_secret_leaves_the_file_reaches_the_server_and_comes_back_with_undo(sandbox, more, arguments):
    entry = {**COMMAND, "args": [*COMMAND["args"], *arguments], **more, "autoApprove": ["x"]}
    config = with_entry(sandbox, entry)
    original, expected = config.read_bytes(), started(sandbox, entry).out

    preview = sandbox.run("secure", "--dry-run")
    assert files_with(sandbox, TOKEN) == ["mcp.json"]
    result = sandbox.run("secure")

    secured = load(config)["mcpServers"]["gh"]
    assert files_with(sandbox, TOKEN) == ["secrets.json"] and TOKEN not in preview.text + result.text
    assert re.search(r"\{secret:[^}]+\}", json.dumps(secured))[0] in preview.out
    assert secured["autoApprove"] == ["x"] and started(sandbox, secured).out == expected
    sandbox.run("secure", "--check")
    sandbox.run("undo")
    assert config.read_bytes() == original


@pytest.mark.parametrize("back", [("undo",), ("secure", "--revert")])
def test_a_comment_beside_a_secret_stays_where_it_is(sandbox, back):
    text = f'[mcp_servers.gh]\ncommand = "x" # Stays.\n\n[mcp_servers.gh.env]\nAPI_TOKEN = "{TOKEN}" # Until May.\n'
    config = write(sandbox.home / ".codex/config.toml", text)
    sandbox.run("secure")
    assert re.search(r'(?s)# Stays.*API_TOKEN = "\{secret:\S+\}" # Until May', config.read_text())
    sandbox.run(*back)
    assert config.read_text().replace("args = []\n", "") == text


@pytest.mark.slow
def test_every_editor_can_hold_a_secured_server_and_get_its_secret_back(sandbox):
    editors = ",".join(WITH_MCP)
    sandbox.run("add", "gh", "--editors", editors, "--env", f"API_TOKEN={TOKEN}", "--", "srv", "--flag")
    sandbox.run("add", "web", "--editors", editors, "--url", "https://a.example/mcp", "--header", f"X-Api-Key: {TOKEN}")

    sandbox.run("secure")

    outside_state = [
        path
        for path in sandbox.home.rglob("*")
        if path.is_file() and "ctxup" not in str(path.relative_to(sandbox.home))
    ]
    assert [path for path in outside_state if TOKEN.encode() in path.read_bytes()] == []
    assert sandbox.run("status", "--json").json["current"]
    sandbox.run("secure", "--revert")
    for editor in WITH_MCP:
        assert TOKEN in json.dumps(entry_of(sandbox, editor, "gh")), EDITORS[editor].name
    for name in ("gh", "web"):
        sandbox.run("remove", name)
    assert [path for path in outside_state if path.exists()] == []


@pytest.mark.parametrize("editor", ["claude", "cursor"])
def test_a_remote_servers_header_goes_through_the_helper_or_the_bridge(sandbox, service, editor):
    header = f"Authorization: Bearer {service.key}"
    sandbox.run("add", "crm", "--editors", editor, "--url", service.mcp_url, "--header", header)
    sandbox.run("secure", "crm")
    assert service.key not in json.dumps(entry_of(sandbox, editor, "crm"))
    assert "connected" in sandbox.run("doctor").out


def test_a_key_in_a_url_is_moved_too(sandbox, service):
    config = with_entry(sandbox, {"url": f"{service.mcp_url}?api_key={TOKEN}&x=1"})
    sandbox.run("secure")
    greeting = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": greeting})
    started(sandbox, load(config)["mcpServers"]["gh"], stdin=request + "\n")
    assert TOKEN not in config.read_text() and service.requests[0].query == {"api_key": TOKEN, "x": "1"}


def test_a_secret_goes_only_to_the_command_that_it_came_from(sandbox):
    config = with_entry(sandbox, {**COMMAND, "env": {"API_TOKEN": TOKEN}})
    sandbox.run("secure")
    edit_json(config, lambda data: data["mcpServers"]["gh"]["args"].append("--new"))
    changed = load(config)["mcpServers"]["gh"]
    guessed = {**changed, "args": [re.sub(r"-\w{12}\}", "}", word) for word in changed["args"][:-1]]}

    assert TOKEN not in started(sandbox, changed, code=1).text + started(sandbox, guessed, code=1).text
    assert "wrong_origin" in sandbox.run("doctor", code=1).out

    sandbox.run("secure", "gh", code=1)
    sandbox.run("secure", "gh", "--trust")
    assert started(sandbox, changed).json[0] == TOKEN


def test_a_header_goes_only_to_its_own_origin(sandbox):
    sandbox.run("add", "x", "--editors", "claude", "--url", "https://a.example/mcp", "--secret", "X-Key", stdin=TOKEN)
    helper = ("-c", entry_of(sandbox, "claude", "x")["headersHelper"])
    assert sandbox.spawn(*helper, program=("/bin/sh",)).json == {"X-Key": TOKEN}
    elsewhere = {"CLAUDE_CODE_MCP_SERVER_URL": "https://b.example/mcp"}
    assert TOKEN not in sandbox.spawn(*helper, program=("/bin/sh",), env=elsewhere, code=1).text


def test_editors_keep_their_different_tokens_and_a_new_value_replaces_the_old(sandbox):
    files = [
        with_entry(sandbox, {**COMMAND, "env": {"API_TOKEN": TOKEN + ending}}, path)
        for ending, path in (("1", ".cursor/mcp.json"), ("2", ".gemini/settings.json"))
    ]
    sandbox.run("secure")
    entries = [load(file)["mcpServers"]["gh"] for file in files]
    assert [started(sandbox, entry).json[0] for entry in entries] == [TOKEN + "1", TOKEN + "2"]
    sandbox.run("secure", "gh", "--secret", "API_TOKEN", stdin="rotated-value\n")
    assert [started(sandbox, entry).json[0] for entry in entries] == ["rotated-value"] * 2


def test_add_stores_a_secret_and_copy_spreads_only_the_reference(sandbox):
    sandbox.run(
        "add", "gh", "--editors", "cursor", "--secret", "API_TOKEN", "--", sys.executable, "-c", SHOW, stdin=TOKEN
    )
    sandbox.run("copy", "gh", "--editors", "claude")
    assert started(sandbox, entry_of(sandbox, "claude", "gh")).json[0] == TOKEN
    assert files_with(sandbox, TOKEN) == ["secrets.json"]


def test_a_token_that_git_has_seen_must_be_rotated_and_undo_says_what_it_cannot_put_back(sandbox):
    config = with_entry(sandbox, {**COMMAND, "env": {"API_TOKEN": TOKEN}})
    write(sandbox.home / ".gitignore", "/.local/\n")
    sandbox.repository(sandbox.home)
    assert "key_in_git" in sandbox.run("doctor", code=1).out

    assert "Rotate API_TOKEN" in sandbox.run("secure").out

    secured = config.read_bytes()
    assert "without its secret" in sandbox.run("undo", code=1).err and config.read_bytes() == secured
    sandbox.run("undo", "--drop-secrets")
    assert "launch" not in config.read_text() and TOKEN not in config.read_text()


def test_an_entry_that_teammates_share_keeps_working(sandbox):
    config = with_entry(sandbox, {**COMMAND, "env": {"API_TOKEN": TOKEN}}, folder=sandbox.project)
    sandbox.repository()
    original = config.read_bytes()
    result = sandbox.run("secure", code=1)
    assert config.read_bytes() == original and "Rotate API_TOKEN" in result.out and "Your team shares" in result.err
    assert not (sandbox.data / "secrets.json").exists()


def test_uninstall_does_not_take_a_servers_secret_away_unannounced(sandbox):
    config = with_entry(sandbox, {**COMMAND, "env": {"API_TOKEN": TOKEN}})
    original = load(config)
    sandbox.run("secure")
    assert "still get their secrets" in sandbox.run("uninstall").out
    for flag in ("--purge", "--dependents"):
        assert "secure --revert" in sandbox.run("uninstall", flag, code=1).err
    sandbox.run("secure", "--revert")
    sandbox.run("uninstall", "--purge")
    assert load(config) == original and files_with(sandbox, TOKEN) == ["mcp.json"]


def test_launch_fills_in_placeholders_and_passes_on_the_exit_code(sandbox):
    sandbox.repository()
    flags = ("--cwd", "{ctxup:userHome}", "--env", "API_TOKEN={ctxup:A:-none}")
    shown = sandbox.spawn("launch", "x", *flags, "--", sys.executable, "-c", SHOW, "{ctxup:workspaceFolder}").json
    assert shown == ["none", str(sandbox.home), str(sandbox.project)]
    sandbox.spawn("launch", "x", "--", sys.executable, "-c", "raise SystemExit(7)", code=7)
    assert "was not found" in sandbox.spawn("launch", "x", "--", "absent", code=127).err
    assert "UNSET" in sandbox.spawn("launch", "x", "--", "a", "{ctxup:UNSET}", code=1).err


def test_launch_becomes_the_server_so_that_a_signal_ends_it_and_leaves_no_orphan(sandbox):
    server = (sys.executable, "-uc", "import os, time; print(os.getpid()); time.sleep(60)")
    with subprocess.Popen((CTXUP, "launch", "x", "--", *server), env=sandbox.env, stdout=subprocess.PIPE) as process:
        assert int(process.stdout.readline()) == process.pid
        os.kill(process.pid, signal.SIGTERM)
        assert process.wait(30) == -signal.SIGTERM


def test_a_secret_inside_json_is_moved_and_never_exported(sandbox):
    headers = json.dumps({"Authorization": "Bearer ntn_onlyletters", "Version": "2022-06-28"})
    config = with_entry(sandbox, {**COMMAND, "env": {"HEADERS": headers}})
    entry = {**COMMAND, "args": [*COMMAND["args"], "--config", '{"apiKey":"ntn_onlyletters"}']}
    other = with_entry(sandbox, entry, ".gemini/settings.json")
    originals = config.read_bytes(), other.read_bytes()
    assert "ntn_onlyletters" not in sandbox.run("export").text + sandbox.run("secure", "--dry-run").text

    sandbox.run("secure")

    assert files_with(sandbox, "ntn_onlyletters") == ["secrets.json"]
    assert json.loads(started(sandbox, load(other)["mcpServers"]["gh"]).out)[-1] == entry["args"][-1]
    sandbox.run("undo")
    assert (config.read_bytes(), other.read_bytes()) == originals


def test_the_preview_masks_neither_the_servers_name_nor_the_word_bearer(sandbox):
    entry = {"command": "npx", "args": ["@upstash/context7-mcp", "--header", f"Authorization: Bearer {TOKEN}"]}
    write(sandbox.home / ".cursor/mcp.json", json.dumps({"mcpServers": {"context7": entry}}))
    preview = sandbox.run("secure", "--dry-run").out
    assert '"launch", "context7"' in preview and "Bearer {secret:context7/" in preview and TOKEN not in preview


def test_a_copy_that_was_undone_leaves_no_secret_in_the_journal(sandbox):
    with_entry(sandbox, {**COMMAND, "env": {"API_TOKEN": TOKEN}})
    sandbox.run("copy", "gh", "--editors", "codex")
    sandbox.run("undo")
    sandbox.run("secure")
    assert files_with(sandbox, TOKEN) == ["secrets.json"]


@pytest.mark.parametrize("typed", [f"API_TOKEN={TOKEN}", "PASSWORD=hunter22", TOKEN])
def test_a_value_in_place_of_a_secrets_name_is_neither_shown_nor_written(sandbox, typed):
    before = sandbox.snapshot(state=True)
    result = sandbox.run("add", "gh", "--editors", "cursor", "--secret", typed, "--", "srv", stdin="x", code=2)
    assert typed.rpartition("=")[2] not in result.text and sandbox.snapshot(state=True) == before


def test_a_damaged_store_is_not_to_be_deleted(sandbox):
    config = with_entry(sandbox, {**COMMAND, "env": {"API_TOKEN": TOKEN}})
    sandbox.run("secure")
    store = sandbox.data / "secrets.json"
    store.write_text(store.read_text().replace('"keys"', "keys"))
    refusal = started(sandbox, load(config)["mcpServers"]["gh"], code=1).err
    assert "line 3" in refusal and "do not delete it" in refusal and TOKEN not in refusal

    store.rename(store.with_name("aside"))
    sandbox.run("secure", "gh", "--secret", "API_TOKEN", stdin="new")
    assert json.loads(started(sandbox, load(config)["mcpServers"]["gh"]).out)[0] == "new"


def test_secure_takes_the_name_that_launch_advises(sandbox):
    entry = {**COMMAND, "env": {"API_TOKEN": TOKEN}}
    config = write(sandbox.home / ".cursor/mcp.json", json.dumps({"mcpServers": {"My Server": entry}}))
    sandbox.run("secure")
    (sandbox.data / "secrets.json").unlink()
    secured = load(config)["mcpServers"]["My Server"]
    name = re.search(r"`ctxup secure (\S+)`", started(sandbox, secured, code=1).err)[1]
    sandbox.run("secure", name, "--secret", "API_TOKEN", stdin="new")
    assert json.loads(started(sandbox, secured).out)[0] == "new"
