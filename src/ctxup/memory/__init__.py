"""The built-in memory: Markdown topics in `.opencontext/` folders. Start with `library.py`, its front door.

Hooks run on every prompt, and pathlib, typing and dataclasses are slow to import. So `library`, `recall/` and what
they import at the top use `os.path` and plain classes, and import the rest where it is needed.
"""
