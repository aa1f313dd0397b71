"""Opens the memories that hooks read, and words a topic as a one-line note for a model."""

import time

from ctxup.base.errors import CtxupError
from ctxup.base.terminal_text import without_tags
from ctxup.memory.catalog import Catalog
from ctxup.memory.layers import Layer
from ctxup.memory.search import Summary

# How long a hook may spend filling empty caches. The next hook continues where it stopped.
HOOK_INDEXING_SECONDS = 1.5


class NoteSource:
    """One layer of memory, ready to be asked. Raises if it is switched off or its config is broken."""

    def __init__(self, layer: Layer, cache_dir: str, label: str = "", deadline: float | None = None) -> None:
        config = layer.config()
        # A config that cannot be read might say `disabled`, so it is treated as if it did.
        if config.disabled or config.problem:
            raise config.problem or CtxupError(f'The memory of {layer.root} is paused: its config sets "disabled".')
        self.layer = layer
        self.label = label
        self.catalog = Catalog(config.folder(), cache_dir, deadline)
        self.usable = "NOT retired AND entry NOT NULL" + (" AND NOT gives_orders" if config.phrase_check else "")
        """An SQL condition for the topics that a model may be given unasked."""


def sources_for_hook(labelled_layers: dict[Layer, str], cache_dir: str) -> list[NoteSource]:
    """Opens the layers that can be used. They share one deadline for indexing."""
    deadline, sources = time.monotonic() + HOOK_INDEXING_SECONDS, []
    for layer, label in labelled_layers.items():
        try:
            sources.append(NoteSource(layer, cache_dir, label, deadline))
        except CtxupError:
            continue
    return sources


class Note:
    """A topic as a hook tells it. The opening and a prompt word it alike, so that no line is said twice."""

    is_asked_about = False

    def __init__(self, source: NoteSource, summary: Summary) -> None:
        self.source = source
        self.summary = summary

    def text(self, *, brief: bool = False) -> str:
        """Returns the line. Unless it is brief, a lesson, a pin, a personal note or a match comes with its gist."""
        topic = self.summary
        title, gist = topic.description.rstrip("."), "" if brief else topic.gist
        if topic.severity:
            line = f"Lesson ({topic.severity}): {title}.{' Prevention: ' + gist if gist else ''} (topic {topic.name})"
        elif gist and (self.is_asked_about or topic.pinned or self.source.layer.is_personal):
            line = f"Topic {topic.name}: {gist if gist.startswith(title) else f'{title}. {gist}'}"
        else:
            line = f"Topic {topic.name}: {topic.description}"
        label = f"[{self.source.label}] " if self.source.label else ""
        return without_tags(label + line + (f" (warning: {topic.problem})" if topic.problem else ""))
