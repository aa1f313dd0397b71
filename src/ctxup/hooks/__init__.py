"""The code that runs when an editor calls `ctxup hook`.

A hook starts on every prompt and before many tool calls, so its imports are most of its cost. These modules, the
editors' `ID_hooks.py` and the providers' `hooks.py` import at the top only what `json` has loaded already. Import
anything else, even `typing` or `pathlib` (5 ms), where the hook knows that it has work to do.
"""
