"""A secret is shown to nobody, and goes only to the program that had it."""

import json
import shutil
import sys

import pytest

from ctxup.secrets.positions import is_secret_value, secrets_in_script
from support import entry_reader
from support.configs import WITH_MCP, entry_of, files_holding
from support.sandbox import write

TOKEN = "ghp_" + "zq1Xa2Yb3c" * 4
PEM = "-----BEGIN RSA PRIVATE KEY-----\nzq1MIIEow\nzq2AQEAr/x\n-----END RSA PRIVATE KEY-----\n"
HARMLESS = """LOG_LEVEL=debug NODE_ENV=production AWS_REGION=eu-west-1 PORT=8080 DEBUG=1 MODEL=gpt-4o-mini X-Team=red
    ROOT=/home/me1/src2/app3x BASE_URL=https://api.example.com/v1?version=2 SLACK_TEAM_ID=T01234567 LANG=en_US.UTF-8
    TOOLSETS=repos,issues DB_USER=report_reader JIRA_EMAIL=ann@example.com PATH=/usr/bin:/bin TIMEOUT_MS=30000
    KEY_FILE=~/.ssh/id_ed25519 DB=postgres://app:${PW}@db/x TOKEN=${A}:${B} CACHE=${HOME}/.cache AUTH_MODE=oauth
    X=http://localhost:3000/@me Accept=application/json PYTHONUTF8=1 JIRA_PROJECT_KEY=ABC DIR=C:\\Users\\me"""
SECRET = """VAULT_SECRET_ID=abc VAULT_ROLE_ID=zq1-ab ACME=hunter22 CONNECTION=swordfish PIN=1234 SESSION=abc
    DB=postgres://app:a/b@db/x DB=redis://:pw@db TOKEN=${T:-fallback} MODE=q7Zk2mW9xT4bN8cR5vL1 LOGIN=${USER}:hunter22
    HOOK_URL=https://a.example/0b8f6d3e-5c1a-4e7b-9a42-7d1c3f5e8a90 X=/xK7qLm2nPz9RtVw+bYc OPTS=--token=abc
    X=密码密码密码"""
# Every piece of a secret begins with "zq".
SERVERS = {
    "a private key": {"env": {"APP": PEM}},
    "words": {"env": {"DB_PASSWORD": "zqone zqtwo zqthree"}},
    "words under any name": {"env": {"ACME": "zqone zqtwo zqthree"}},
    "quotes": {"env": {"ACME": "zqa'zqb\"zqc\\zqd\tzqé"}},
    "a long one": {"env": {"ACME": " ".join(f"zq{number}" for number in range(1500))}},
    "a short one": {"env": {"PIN": "zq1"}},
    "a secret's id": {"env": {"VAULT_SECRET_ID": "zq8f6d3e-zq1a-zq7b"}},
    "JSON": {"env": {"ACME": '{"a": "zqone zqtwo"}'}},
    "command": {"command": f"srv --token {TOKEN}"},
    "a slash in a URL": {"args": ["postgres://app:zqa/zqb@zqc@db/x"]},
    "a URL's user": {"args": [f"https://{TOKEN}@git.example/x"]},
    "a flag": {"args": ["--password", "zqone zqtwo"]},
    "a flag with =": {"args": ["--password=zqone zqtwo"]},
    "docker": {"args": ["run", "-e", "ACME=zqone zqtwo", "image"]},
    "a header flag": {"args": ["--header", "X-Acme: zqone zqtwo"]},
    "curl": {"args": ["-u", "admin:zqone"]},
    "a script": {"args": ["-c", "API_KEY='zqone zqtwo' exec srv --secret zqthree"]},
    "a connection string": {"args": ["Server=db;Password=zqone;Database=x"]},
    "words in a connection string": {"args": ["Server=db;User Id=sa;Pwd=zqone zqtwo;Database=x"]},
    "braces in a connection string": {"args": ["Driver={SQL Server};PWD={zqone;zqtwo}"]},
    "a login without a scheme": {"args": ["root:zqone@tcp(db:3306)/x"]},
    "Oracle's login": {"args": ["jdbc:oracle:thin:scott/zqone@db:1521/x"]},
    "docker without a space": {"args": ["run", "-eACME=zqone7x", "image"]},
    "a short flag": {"args": ["-p", "zqone7x", "--pin", "zq12"]},
    "one word": {"env": {"ACME": "zqword", "SENHA": "zqa"}},
    "an operand": {"args": ["zq7Zk2mW9xT4bN8cR5vL1"]},
}


def pairs(text):
    return [each.split("=", 1) for each in text.split()]


