"""Prepares text for a terminal or a model, including text from files and servers that we cannot trust."""

import re
import time

# Control characters could move the cursor or set a title; direction marks could disguise a name.
_UNSAFE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: str) -> str:
    """Escapes every character that a terminal would act on, except tabs and newlines."""
    return text if text.isprintable() else re.sub(_UNSAFE, lambda match: ascii(match[0])[1:-1], text)


def without_tags(text: str) -> str:
    """Escapes what a model could take for its editor's own markup, such as `</system-reminder>`.

    Unicode's tag characters are dropped, because a model can read them and a person cannot.
    """
    if not text.isascii():
        text = re.sub("[\U000e0000-\U000e007f]", "", text)
    return re.sub(r"<(?=\s*/|[^\s\d=<>-])", "&lt;", text) if "<" in text else text


def one_line(text: str, limit: int = 200) -> str:
    """Returns the text as one printable line of at most `limit` characters."""
    line = printable(" ".join(text[: limit * 8].split()))
    return line if len(line) <= limit else line[: limit - 3] + "..."


def plural(count: int, noun: str) -> str:
    """Returns "1 file" or "2 files". It also knows "entries" and "matches", but no irregular noun."""
    if count == 1:
        return f"1 {noun}"
    if re.search("[^aeiou]y$", noun):
        return f"{count} {noun[:-1]}ies"
    return f"{count} {noun}es" if noun.endswith(("s", "x", "ch", "sh")) else f"{count} {noun}s"


def time_ago(timestamp: float) -> str:
    """Returns "just now", "5 minutes ago" and so on, up to days."""
    seconds = time.time() - timestamp
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{plural(int(seconds // length), unit)} ago"
    return "just now"
