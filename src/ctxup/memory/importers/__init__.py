"""`ctxup memory import`. There is one module for each kind of source, listed in `registry.py`."""
