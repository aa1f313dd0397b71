"""Finds and installs newer versions of ctxup, from the source that it was installed from."""
