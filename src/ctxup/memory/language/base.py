"""The form of a language's data file."""


class Language:
    """What the memory knows about one language. A subclass sets the fields that it has data for.

    Word lists are separated by whitespace, and written as `words.fold` gives them: in lower case, without accents.
    """

    stop_words = ""
    """Words that are dropped from a prompt or a search."""
    particles = ""
    """In a script without spaces, the characters that are only grammar."""
    very_common_words = ""
    """Words that about one in five notes on software has, whatever its subject."""
    everyday_words = ""
    """Words that about one in 25 has."""
    endings: tuple[tuple[str, str], ...] = ()
    """Inflections, each with what replaces it in the base form."""
    reminder_patterns: tuple[str, ...] = ()
    """Regular expressions for a lower-case prompt that asks to remember something, or corrects the model."""
    reminder_cues: tuple[str, ...] = ()
    """Every match of `reminder_patterns` contains one of these. Other prompts skip the millisecond of compiling."""
