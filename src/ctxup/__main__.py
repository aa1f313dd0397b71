"""The `ctxup` program. It imports almost nothing until it knows the command, so that hooks start quickly."""

import gc
import os
import sys

from ctxup.base.provider_list import ALIAS

_LONG_LIVED = frozenset({"serve", "server", "bridge"})


def main() -> int:
    if sys.platform == "win32" and sys.path[0].lower().endswith(".exe"):
        # The launcher is also a zip file on the import path. importlib.metadata would keep it open,
        # and then an upgrade could not replace it while a server is running.
        del sys.path[0]
    _keep_projects_from_shadowing()
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and arguments[1:] and not {"-h", "--help"} & {*arguments}:
        gc.disable()  # A hook is over within seconds.
        from ctxup.hooks.process import answer_and_exit

        answer_and_exit(arguments[1:])
    if arguments[:1] == ["launch"] and "--" in arguments:
        from ctxup.servers.launch import launch_and_exit

        launch_and_exit(arguments[1:])
    if arguments[:1] == ["serve"]:
        from ctxup.memory.mcp.stdio import serve_if_plain

        try:
            if (exit_code := serve_if_plain(arguments[1:])) is not None:
                return exit_code
        except KeyboardInterrupt:
            return 130
    # The program that the alias stands in for serves MCP on stdio when it is given no arguments.
    if not arguments and os.path.splitext(os.path.basename(sys.argv[0]))[0].lower() == ALIAS:
        arguments = ["bridge", "--from-env"]

    # Garbage collection would take a tenth of a short command's time, so only long-running commands use it.
    if _LONG_LIVED.isdisjoint(arguments):
        gc.disable()
    import atexit

    exit_codes: list[int] = []
    atexit.register(_skip_teardown, exit_codes)  # It is registered first, so that it runs last.
    from ctxup.cli.app import run

    exit_codes.append(run(arguments))
    return exit_codes[0]


def _skip_teardown(exit_codes: list[int]) -> None:
    """Ends the process without freeing every object first. Threads and other exit handlers have finished by now."""
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    except (AttributeError, OSError, ValueError):  # Python's own exit deals with a missing or broken stream.
        return
    if exit_codes:
        os._exit(exit_codes[0])


def _keep_projects_from_shadowing() -> None:
    """Puts PYTHONPATH and the current folder last on the import path, unless ctxup itself was found there.

    Editors start us in a project, often with its environment, and its `mcp` or `queue` package is not the one we mean.
    """
    given = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    try:
        foreign = {os.path.abspath(each) for each in given} | {os.getcwd()}
    except OSError:  # The current folder is gone.
        return
    foreign.discard(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    sys.path.sort(key=lambda each: os.path.abspath(each) in foreign)


if __name__ == "__main__":
    sys.exit(main())
