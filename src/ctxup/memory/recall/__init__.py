"""Decides which notes reach a model unasked. There is one module for each moment of a conversation."""
