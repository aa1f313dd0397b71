"""Records what a release offers and stores, for tests/released to hold every later commit to.

    scripts/test --prepare && .venv/bin/python scripts/record_release.py COMMIT

The commit's own install.sh installs it into a throwaway home, from the wheels that scripts/test keeps.
That program then makes every recorded file. tests/support/releases.py explains the placeholders.
"""

import base64
import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(REPOSITORY / "tests"))

from support.interface import ask_memory_server, json_fields, memory_tools  # noqa: E402
from support.releases import (  # noqa: E402
    DERIVATIONS,
    RECORDINGS,
    REPOSITORIES,
    lay_out,
    padded_sandbox,
    repository_key,
    slug_of,
)
from support.sandbox import write  # noqa: E402
from support.standin import StandIn  # noqa: E402
from support.transcripts import Claude  # noqa: E402

KEYS = {"contextstream": "recorded-key-123", "notarium": "ntp_recorded_token-456", "crm": "second-key-789"}
SECRET = "recorded-secret-0a1b2c3d"
LESSON = "Run migrations before deploying"
CONVERSATION = "11111111-2222-4333-8444-555555555555"
PROMPT = "How do I deploy the migrations?"

USERS_FILES = {
    "home/.claude.json": '{\n  "theme": "dark",\n  "big": 9007199254740993\n}\n',
    "home/.claude/CLAUDE.md": "Answer briefly.\r\n",
    "home/.cursor/mcp.json": '{ "mcpServers": { "crm": { "command": "old-crm" } } } // mine\n',
    "home/.codex/config.toml": '# mine\nmodel = "café"\n\n[mcp_servers.crm] # old\ncommand = "old-crm"\n',
    "home/.config/goose/config.yaml": "# mine\nextensions:\n  theirs: {cmd: x}\n",
    "home/.config/Code/User/mcp.json": '\ufeff{\r\n\t"servers": {}, // none yet\r\n}\r\n',
    "home/.config/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json": "{}",
    "home/.cline/data/settings/cline_mcp_settings.json": '{"mcpServers": {"theirs": {"command": "x"}}}\n',
    "home/.continue/config.yaml": "name: Mine\nversion: 1.0.0\nschema: v1\n",
    "home/.kiro/settings/mcp.json": '{\n  "mcpServers": {}\n}\n',
    "home/.config/Trae/User/mcp.json": "{}\n",
    "home/.factory/mcp.json": (
        '{"mcpServers": {"vault": {"command": "sh", "args": ["-c", "echo $VAULT_TOKEN"],'
        ' "env": {"VAULT_TOKEN": "' + SECRET + '"}}}}\n'
    ),
    "home/.gemini/antigravity/mcp_config.json": "",
    "home/.aider.conf.yml": "dark-mode: true\n",
    "home/.contextstream/indexed-projects.json": (
        '{"version": 1, "projects": {"@ROOT@/project": {"indexed_at": "2999-01-01T00:00:00Z"}}}'
    ),
    "project/CLAUDE.md": "Mine.",
    "project/.aider.conf.yml": "read: A.md\n",
    "project/.claude/settings.json": "{ }",
    "team/AGENTS.md": "# Our conventions\n",
    "team/ctxup.toml": """version = 1
editors = ["claude", "cursor", "continue", "kiro"]

[providers.local] # why
hooks = "advise"

[servers.docs]
url = "http://127.0.0.1:@PORT@/notarium/mcp"
""",
}

