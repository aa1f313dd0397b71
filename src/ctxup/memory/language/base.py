"""The form of a language's data file."""

from ctxup.memory.language.bans import BanWords


class Language:
    """What the memory knows about one language. A subclass sets the fields that it has data for.

    Word lists are separated by whitespace, and written as `words.fold` gives them: in lower case, without accents.
    """

    stop_words = ""
    """Words that are dropped from a prompt or a search."""
    stemmer = ""
    """The name of its Snowball stemmer. The word lists of a language that has one apply only to text in it."""
    letters = ""
    """With a `stemmer`: the letters beyond ASCII by which its text is recognised, besides its stop words."""
    lookalikes = ""
    """With a `stemmer`: the stop words that also occur in English or in code, and so count half."""
    stemming_endings: tuple[tuple[str, str], ...] = ()
    """Endings to respell before stemming, since Snowball needs accents and misses some plurals. The first wins."""
    particles = ""
    """In a script without spaces, the characters that are only grammar."""
    very_common_words = ""
    """Words that about one in five notes on software has, whatever its subject."""
    everyday_words = ""
    """Words that about one in 25 has."""
    endings: tuple[tuple[str, str], ...] = ()
    """Inflections, each with what replaces it in the base form."""
    reminder_patterns: tuple[str, ...] = ()
    """Regular expressions for a prompt that asks to remember or corrects the model, in lower case without accents."""
    reminder_cues: tuple[str, ...] = ()
    """Every match of `reminder_patterns` contains one of these. Other prompts skip the millisecond of compiling."""
    go_on_phrases: tuple[str, ...] = ()
    """What a user says to have an earlier conversation's task carried on."""
    go_on_fillers = ""
    """The words that may stand around such a phrase without naming a task. None of them negates it."""
    bans: type[BanWords] | None = None
    """With these, a lesson in this language gets its `commands` from its wording."""
