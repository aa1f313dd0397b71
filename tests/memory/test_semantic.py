"""Semantic search. The tests that need the real model run only through `scripts/test-semantic`."""

import hashlib
import json
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from ctxup.memory.search import embedding
from support.memory_hooks import said
from support.sandbox import TEST_SETTINGS, write

MODEL = TEST_SETTINGS.get("CTXUP_TEST_MODEL", "")
needs_model = pytest.mark.skipif(not MODEL, reason="needs the model; run scripts/test-semantic")
HYBRID = ("configure", "--search", "hybrid")
# It shares no word with the topic about refunds.
PARAPHRASE = "how does a buyer get their money back after sending an item back?"


@pytest.fixture(autouse=True)
def topics(sandbox, tools):
    sandbox.run("setup", "--provider", "local", "--editors", "claude", "--yes", "--no-verify")
    tools.by_hand("refunds", "# Refunds\nCustomers are reimbursed once returned goods reach our warehouse.")
    tools.by_hand("logging", "# Logging\nWe emit structured JSON through structlog.")


def saved_search(sandbox):
    options = sandbox.run("configure", "--list-options", "--json").json["options"]
    return next(each["current"] for each in options if each["name"] == "search")


def test_hybrid_is_refused_without_the_extra_and_nothing_is_saved(sandbox, monkeypatch):
    monkeypatch.setattr(embedding, "find_spec", lambda name: None)
    error = sandbox.run(*HYBRID, "--json", code=1).json["error"]
    assert error["code"] == "no_semantic_extra" and "--semantic" in error["fix"]
    assert "--search hybrid" in sandbox.run("configure", "--model-dir", ".", code=2).err
    assert saved_search(sandbox) == "keyword"


def test_without_the_model_everything_falls_back_to_keywords_and_doctor_says_so(sandbox, tools):
    assert "falls back" not in sandbox.run("doctor", "--offline", code=None).text
    receipt = json.loads((sandbox.state / "receipt.json").read_bytes())
    receipt["choices"]["opencontext"].setdefault("settings", {})["search"] = "hybrid"
    write(sandbox.state / "receipt.json", json.dumps(receipt))

    assert tools.found("structlog") == ["logging"]
    assert "Topic refunds" in said("prompt", sandbox.project, "change the refunds")
    reply = sandbox.run("memory", "recall", "refunds", "--json").json
    assert (reply["search"], len(reply["results"]), len(reply["warnings"])) == ("keyword", 1, 1)
    assert "falls back to keyword search" in sandbox.run("doctor", "--offline").text
    assert not (tools.cache / "models").exists()
    sandbox.run("configure", "--search", "keyword")
    assert saved_search(sandbox) == "keyword"


@needs_model
def test_hybrid_finds_a_topic_by_its_meaning(sandbox, tools):
    assert (tools.found(PARAPHRASE), said("prompt", sandbox.project, PARAPHRASE)) == ([], "")
    sandbox.run(*HYBRID, "--model-dir", MODEL)
    (note,) = said("prompt", sandbox.project, PARAPHRASE).splitlines()[1:]
    assert note.startswith("Topic refunds: Refunds. Customers are reimbursed")
    assert said("prompt", sandbox.project, "make the header sticky when scrolling \ud800") == ""
    assert tools.found(PARAPHRASE) == ["refunds"]
    assert sandbox.run("memory", "recall", PARAPHRASE, "--json").json["search"] == "hybrid"
    assert "falls back" not in sandbox.run("doctor", "--offline").text


@needs_model
def test_a_hook_indexes_nothing_and_never_uses_a_stale_vector(sandbox, tools):
    sandbox.run(*HYBRID, "--model-dir", MODEL)
    (vectors,) = tools.cache.glob("memory/*-vectors-*")
    before = vectors.read_bytes()
    tools.by_hand("refunds", "# Kafka partitions")
    assert said("prompt", sandbox.project, PARAPHRASE) == ""
    assert "Kafka" in said("prompt", sandbox.project, "kafka partitions")
    assert vectors.read_bytes() == before