# Run in this order on the lived-in home, each with --json.
JSON_COMMANDS = [
    "status",
    "doctor --editors claude",
    "whoami",
    "whoami --provider notarium",
    "history",
    "detect-editors",
    "generate-configs --editors claude,vscode --links",
    "configure --list-options",
    "memory list",
    "memory show api",
    "memory search migrations",
    "memory show no-such-topic",
    "memory recall deploy",
    "memory log",
    "memory check",
    "memory pin api",
    "memory unpin api",
    "memory import --dry-run",
    "memory stats",
    "memory review",
    "memory recall --start",
    "memory retire api",
    "memory restore api",
    "memory move api --to personal --dry-run",
    "memory remove api",
    "remember Tidy --command tidy",
    "conversations list",
    f"conversations show {CONVERSATION}",
    "conversations search discount",
    "handoff",
    "list",
    "export",
    "setup --no-such-flag",
    "sync",
    "setup --provider local --editors claude --rules enhanced --dry-run",
    "setup --provider local --editors claude --rules enhanced",
    "init --editors claude --rules minimal --no-verify",
    "login --api-key-stdin",
    "configure --provider contextstream --editors claude --toolset router",
    "update-configs --provider contextstream --editors claude --auth bridge",
    "update-rules --provider local --editors claude --rules standard",
    "update-hooks --provider contextstream --editors claude --hooks advise",
    "migrate-remote --editors aider",
    "add more --editors claude -- more-server",
    "copy more --editors gemini",
    "disable more",
    "enable more",
    "secure --dry-run",
    "remove more",
    "undo",
    "forget",
    "logout --provider notarium",
    "uninstall --editors claude",
]

# Loaded by the installed release's Python. It logs what is hashed, and can kill a run before a chosen write.
OBSERVER = """
import hashlib, os, signal

def observe(sha256=hashlib.sha256, replace=os.replace):
    def logging_sha256(data=b"", **options):
        with open(LOG, "a") as log:
            print(bytes(data).hex(), file=log)
        return sha256(data, **options)

    def fatal_replace(source, target, **options):
        if str(target) == os.environ.get("KILL_BEFORE_WRITING"):
            os.kill(os.getpid(), signal.SIGKILL)
        return replace(source, target, **options)

    hashlib.sha256, os.replace = logging_sha256, fatal_replace

observe()
"""

LIST_FLAGS = """
import contextlib, io, json, sys
sys.path.insert(0, sys.argv[1])
from ctxup.cli.app import run
from support.interface import command_flags
with contextlib.redirect_stdout(io.StringIO()):
    flags = command_flags(lambda: run(["--help"]))
print(json.dumps(flags))
"""


