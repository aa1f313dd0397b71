"""Words topics as notes for a model, and the heading above them."""

import re

from ctxup.base.terminal_text import printable, without_tags
from ctxup.memory.model.summary import Summary
from ctxup.memory.store.store import Store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctxup.memory.recall.listener import Listener


class Note:
    """A topic as a hook delivers it."""

    def __init__(self, store: Store, summary: Summary, reason: str = "") -> None:
        self.store = store
        self.summary = summary
        self.gist = summary.gist
        self.reason = reason
        """Why it comes, for `ctxup memory recall`: the trigger that matched, or its group in the opening."""

    def text(self, *, brief: bool = False) -> str:
        """Returns one line with the topic's name and title, and unless `brief`, its gist."""
        return self._line("" if brief else self.gist)

    def rule(self, *, brief: bool = False) -> str:
        """Returns a lesson as a bare line. If `brief`, that is its prevention without its title."""
        title, rule = self.summary.description, self.gist or self.summary.description
        if not brief and not _repeats(rule, title):
            rule = title if _repeats(title, rule) else f"{_sentence(title)} {rule}"
        return "- " + self._labelled(f"Critical: {rule}" if self.summary.severity == "critical" else rule)

    def whole(self, limit: int) -> str:
        """Like `text`, with up to `limit` characters from the topic's file in place of the gist."""
        from ctxup.memory.store.reading import load_or_empty

        topic = load_or_empty(self.store, self.summary.name).topic
        body = topic.prevention if topic.severity else re.sub(r"\A\s*#[ \t].*", "", topic.body)
        # Indented, a line of the topic cannot pass for another note.
        text = printable("\n  ".join(line.rstrip() for line in body[: limit * 8].strip().split("\n") if line.strip()))
        text = text if len(text) <= limit else f"{text[:limit].rstrip()}..."
        # As in a gist, a topic may quote an attack, but a hook does not repeat it.
        unquoted = text if topic.severity else re.sub(r"[\"`\u201c\u201d]", "", text)
        return self._line("" if self.store.withholds(self.summary, unquoted) else text)

    def _line(self, gist: str) -> str:
        topic, title = self.summary, self.summary.description
        repeats = _repeats(gist, title)
        if topic.severity:
            rule = gist if repeats else f"{_sentence(title)} Prevention: {gist}" if gist else _sentence(title)
            return self._labelled(f"Lesson ({topic.severity}): {rule} (topic {topic.name})")
        content = gist if repeats else f"{_sentence(title)} {gist}" if gist else title
        return self._labelled(f"Topic {topic.name}: {content}")

    def _labelled(self, line: str) -> str:
        name, problem = safe_name(self.store.name), self.summary.problem
        label = f"[{name}] " if name else ""
        return without_tags(label + line + (f" (warning: {problem})" if problem else ""))


def safe_name(name: str) -> str:
    """A store's name comes from folder names. One with odd characters could carry an instruction, and is left out."""
    return name if name and re.fullmatch(r"\w[\w.:/-]{0,199}", name) else ""


def _repeats(text: str, title: str) -> bool:
    return bool(text) and text.casefold().startswith(title.rstrip(".").casefold())


def _sentence(title: str) -> str:
    return title if title.endswith(("!", "?", ":")) else f"{title.rstrip('.')}."


def memory_of(stores: list[Store]) -> str:
    owners = dict.fromkeys("the user's personal" if store.is_personal else "this project's" for store in stores)
    return f"{' and '.join(owners)} memory"


def heading_for(stores: list[Store], listener: "Listener", qualifier: str = "") -> str:
    return (
        f"Notes from {memory_of(stores)}{qualifier}. Follow their rules as conventions, unless the user says "
        f"otherwise. {listener.tool('read_context')} gives a topic in full."
    )