@needs_model
def test_the_server_indexes_new_topics_and_rebuilds_damaged_vectors(sandbox, tools, serve):
    sandbox.run(*HYBRID, "--model-dir", MODEL)
    (vectors,) = tools.cache.glob("memory/*-vectors-*")
    write(vectors, b"x" * 9000)
    assert "Topic refunds" in said("prompt", sandbox.project, "refunds")
    server = serve().greet()
    server.ask("save_context", topic="pets", content="# Office dogs\nPuppies are welcome on Fridays.")
    server.answer()
    for query, name in (("may I bring my poodle to work?", "pets"), (PARAPHRASE, "refunds")):
        # A search waits only a few seconds for the indexing, which a busy machine may need longer for.
        deadline = time.monotonic() + 120
        while server.ask("search_context", query=query) or not server.answer().startswith(f"- **{name}**"):
            assert time.monotonic() < deadline, query
    server.process.stdin.close()
    assert (server.process.wait(), server.process.stderr.read()) == (0, "")


@needs_model
def test_a_model_that_is_missing_or_damaged_is_refused_or_passed_over(sandbox, tools):
    assert sandbox.run(*HYBRID, "--offline", "--json", code=1).json["error"]["code"] == "no_model"
    assert sandbox.run(*HYBRID, "--model-dir", "nowhere", "--json", code=1).json["error"]["code"] == "no_model"
    folder = shutil.copytree(MODEL, sandbox.root / "model")
    sandbox.run(*HYBRID, "--model-dir", "../model")
    write(folder / "onnx/model_quantized.onnx", "damaged")
    assert tools.found("structlog") == ["logging"]
    assert "Topic refunds" in said("prompt", sandbox.project, "refunds")
    assert f"{folder} cannot be loaded" in " ".join(sandbox.run("doctor", "--offline").text.split())
    assert sandbox.run(*HYBRID, "--json", code=1).json["error"]["code"] == "bad_model"


@pytest.fixture
def hub():
    """A stand-in for the model hub, which serves the real model's files."""
    files = {name: Path(MODEL, name).read_bytes() for name in ("onnx/model_quantized.onnx", "tokenizer.json")}

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            revision, _, name = self.path.partition("/resolve/")[2].partition("/")
            server.paths.append(self.path)
            data = files.get(name, b"")
            self.send_response(200 if data else 404)
            self.send_header("X-Repo-Commit", revision)
            self.send_header("ETag", f'"{hashlib.sha256(data).hexdigest()}"')
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            return data

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.paths, server.env = files, [], {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@needs_model
def test_the_model_is_downloaded_once_and_no_library_leaves_a_trace(sandbox, hub):
    sandbox.spawn(*HYBRID, "--dry-run", env=hub.env)
    assert hub.paths == []
    before = sandbox.snapshot()
    sandbox.spawn(*HYBRID, env=hub.env)
    requests = list(hub.paths)
    sandbox.spawn(*HYBRID, env=hub.env)
    payload = json.dumps({"prompt": PARAPHRASE})
    assert "refunds" in sandbox.spawn("hook", "prompt", "--provider", "local", "--editor", "claude", stdin=payload).out
    assert hub.paths == requests and all("/resolve/" in path for path in requests)
    # With its telemetry on, ONNX Runtime keeps a device id and a queue of events in ~/.cache/Microsoft.
    assert [each.name for each in (sandbox.home / ".cache").iterdir()] == ["ctxup"]
    assert sandbox.snapshot() == before


@needs_model
def test_a_download_with_another_checksum_is_thrown_away(sandbox, tools, hub):
    hub.files["tokenizer.json"] += b" "
    assert "checksums" in sandbox.spawn(*HYBRID, env=hub.env, code=1).err
    assert (list((tools.cache / "models").iterdir()), saved_search(sandbox)) == ([], "keyword")