def install(sandbox, commit):
    """Installs the commit, and returns the folder of its Python environment."""
    source = sandbox.root / "source"
    archive = subprocess.run(["git", "archive", commit], cwd=REPOSITORY, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(source)
    default_wheels = REPOSITORY / ".cache" / "wheelhouse-{}.{}".format(*sys.version_info)
    env = {
        "PATH": os.defpath,
        "CTXUP_PYTHON": os.path.realpath(sys.executable),
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": os.environ.get("CTXUP_TEST_WHEELHOUSE", str(default_wheels)),
    }
    sandbox.spawn(source / "install.sh", "--no-setup", "--no-modify-path", env=env, program=("sh",))
    shutil.rmtree(source)
    (record,) = (sandbox.home / ".local/share/ctxup").rglob("ctxup-install.json")
    return record.parent


def observe(environment, log):
    (packages,) = environment.glob("lib/*/site-packages")
    write(packages / "recording_observer.py", f"LOG = {str(log)!r}\n{OBSERVER}")
    write(packages / "recording_observer.pth", "import recording_observer\n")


def files_in(root, *folders):
    paths = sorted(path for folder in folders for path in (root / folder).rglob("*"))
    # The data folder is beside the program's own.
    left_out = re.compile(r"(.*/)?\.git(/.*)?|home/\.cache.*|home/\.local/(bin|share/ctxup)(/.*)?")
    return {
        name: recorded_file(path) for path in paths if not left_out.fullmatch(name := path.relative_to(root).as_posix())
    }


def recorded_file(path):
    mode = f"{path.stat().st_mode & 0o777:o}"
    if path.suffix == ".db":
        return {"mode": mode, "text": path.read_bytes().decode("latin-1"), "encoding": "latin-1"}
    return {"mode": mode, "text": None if path.is_dir() else path.read_bytes().decode()}


def live_in(sandbox, service):
    """Uses the release as a person might over some weeks, and returns the files at each stage."""

    def run(command, **options):
        sandbox.spawn(*command.split(), **options)

    def save(tool, **arguments):
        (result,) = ask_memory_server(sandbox, ("tools/call", {"name": tool, "arguments": arguments}))
        assert not result.get("isError"), result

    def files():
        return files_in(sandbox.root, "home", *REPOSITORIES)

    for name, text in USERS_FILES.items():
        write(sandbox.root / name, text.replace("@ROOT@", str(sandbox.root)).replace("@PORT@", str(service.port)))
    (sandbox.home / ".factory/mcp.json").chmod(0o600)
    lesson = f"---\ndescription: {LESSON}\ntype: lesson\nseverity: high\n---\nThe deploy fails without them.\n"
    write(sandbox.project / ".opencontext/lesson-migrations.md", lesson)
    save("save_context", topic="api", content="# API\nInvoices use page numbers.")
    save("save_context", topic="api", content="# API\nInvoices use opaque cursors.")
    for text in ("# Style\nI like long answers.", "# Style\nI like short answers."):
        save("save_context", topic="style", content=text, scope="personal")
    triggers = {"commands": ["npm publish"], "paths": ["release/**"]}
    save("capture_lesson", title="Publish from CI", prevention="Push a tag instead.", **triggers)
    for name in REPOSITORIES:
        sandbox.repository(sandbox.root / name)
    run("memory list")
    before = files()

    # These leave the user's files as they were, and fill ctxup's own records.
    run("memory add draft", stdin="# A draft that was removed")
    run("memory remove draft")
    worktree = sandbox.root / "worktree"
    sandbox.git("worktree", "add", "-q", worktree)
    save("save_context", topic="orphan", content="# Left in a worktree", project_path=str(worktree))
    sandbox.git("worktree", "remove", "--force", worktree)
    run("memory list")
    run("configure --conversations on")
    transcript = Claude(sandbox, id=CONVERSATION)
    transcript.user("Add a discount to the cart").answer("The discount is in.")
    run("conversations list")
    shutil.rmtree(sandbox.home / ".claude/projects")

    crm = f"add crm --editors cursor,codex --url {service.mcp_url} --api-key-stdin --auth inline"
    run(crm, stdin="first-key-000")
    run(crm, stdin=KEYS["crm"])
    run("add db --editors goose,vscode,continue --env DB=main -- db-server --read-only")
    run("setup --provider local --editors all --scope global --no-verify")
    run("init --editors all --no-verify")
    run(
        "setup --provider contextstream --editors claude,cursor,codex,windsurf,cline,kiro,antigravity --api-key-stdin"
        f" --url {service.mcp_url} --api-url {service.url} --project-id {service.projects[0]['id']} --hooks enforce",
        stdin=KEYS["contextstream"],
    )
    run(
        f"setup --provider notarium --editors claude,gemini,trae --url {service.notarium_url} --api-key-stdin"
        " --handle acme/website --note Style=n1",
        stdin=KEYS["notarium"],
    )
    run("sync --trust", cwd=sandbox.root / "team")
    run("update-rules --provider notarium --rules enhanced")
    run("secure vault")
    run("add paused --editors claude,codex -- paused-server")
    run("disable paused")
    run("add mistake --editors zed -- wrong-server")
    run("undo")
    run("status --all-projects --check")
    after = files()

    last_file = sandbox.home / ".kiro/settings/mcp.json"
    run(
        "add late --editors cursor,kiro -- late-server",
        env={"KILL_BEFORE_WRITING": str(last_file)},
        code=-signal.SIGKILL,
    )
    interrupted = {name: file for name, file in files().items() if file != after.get(name)}
    assert {"home/.cursor/mcp.json", "home/.local/state/ctxup/pending.json"} <= set(interrupted)
    for name in interrupted.keys() - after.keys():
        (sandbox.root / name).unlink()
    lay_out(sandbox.root, after)
    return {"before": before, "after": after, "interrupted": interrupted}


def hook_calls(sandbox, files):
    """Every hook command and script in these files, with a payload and the release's answer to it."""
    commands = set()
    for name, file in files.items():
        if file["text"] and name.startswith(("home/", "project/")) and not name.startswith("home/.local"):
            if file["text"].startswith("#!"):
                lines = [(f"'{sandbox.root / name}'", file["text"])]
            else:
                texts = map(json.loads, re.findall(r'"(?:[^"\\\n]|\\.)* hook (?:[^"\\\n]|\\.)*"', file["text"]))
                lines = [(text, text) for text in texts if not text.startswith("&")]
            for command, text in lines:
                if found := re.search(r" hook ([\w-]+)(?: --provider \w+)? --editor ([\w-]+)", text):
                    commands.add((command, *found.groups()))
    calls = []
    for number, (command, event, editor) in enumerate(sorted(commands)):
        payload = json.dumps(hook_payload(editor, event, f"conversation-{number}", str(sandbox.project)))
        answer = sandbox.spawn("-c", command, stdin=payload, program=("sh",), code=None)
        calls.append({"command": command, "payload": payload, "code": answer.code, "output": answer.out})
    return calls


def hook_payload(editor, event, conversation, folder):
    search = {"command": "rg invoice"}
    details = {"start": {"source": "startup"}, "prompt": {"prompt": PROMPT}}
    usual = {
        "session_id": conversation,
        "cwd": folder,
        **details.get(event, {"tool_name": "Bash", "tool_input": search}),
    }
    cline = {"prompt": {"userPromptSubmit": {"prompt": PROMPT}}, "tool": {"preToolUse": {"toolName": "read_file"}}}
    return {
        "cursor": {**usual, "conversation_id": conversation, "cursor_version": "1", "workspace_roots": [folder]},
        "copilot": {"sessionId": conversation, "timestamp": 0, "cwd": folder, **details.get(event, {})},
        "windsurf": {"trajectory_id": conversation, "tool_info": {"command_line": search["command"], "cwd": folder}},
        "cline": {"taskId": conversation, "workspaceRoots": [folder], **cline.get(event, {})},
        "antigravity": {"conversationId": conversation, "workspacePaths": [folder], "invocationNum": 0},
    }.get(editor, usual)


def json_answers(sandbox):
    answers = []
    for command in JSON_COMMANDS:
        first, separator, rest = command.partition(" -- ")
        arguments = f"{first} --json{separator}{rest}"
        result = sandbox.spawn(*arguments.split(), stdin=KEYS["contextstream"], code=None)
        answers.append({"command": arguments, "code": result.code, "fields": sorted(json_fields(result.json))})
    return answers


def team_repository(sandbox):
    """A repository with every provider and both kinds of server, in every editor, as its author would commit it."""
    folder = sandbox.repository(write(sandbox.root / "shared/AGENTS.md", "# Our conventions\n").parent)
    keys = {"CONTEXTSTREAM_API_KEY": KEYS["contextstream"], "NOTARIUM_TOKEN": KEYS["notarium"]}
    for command in (
        "add docs --scope project --url https://docs.example.com/mcp",
        "add db --scope project --env DB=main -- db-server --read-only",
        "setup --save-manifest --offline --provider local",
        "setup --save-manifest --offline --provider contextstream --workspace-id 0b8f6d3e-5c1a-4e7b-9a42-7d1c3f5e8a90",
        "setup --save-manifest --offline --provider notarium --url https://notes.example.com --note Style=n1",
    ):
        name, *arguments = command.split()
        sandbox.spawn(name, "--editors", "all", *arguments, cwd=folder, env=keys)
    sandbox.repository(folder)
    sandbox.spawn("sync", "--check", cwd=folder)
    committed = sandbox.git("ls-files", cwd=folder).splitlines()
    return {name: file for name, file in files_in(folder, ".").items() if name in committed}


def with_placeholders(recording, sandbox, port, hashed):
    """The recording without this run's path and port, or anything that was computed from them."""

    def hide(text):
        text = text.replace(slug_of(sandbox.root), "@SLUG@").replace(
            repository_key(sandbox.project), "@REPOSITORY_KEY@"
        )
        return text.replace(str(sandbox.root), "@ROOT@").replace(f"127.0.0.1:{port}", "127.0.0.1:@PORT@")

    text = json.dumps(recording)
    patches = re.findall(r'\[\d+, \d+, \\"([\w+/=]+)\\"\]', text)
    candidates = [
        *(("base64", base64.b64decode(patch)) for patch in sorted(set(patches), key=lambda each: (-len(each), each))),
        *(("sha256", data) for data in dict.fromkeys(hashed)),
        ("crc32+adler32", bytes(sandbox.project / ".opencontext")),
        ("crc32+adler32", bytes(sandbox.project)),
        *(("crc32+adler32", bytes(folder)) for folder in (sandbox.home / ".config/ctxup").rglob("*")),
    ]
    derived = []
    for how, data in candidates:
        source, value = data.decode(errors="surrogateescape"), DERIVATIONS[how](data)
        if hide(source) == source:
            continue
        # ctxup keeps only the start of some hashes.
        for length in (64, 32, 24) if how == "sha256" else (len(value),):
            if value[:length] in text:
                text = text.replace(value[:length], f"@DERIVED:{len(derived)}@")
                derived.append({"how": how, "source": hide(source), "length": length})
    return {**json.loads(hide(text)), "derived": derived}


def record(commit, scratch):
    sandbox, log = padded_sandbox(scratch), scratch / "hashed"
    environment = install(sandbox, commit)
    observe(environment, log)
    version = sandbox.spawn("--version").out.split()[-1]
    flags = sandbox.spawn("-I", "-c", LIST_FLAGS, REPOSITORY / "tests", program=(environment / "bin/python",)).json
    with StandIn() as service:
        service.keys.update(KEYS.values())
        service.notarium_token = KEYS["notarium"]
        service.add_project("app")
        home = {"keys": KEYS, "secret": SECRET, "workspaces": service.workspaces, "projects": service.projects}
        home |= live_in(sandbox, service)
        home["install_record"] = (environment / "ctxup-install.json").read_text()
        home["status"] = sandbox.spawn("status", "--all-projects", "--json").json["editors"]
        diagnosis = sandbox.spawn("doctor", "--all-projects", "--json", code=None).json
        home["doctor"] = {
            "working": sorted({each["server"] for each in diagnosis["working"]}),
            "findings": sorted({each["code"] for each in diagnosis["findings"]}),
        }
        home["hooks"] = hook_calls(sandbox, home["after"])
        shutil.rmtree(sandbox.home / ".cache")  # It is not recorded, so no answer may depend on it.
        answers = json_answers(sandbox)
    hashed = map(bytes.fromhex, log.read_text().splitlines())
    for folder in (sandbox.state, sandbox.data):
        shutil.rmtree(folder)
    tools = memory_tools(sandbox)
    recordings = {
        "flags": flags,
        "json": answers,
        "tools": tools,
        "home": with_placeholders(home, sandbox, service.port, hashed),
        "team": team_repository(sandbox),
    }
    for name, content in recordings.items():
        text = json.dumps(content, indent=1) + "\n"
        leaked = [part for part in (scratch.name, sandbox.root.name[:20], str(REPOSITORY)) if part in text]
        assert not leaked, f"{name}.json would hold a path of this machine: {leaked}"
        write(RECORDINGS / version / f"{name}.json", text)
    print(f"Recorded {commit} in {RECORDINGS / version}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    os.umask(0o022)
    with tempfile.TemporaryDirectory() as folder:
        record(sys.argv[1], Path(folder))
