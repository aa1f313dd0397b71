"""Fuzz one parser: python scripts/fuzz TARGET [--seconds N] [--folder DIR]

Needs ctxup, atheris and pyyaml in the environment. The first input for each kind of finding is saved in
the folder, beside the growing corpus; the exit code is 1 if the folder holds any.
"""

import argparse
import hashlib
import os
import sys
import tempfile
import traceback
from pathlib import Path

from seeds import SEEDS, TOKENS

MAX_LENGTHS = {"stdio": 800, "transcripts": 1500}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=list(SEEDS))
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    folder = options.folder or Path(tempfile.mkdtemp(prefix="ctxup-fuzz-"))
    if options.worker:
        fuzz(options.target, options.seconds, folder)
    # libFuzzer ends its own process, so the findings are counted from outside.
    code = os.spawnv(os.P_WAIT, sys.executable, [sys.executable, *sys.argv, f"--folder={folder}", "--worker"])
    findings = sorted(folder.glob("finding-*"))
    print(f"{len(findings)} findings in {folder}", *findings, sep="\n")
    return 1 if code or findings else 0


def fuzz(target, seconds, folder):
    import atheris

    packages = ("base", "conversations", "editors", "formats", "intent", "memory", "net", "secrets", "servers")
    with atheris.instrument_imports(include=[f"ctxup.{each}" for each in packages]):
        import ctxup.formats.blocks
        import ctxup.formats.jsonc
        import ctxup.formats.toml
        import ctxup.memory.importers.auto_memory
        import ctxup.memory.importers.decision_records
        import ctxup.memory.importers.rule_files
        import ctxup.memory.model.bans
        import ctxup.memory.model.topic
        import ctxup.secrets.prose
        import ctxup.secrets.recognition

        if target == "snippet":
            import ctxup.servers.sources.snippet
        if target == "stdio":
            import ctxup.memory.mcp.replies
            import ctxup.memory.mcp.stdio
        if target == "transcripts":
            from transcripts import check_transcripts
        if target == "yaml":
            import ctxup.formats.yaml  # noqa: F401
    from checks import check
    from stdio import check_stdio

    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[target]):
        (corpus / f"seed-{number}").write_bytes(b"0000" + seed.encode())
    escaped = ("".join(f"\\x{byte:02x}" for byte in token.encode()) for token in TOKENS[target])
    (folder / "tokens").write_text("".join(f'"{token}"\n' for token in escaped))

    def one_input(data):
        try:
            if target == "stdio":
                check_stdio(data, folder.resolve() / "scratch")
            elif target == "transcripts":
                check_transcripts(data, folder.resolve() / "scratch")
            else:
                check(target, data)
        except Exception as error:
            kind = repr([frame[:2] for frame in traceback.extract_tb(error.__traceback__)])
            finding = folder / f"finding-{hashlib.sha256(kind.encode()).hexdigest()[:8]}"
            if not finding.exists():
                finding.write_text(f"{data!r}\n{traceback.format_exc()}", errors="backslashreplace")

    flags = [f"-max_total_time={seconds}", f"-dict={folder / 'tokens'}", f"-artifact_prefix={folder}/"]
    atheris.Setup(
        [sys.argv[0], str(corpus), *flags, f"-max_len={MAX_LENGTHS.get(target, 400)}", "-timeout=30"], one_input
    )
    atheris.Fuzz()


sys.exit(main())