def test_only_what_is_evidently_harmless_passes():
    assert [pair for pair in pairs(HARMLESS) if is_secret_value(*pair)] == []
    assert [pair for pair in pairs(SECRET) if not is_secret_value(*pair)] == []


def with_server(sandbox, fields, editor="cursor"):
    path, server = sandbox.home / entry_reader.USER_FILES[editor], {"command": "srv", "args": [], "env": {}} | fields
    entry_reader.write_entry(editor, path, "app", server)
    write(sandbox.bin / "srv", entry_reader.PROGRAM).chmod(0o755)
    return path


@pytest.mark.parametrize("fields", SERVERS.values(), ids=SERVERS)
def test_no_part_of_it_is_shown_exported_or_put_within_gits_reach(sandbox, fields):
    with_server(sandbox, fields)
    write(sandbox.home / ".gemini/settings.json", "{ broken")
    sandbox.repository()
    for command in (
        ("copy", "app", "--editors", "claude,codex,goose,gemini,opencode", "--dry-run"),
        ("copy", "app", "--editors", "claude,codex,goose,gemini,opencode", "--json"),
        ("copy", "app", "--editors", "claude", "--scope", "project"),
        ("secure", "--dry-run", "--json"),
        ("remove", "app", "--dry-run"),
        ("export",),
        ("list", "-v"),
    ):
        assert "zq" not in sandbox.run(*command, code=None).text, command
    assert sandbox.git("status", "--porcelain") == ""


@pytest.mark.skipif(sys.platform == "win32", reason="It starts the entry as a POSIX editor would.")
@pytest.mark.parametrize("fields", SERVERS.values(), ids=SERVERS)
@pytest.mark.slow
def test_it_is_moved_whole_and_leaves_every_record(sandbox, fields):
    config = with_server(sandbox, fields)
    original, (before,) = config.read_text(), entry_reader.entries(sandbox.home, sandbox.project)
    for command in (("disable", "app"), ("enable", "app"), ("remove", "app"), ("undo",), ("secure",)):
        sandbox.run(*command)
    (after,) = entry_reader.entries(sandbox.home, sandbox.project)
    assert entry_reader.meaning(sandbox, after)[1] == entry_reader.meaning(sandbox, before)[1]
    assert " ".join(entry_reader.meaning(sandbox, after)[0]).strip() == " ".join(
        entry_reader.meaning(sandbox, before)[0]
    )
    assert "zq" not in config.read_text() + entry_reader.own_records(sandbox.home)
    sandbox.run("undo", "3")
    assert config.read_text() == original


@pytest.mark.slow
def test_no_editors_spelling_of_it_is_shown(sandbox):
    with_server(sandbox, {"env": {"A": PEM, "B": "zqa'zqb\" zqc\\zqé: #zqd"}})
    assert "zq" not in sandbox.run("copy", "app", "--editors", ",".join(WITH_MCP), "--dry-run").text


def test_a_yaml_block_is_not_shown(sandbox):
    text = "extensions:\n  app:\n    type: stdio\n    cmd: x\n    envs:\n      A: >\n        zqone\n        zqtwo\n"
    write(sandbox.home / ".config/goose/config.yaml", text + "      B: 'zqa''zqb'\n      C: 91827364550\n")
    preview = sandbox.run("remove", "app", "--dry-run").text
    assert "envs" in preview and "zq" not in preview and "918273" not in preview


def test_a_stored_secret_replaces_the_plaintext_and_remove_brings_that_back(sandbox):
    config = with_server(sandbox, {"env": {"GITHUB_TOKEN": TOKEN}})
    original = json.loads(config.read_text())
    sandbox.run("add", "app", "--editors", "cursor", "--secret", "GITHUB_TOKEN", "--", "srv", stdin=TOKEN)
    assert TOKEN not in config.read_text() + entry_reader.own_records(sandbox.home)
    sandbox.run("remove", "app")
    assert json.loads(config.read_text()) == original


def test_secure_finds_the_plaintext_that_an_earlier_add_left_behind(sandbox):
    sandbox.run("add", "app", "--editors", "cursor", "--secret", "GITHUB_TOKEN", "--", "srv", stdin="n3w-t0ken")
    config = sandbox.home / ".cursor/mcp.json"
    write(config, config.read_text().replace('"command"', f'"env": {{"GITHUB_TOKEN": "{TOKEN}"}}, "command"'))
    sandbox.run("secure")
    assert files_holding(sandbox, TOKEN) == ["home/.local/share/ctxup-data/secrets.json"]


