"""Turns text into search terms. Each language's words are data in one module, listed in `registry.py`."""
