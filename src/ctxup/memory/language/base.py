"""The form of a language's data file."""


class BanWords:
    """The words with which a language bans a command, for `model/bans.py`.

    Each field lists words or phrases, separated by commas, in lower case and without accents.
    """

    negations = ""
    """Start a ban: *never* run `x`."""
    contrasts = ""
    """Start one too, but need no verb: use `a` *instead of* `b`."""
    preferences = ""
    """Pairs of a verb and the word that is a contrast after it: *prefer* `a` *over* `b`."""
    verdicts = ""
    """Ban what comes before them: `x` *is forbidden*."""
    requirements = ""
    """Ban a command that lacks an option: *always* run `x` with `--y`."""
    not_orders = ""
    """Before a negation, they make it a description or a supposition: *if you* do not run `x`."""
    auxiliaries = ""
    """Before a contrast, they make it a description: CI *does* not run `x`."""
    reversals = ""
    """After a negation, they make it an order to do the thing: do not *forget* to run `x`."""
    neglects = ""
    """After these, a command without an option is the right one: never *skip* the linter (`x`)."""
    pronouns = ""
    """Stand for the command before: `x` hangs, so never run *it*."""
    run_verbs = ""
    """Their object is nearly always a command."""
    use_verbs = ""
    """Their object may be a command."""
    fillers = ""
    """Say nothing about which command is meant, or when: never run *the bare* `x` *command directly*."""
    alternatives = ""
    """Join banned commands: `a` *or* `b`."""
    means = ""
    """Lead from a banned action to its command: never install *with* `x`."""
    examples = ""
    """Lead from a banned kind to its commands: destructive commands *such as* `x`."""
    without = ""
    conditions = ""
    """Limit a ban in time or purpose: *unless*, *for*."""
    timing = ""
    """Those conditions that name a step to take first, and so always limit it: *before*."""
    places = ""
    """Limit it in place: *in*, *on*."""
    reasons = ""
    """End the ban's clause."""
    permissions = ""
    """The beginnings of words that make a condition the user's consent, which is just what a pause is for."""
    everywhere = ""
    """A limit that has only these and stop words is none: for *packages* in this *project*."""
    prose_endings = ""
    """Endings of ordinary words, which names of programs seldom have."""
    participle_endings = ""
    idioms: tuple[tuple[str, str], ...] = ()
    """Regular expressions for the verbs that stand for a command, each with its trigger."""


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
    lasting_rule = ""
    """A regular expression for a sentence of the user's that states a rule for later conversations too."""
    one_off = ""
    """One for the words that limit a sentence to the task in hand."""
    bans: type[BanWords] | None = None
    """With these, a lesson in this language gets its `commands` from its wording."""