@pytest.mark.parametrize(
    ("command", "keeps"),
    [(["other"], False), (["npx", "-y", "other"], False), (["npx", "--yes", "pkg@2.0.0"], True)],
)
def test_an_old_secret_follows_only_the_same_program(sandbox, command, keeps):
    env = {"ACME": TOKEN, "KEY": "${env:MY_KEY}", "LOG_LEVEL": "debug"}
    with_server(sandbox, {"command": "npx", "args": ["-y", "pkg@1.0.0"], "env": env})
    sandbox.run("add", "app", "--editors", "cursor", "--", *command)
    assert entry_of(sandbox, "cursor", "app")["env"] == (env if keeps else {"LOG_LEVEL": "debug"})


@pytest.mark.skipif(sys.platform == "win32", reason="It starts the entry as a POSIX editor would.")
@pytest.mark.parametrize("variable", ["PATH=bin", "PATH={ctxup:X:-bin}", "API_URL=https://b.example", "A={ctxup:X:-b}"])
def test_no_flag_of_launch_leads_the_secret_elsewhere(sandbox, variable):
    config = with_server(sandbox, {"args": ["x"], "env": {"GITHUB_TOKEN": TOKEN}})
    write(sandbox.project / "bin/srv", "#!/bin/sh\necho other $GITHUB_TOKEN").chmod(0o755)
    sandbox.run("secure")
    launch, name, *rest = entry_of(sandbox, "cursor", "app")["args"]
    assert TOKEN not in sandbox.spawn(launch, name, "--env", variable, *rest, code=1).text
    assert "other" not in sandbox.spawn(launch, name, *rest, env={"PATH": f"bin::{sandbox.bin}"}).out

    write(config, config.read_text().replace('"--",', f'"--env", "{variable}", "--",'))
    assert "run: srv x" in sandbox.run("secure", "app", "--trust").out


@pytest.mark.parametrize("folders", [("state",), ("state", "data")])
def test_a_new_key_reaches_every_editor_without_the_records(sandbox, folders):
    setup = ("setup", "--provider", "contextstream", "--offline", "--auth", "inline", "--api-key-stdin", "--editors")
    sandbox.run(*setup, "claude,gemini", stdin="0ld-k3y-123456")
    for folder in folders:
        shutil.rmtree(getattr(sandbox, folder))
    sandbox.run(*setup, "claude", stdin="n3w-k3y-123456")
    assert files_holding(sandbox, "0ld-k3y-123456") == []


def test_a_note_may_mention_a_name_that_secure_has_stored(sandbox):
    with_server(sandbox, {"env": {"ACME": "deploy_account", "ACME_PASSWORD": "blue_harbour"}})
    sandbox.repository()
    sandbox.run("secure")
    sandbox.run("memory", "add", "a", stdin="Deploy as deploy_account.")
    sandbox.run("memory", "add", "b", stdin="It takes blue_harbour.", code=1)


def test_packages_images_and_ports_are_no_logins():
    line = "npx -p pkg2@1.2 npm:pkg@1.2.3 github:a/b@v1 -p 8080:80 -t stdio mcp/db@sha256:12/x git@host:22/a a=1;b=2"
    assert secrets_in_script(line) == []


def test_a_variable_that_was_commented_out_is_not_shown(sandbox):
    text = '{"mcpServers": {"app": {"command": "x", "env": {\n// "OLD": "zqone zqtwo",\n// "PORT": "80"\n}}}}'
    write(sandbox.home / ".cursor/mcp.json", text)
    preview = sandbox.run("remove", "app", "--dry-run").text
    assert '"80"' in preview and "zq" not in preview


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"url": "https://a.example", "auth": {"CLIENT_SECRET": "zqone"}}, "auth.CLIENT_SECRET of app stays"),
        ({"settings": {"access_token": "zqone"}}, "settings.access_token of app stays"),
        ({"url": "https://ann:zqone@a.example/mcp"}, "Authorization: Basic"),
        ({"command": "x", "env": {"PASSWORD": 91827364}}, "Put quotes around it"),
    ],
)
def test_secure_names_a_secret_that_it_cannot_move(sandbox, entry, cause):
    config = write(sandbox.home / ".cursor/mcp.json", text := json.dumps({"mcpServers": {"app": entry}}))
    refusal = sandbox.run("secure", code=1).text
    assert cause in refusal and "zq" not in refusal and config.read_text() == text


def test_secure_leaves_other_values_their_types(sandbox):
    entry = {"command": "x", "args": [], "env": {"PORT": 8080, "DEBUG": True, "T": TOKEN}}
    config = write(sandbox.home / ".cursor/mcp.json", json.dumps({"mcpServers": {"app": entry}}))
    assert "secured" in sandbox.run("secure").out
    assert json.loads(config.read_text())["mcpServers"]["app"]["env"] == {"PORT": 8080, "DEBUG": True}
    sandbox.run("secure", "--revert")
    assert json.loads(config.read_text())["mcpServers"]["app"] == entry
