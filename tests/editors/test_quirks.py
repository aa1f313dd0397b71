"""What single editors need beyond the usual file and entry."""

import pytest

from support.configs import entry_of, files_holding, load
from support.sandbox import write

SETUP = ("setup", "--provider", "local", "--no-verify", "--editors")
URL = "https://example.com/mcp"
CONFIG_YAML = "name: Mine  # keep\nmcpServers:\n  - uses: acme/block\n  - name: theirs\n    command: x\n"


def test_continue_gets_its_entry_in_config_yaml_with_headers_under_request_options(sandbox):
    config = write(sandbox.home / ".continue/config.yaml", CONFIG_YAML)
    add = ("add", "x", "--editors", "continue", "--url", URL, "--header", "X-Team: red", "--api-key-stdin")
    sandbox.run(*add, stdin="first-key-0123456789")
    write(config, config.read_text().replace("requestOptions:\n", "requestOptions:\n      timeout: 5\n"))

    assert "key-0123456789" not in sandbox.run(*add, "--dry-run", stdin="second-key-0123456789").text
    sandbox.run(*add, stdin="second-key-0123456789")

    headers = {"Authorization": "Bearer second-key-0123456789", "X-Team": "red", "X-Configured-By": "ctxup"}
    options = {"timeout": 5, "headers": headers}
    assert load(config)["mcpServers"][2] == {
        "name": "x",
        "type": "streamable-http",
        "url": URL,
        "requestOptions": options,
    }
    assert files_holding(sandbox, "first-key") == []
    sandbox.run("remove", "x")
    assert config.read_text() == CONFIG_YAML


def test_continues_cli_is_told_what_it_lacks_and_the_advice_works(sandbox):
    write(sandbox.bin / "cn", "").chmod(0o755)
    assert "ctxup update-configs" in sandbox.run(*SETUP, "continue").err
    config = write(sandbox.home / ".continue/config.yaml", CONFIG_YAML)

    assert sandbox.run("update-configs").err == ""

    assert load(config)["mcpServers"][2]["name"] == "opencontext"
    assert "reads no project's servers" in sandbox.run("add", "x", "--scope", "project", "--", "run").err


def test_aider_keeps_the_user_level_rules_in_a_project_only_if_there_are_some(sandbox):
    sandbox.repository()
    own, users = ".aider-rules/opencontext.md", "~/.aider-rules/opencontext.md"
    sandbox.run(*SETUP, "aider", "--scope", "project")
    assert load(sandbox.project / ".aider.conf.yml")["read"] == [own]
    sandbox.run(*SETUP, "aider")
    assert load(sandbox.project / ".aider.conf.yml")["read"] == [own, users]
    sandbox.run(*SETUP, "aider", "--scope", "project", "--save-manifest")
    assert load(sandbox.project / ".aider.conf.yml")["read"] == [own]


@pytest.mark.parametrize(
    ("program", "starter"),
    [
        ("/home/Jo Do/run", ["/usr/bin/env"]),
        ("C:\\Jo Do\\run.exe", ["cmd", "/d", "/c", "call"]),
        ("C:\\A & B\\run.exe", []),
    ],
)
def test_trae_gets_no_command_with_a_space_or_else_a_warning(sandbox, program, starter):
    added = sandbox.run("add", "x", "--editors", "trae", "--", program, "serve")
    entry = entry_of(sandbox, "trae", "x")
    assert [entry["command"], *entry["args"]] == [*starter, program, "serve"]
    assert ("contains a space" in added.err) == (not starter)


def test_trae_still_knows_a_wrapped_entry_as_ours(sandbox):
    sandbox.program = write(sandbox.home / "My Tools/ctxup", "#!/bin/sh\n")
    sandbox.program.chmod(0o755)
    sandbox.run(*SETUP, "trae")
    assert entry_of(sandbox, "trae")["args"] == [str(sandbox.program), "serve"]
    assert "read_context" in (sandbox.home / ".trae/user_rules/opencontext.md").read_text()
    sandbox.run("status", "--check")


def test_antigravitys_cli_is_detected(sandbox):
    (sandbox.home / ".gemini/antigravity-cli").mkdir(parents=True)
    write(sandbox.bin / "agy", "").chmod(0o755)
    (found,) = sandbox.run("detect-editors", "--json").json["detected"]
    assert (found["id"], len(found["evidence"])) == ("antigravity", 2)


def test_kiros_cli_is_said_to_lack_the_hooks(sandbox):
    write(sandbox.bin / "kiro-cli", "").chmod(0o755)
    assert "Kiro CLI 2 does not run these hooks" in sandbox.run(*SETUP, "kiro").out
