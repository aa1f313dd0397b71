"""One reader for each editor in `locations.py`. Each is a module that is named after the editor's id."""

import sys

from ctxup.conversations.readers.base import Reader


def reader_of(editor: str) -> Reader:
    """Imports only that editor's reader."""
    module = f"{__name__}.{editor.replace('-', '_')}"
    __import__(module)
    reader: Reader = sys.modules[module].READER
    return reader
