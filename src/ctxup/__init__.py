"""Give every AI coding editor on a machine a persistent memory."""

__version__ = "0.3.0"
