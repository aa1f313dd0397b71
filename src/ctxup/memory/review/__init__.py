"""`memory review`: finds what in a memory needs a human, each finding with its fix. Start with `review.py`."""
