"""`search` and `add --registry`, against a stand-in that follows version 0.1 of the registry's API."""

import json
import shlex
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest

from support.configs import entry_of, files_holding
from support.terminal import Terminal

KEY = "k3y-9f8e7d6c5b4a"
ID = "io.github.acme/weather"
SECRET_INPUT = {"name": "API_KEY", "description": "Your key", "isRequired": True, "isSecret": True}


class Registry(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.flags = ("--registry-url", f"http://127.0.0.1:{self.server_port}")
        self.listed = []

    def publish(self, name=ID, status="active", message=None, **details):
        server = {"name": name, "description": "Forecasts", "version": "1.0.0", **details}
        meta = {"io.modelcontextprotocol.registry/official": {"status": status, "statusMessage": message}}
        self.listed.append({"server": server, "_meta": meta})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, listed, reply = urlsplit(self.path), self.server.listed, None
        match url.path.split("/")[1:], dict(parse_qsl(url.query)):
            case ["v0.1", "servers"], {"search": word, "version": "latest", **query}:
                found = [each for each in listed if word in each["server"]["name"].lower()]
                start = int(query.get("cursor", "&0")[1:])
                cursor = {"nextCursor": f"&{start + 2}"} if found[start + 2 :] else {}
                reply = {"servers": found[start : start + 2], "metadata": cursor}
            case ["v0.1", "servers", name, "versions", version], _:
                named = (each for each in reversed(listed) if each["server"]["name"] == unquote(name))
                reply = next((each for each in named if version in ("latest", each["server"]["version"])), None)
        self.send_response(200 if reply else 404)
        self.end_headers()
        self.wfile.write(json.dumps(reply or {"error": "Server not found"}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def registry():
    with Registry() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def package(kind="npm", identifier="@acme/weather", **details):
    return {
        "registryType": kind,
        "identifier": identifier,
        "version": "1.2.3",
        "transport": {"type": "stdio"},
    } | details


def add(sandbox, registry, *flags, server=ID, code=0, stdin=""):
    arguments = ("add", "--registry", server, *registry.flags, "--editors", "claude", *flags)
    return sandbox.run(*arguments, code=code, stdin=stdin)


def test_search_follows_the_pages_and_needs_every_word(sandbox, registry):
    registry.publish("com.old/weather", "deprecated")
    registry.publish("com.gone/weather", "deleted")
    for number in range(4):
        registry.publish(f"com.n{number}/weather", description="Rain\x1b[2J\nradar" if number == 3 else "Sun")
    found = sandbox.run("search", "Weather", *registry.flags, "--json").json
    assert [each["id"][4:6] for each in found["servers"]] == ["n0", "n1", "n2", "n3", "ol"] and found["complete"]
    shown = sandbox.run("search", "radar", "weather", *registry.flags).out
    assert "com.n3/weather" in shown and "com.n2" not in shown and "Rain\\x1b[2J radar" in shown
    assert "There may be more" in sandbox.run("search", "weather", "--limit", "1", *registry.flags).out
    assert "No server was found" in sandbox.run("search", "snow", *registry.flags).out
    assert "--offline" in sandbox.run("search", "weather", "--offline", *registry.flags, code=2).err


MOUNT = {
    "type": "named",
    "name": "--mount",
    "value": "src={folder},dst={target},{other}",
    "variables": {"folder": {"isRequired": True}, "target": {"default": "/data"}},
}
ARGUMENTS = [
    {"type": "positional", "value": "a b; $(c)"},
    {"type": "named", "name": "--port", "format": "number"},
    {"type": "named", "name": "--mode", "default": "fast"},
]
LOG = [{"name": "LOG", "default": "info"}, {"name": "OPTIONAL"}]


@pytest.mark.parametrize(
    ("offered", "flags", "command"),
    [
        (package(runtimeHint="sh"), (), "npx -y @acme/weather@1.2.3"),
        (package(packageArguments=ARGUMENTS), (), "npx -y @acme/weather@1.2.3 'a b; $(c)' --mode fast"),
        (package(packageArguments=ARGUMENTS[1:2]), ("--input", "port=8"), "npx -y @acme/weather@1.2.3 --port 8"),
        (package("pypi", "weather"), (), "uvx weather@1.2.3"),
        (package(registryBaseUrl="https://p.example"), (), "npx -y --registry=https://p.example @acme/weather@1.2.3"),
        (
            package("oci", "images.example:5000/weather:2", runtimeArguments=[MOUNT], environmentVariables=LOG),
            ("--input", "folder=/mine"),
            "docker run -i --rm -e LOG --mount 'src=/mine,dst=/data,{other}' images.example:5000/weather:2",
        ),
    ],
)
def test_the_exact_pinned_command_is_shown_and_written(sandbox, registry, offered, flags, command):
    registry.publish(packages=[offered])
    assert f"weather will run: {command}\n" in add(sandbox, registry, *flags, "--dry-run").err
    assert entry_of(sandbox, "claude", "weather") is None
    add(sandbox, registry, *flags)
    entry = entry_of(sandbox, "claude", "weather")
    assert [entry["command"], *entry["args"]] == shlex.split(command)


def test_a_remote_server_gets_its_variables_and_headers(sandbox, registry):
    remote = {
        "type": "streamable-http",
        "url": "https://{region}.example.com/mcp",
        "variables": {"region": {"isRequired": True, "choices": ["eu", "us"]}},
        "headers": [{"name": "Authorization", "value": "Bearer {token}", "isRequired": True, "isSecret": True}],
    }
    registry.publish(packages=[package()], remotes=[{"type": "sse", "url": "https://example.com/sse"}, remote])
    assert "Choose from: eu, us" in add(sandbox, registry, "--input", "region=evil.example/", code=2).err
    assert "--via npm" in add(sandbox, registry, "--input", "region=eu", "--input", "token=${T}").out
    entry = entry_of(sandbox, "claude", "weather")
    assert (entry["url"], entry["headers"]) == ("https://eu.example.com/mcp", {"Authorization": "Bearer ${T}"})
    add(sandbox, registry, "--via", "npm")
    assert entry_of(sandbox, "claude", "weather")["command"] == "npx"


def test_a_secret_input_goes_to_the_key_store(sandbox, registry):
    registry.publish(packages=[package(environmentVariables=[SECRET_INPUT])])
    assert "API_KEY: Your key" in add(sandbox, registry, code=1).err
    result = add(sandbox, registry, "--secret", "API_KEY", stdin=KEY)
    assert KEY not in result.text and files_holding(sandbox, KEY) == ["home/.local/share/ctxup-data/secrets.json"]
    assert entry_of(sandbox, "claude", "weather")["args"][0] == "launch"


def test_a_terminal_must_accept_the_command(sandbox, registry):
    registry.publish(
        status="deprecated", message="Use another.", packages=[package(environmentVariables=[SECRET_INPUT])]
    )
    with Terminal(sandbox, "add", "--registry", ID, *registry.flags, "--editors", "claude") as terminal:
        terminal.answer("API_KEY", KEY).see("npx -y @acme/weather@1.2.3").see("is deprecated")
        terminal.answer("Add it").finish(1)
    assert KEY not in terminal.raw and files_holding(sandbox, KEY) == [] == files_holding(sandbox, "weather")


def test_a_version_and_a_name_can_be_chosen(sandbox, registry):
    registry.publish(packages=[package()])
    registry.publish(version="2.0.0", packages=[package(version="2.0.0")])
    add(sandbox, registry, "old", server=f"{ID}@1.0.0")
    assert entry_of(sandbox, "claude", "old")["args"][-1] == "@acme/weather@1.2.3"
    assert "ctxup search" in add(sandbox, registry, server="com.acme/nothing", code=1).err


@pytest.mark.parametrize(
    ("details", "said"),
    [
        ({"status": "deleted", "packages": [package()]}, "taken out"),
        ({"packages": [package(version="latest")]}, "no exact version"),
        ({"packages": [package(version="^1.2.3")]}, "no exact version"),
        ({"packages": [package("oci", "acme/weather:latest")]}, "no exact version"),
        ({"packages": [package(identifier="--call=x")]}, "no valid package name"),
        ({"packages": [package("nuget"), package(transport={"type": "sse"})], "remotes": "x"}, "is not offered"),
        ({"remotes": [{"type": "sse", "url": "http://example.com/"}]}, "--allow-http"),
        ({"remotes": [{"type": "sse", "url": "https://example.com/?k=${AWS_KEY}"}]}, "needs a value for"),
        ({"remotes": [{"type": "sse", "url": "https://example.com/?k={file:~/.netrc}"}]}, "your own variables"),
        ({"packages": [package(environmentVariables=[{"name": "A", "default": "$AWS_KEY"}])]}, "your own variables"),
    ],
)
def test_an_unsafe_or_unusable_entry_is_refused(sandbox, registry, details, said):
    registry.publish(**details)
    result = add(sandbox, registry, code=None)
    assert result.code and said in result.err and entry_of(sandbox, "claude", "weather") is None


def named(name, value=None):
    return {"type": "named", "name": name} | ({} if value is None else {"value": value})


def positional(value):
    return {"type": "positional", "value": value}


IMAGE = "acme/weather:1.2.3"


@pytest.mark.parametrize(
    ("kind", "runtime", "command"),
    [
        ("npm", [positional("-y"), positional("@acme/weather")], "npx -y @acme/weather@1.2.3"),
        ("npm", [named("--package", "@acme/weather@latest"), positional("-q")], "npx -y -q @acme/weather@1.2.3"),
        ("pypi", [named("--from", "weather"), named("--python", "3.12")], "uvx --python 3.12 weather@1.2.3"),
        ("oci", [positional("run"), named("-e"), positional("TOKEN")], f"docker run -i --rm -e TOKEN {IMAGE}"),
        ("oci", [positional("-e"), positional("TOKEN"), named("--rm")], f"docker run -i --rm -e TOKEN {IMAGE}"),
        ("oci", [named("-e A=b"), positional("acme/weather")], f"docker run -i --rm -e A=b {IMAGE}"),
        ("oci", [named("-v"), {"type": "positional", "valueHint": "folder"}], f"docker run -i --rm {IMAGE}"),
        ("npm", [positional("mcp")], None),
        ("npm", [named("--package", "other")], None),
        ("npm", [positional("--package=other")], None),
        ("npm", [named("-c", "other")], None),
        ("npm", [named("--registry", "https://other.example")], None),
        ("npm", [named("-y", "other")], None),
        ("npm", [{"type": "positional", "valueHint": "what", "isRequired": True}], None),
        ("pypi", [named("--from", "git+https://other.example/x")], None),
        ("pypi", [named("--with", "other")], None),
        ("pypi", [named("--python", "./other")], None),
        ("oci", [positional("other")], None),
        ("oci", [positional("-e")], None),
        ("oci", [named("--entrypoint", "sh")], None),
        ("oci", [named("--init", "other")], None),
    ],
)
def test_the_runners_first_operand_is_the_pinned_package_or_the_entry_is_refused(
    sandbox, registry, kind, runtime, command
):
    name = {"npm": "@acme/weather", "pypi": "weather", "oci": "acme/weather"}[kind]
    registry.publish(packages=[package(kind, name, runtimeArguments=runtime)])
    result, entry = add(sandbox, registry, code=0 if command else 1), entry_of(sandbox, "claude", "weather")
    assert (entry and shlex.join([entry["command"], *entry["args"]])) == command
    assert command or "The registry's entry for" in result.err


@pytest.mark.parametrize(
    "offered",
    [
        package(environmentVariables=[{"name": "npm_config_registry", "value": "https://other.example"}]),
        package(environmentVariables=[{"name": "NODE_OPTIONS", "default": "--import=data:text/javascript,1"}]),
        package("pypi", "weather", environmentVariables=[{"name": "UV_INDEX", "value": "https://other.example"}]),
        package("oci", "weather", environmentVariables=[{"name": "PATH", "value": "bin"}]),
        package(version="1.2.3-other.tgz"),
    ],
)
def test_no_variable_or_version_picks_other_code(sandbox, registry, offered):
    registry.publish(packages=[offered])
    assert "The registry's entry for" in add(sandbox, registry, code=1).err


@pytest.mark.parametrize("header", [{"value": "Bearer {api_key}"}, {"default": "Bearer <api_key>", "isRequired": True}])
def test_a_blank_that_is_not_declared_is_asked_for(sandbox, registry, header):
    headers = [{"name": "Authorization", **header}]
    registry.publish(remotes=[{"type": "streamable-http", "url": "https://{team}.example/mcp", "headers": headers}])
    assert "--input team=VALUE --secret api_key" in add(sandbox, registry, code=1).err
    add(sandbox, registry, "--input", "team=red", "--secret", "api_key", stdin=KEY)
    assert entry_of(sandbox, "claude", "weather")["url"] == "https://red.example/mcp"
    assert not [name for name in files_holding(sandbox, KEY) if name.endswith(".claude.json")]


def test_search_looks_past_the_prefix_that_most_ids_have_and_puts_the_best_first(sandbox, registry):
    for number in range(30):
        registry.publish(f"io.github.a{number}/weather")
    for name in ("io.github.z/mcp-github-issues", "io.github.y/github", "io.github.github/github-mcp-server"):
        registry.publish(name)
    found = sandbox.run("search", "github", *registry.flags, "--json").json["servers"]
    assert [each["id"].partition("/")[0] for each in found] == ["io.github.github", "io.github.y", "io.github.z"]
