"""The memories that one request sees together: a package's, its repository's and the user's personal one."""

import heapq
from pathlib import Path

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.base.terminal_text import one_line
from ctxup.memory.layers import Layer, personal_layer, project_layers
from ctxup.memory.search import Summary
from ctxup.memory.store import Memory
from ctxup.memory.topic import SEVERITIES, Topic, references


class Stack:
    """One or more memories, nearest first. Reads cover them all, and a new topic goes into the first."""

    def __init__(self, host: Host, project: Path | None, *, personal: bool, dry_run: bool = False) -> None:
        self.warnings: list[str] = []
        """Messages that the caller should pass on to the user or the model."""
        self.unread: CtxupError | None = None
        """Why no project's memory is included, if the request would have had one."""
        layers = project_layers(project, host.home) if project else []
        if project and str(project) not in (layer.root for layer in layers):
            layers.insert(0, Layer(str(project)))
        if personal:
            layers.append(personal_layer(host.config_dir))
        first, *others = (Memory(layer, host, self.warnings, dry_run=dry_run) for layer in layers)
        self.first = first
        self.memories = [first, *filter(self._can_join, others)]

    def _can_join(self, memory: Memory) -> bool:
        """Whether a further memory is readable. If it is not, the first one must still work."""
        try:
            if memory.config.disabled or memory.config.problem or not memory.folder.is_dir():
                return False
            memory.file_names()
        except CtxupError as error:
            self.warnings.append(str(error))
            return False
        return memory.folder != self.first.folder

    def label(self, memory: Memory) -> str:
        """Says in a listing which memory a topic is from. It is empty for the first of a project's."""
        if memory.layer.is_personal:
            return "personal"
        return "" if memory is self.first else f"in {one_line(memory.layer.label) or 'the root'}"

    def holders(self, name: str) -> list[Memory]:
        return [memory for memory in self.memories if memory.has(name)]

    def holder(self, name: str) -> Memory:
        """Returns the nearest memory that has this topic, or else the first, which will report it as missing."""
        return next((memory for memory in self.memories if memory.has(name)), self.first)

    def holder_to_change(self, name: str, how_to_mean_personal: str) -> Memory:
        """Like `holder`, but if only the personal memory has the topic and was not asked for, says how to ask."""
        host = self.first.host
        if not self.holders(name) and Memory(personal_layer(host.config_dir), host).has(name):
            raise CtxupError(f"'{name}' is a personal topic.", how_to_mean_personal, code="no_such_topic")
        return self.holder(name)

    def page(self, offset: int = 0, limit: int = -1) -> tuple[list[tuple[Memory, Summary]], int]:
        """Returns one page of topics with the urgent ones first, and the total number of topics."""
        end = None if limit < 0 else offset + limit
        pages = [(memory, *memory.page(0, -1 if end is None else end)) for memory in self.memories]
        listings = ([(memory, summary) for summary in found] for memory, found, _ in pages)
        merged = heapq.merge(*listings, key=lambda pair: pair[1].retired or pair[1].severity not in SEVERITIES[:2])
        return list(merged)[offset:end], sum(total for _, _, total in pages)

    def search(self, query: str, limit: int) -> list[tuple[Memory, Summary, str]]:
        """Returns the best matches, each with a snippet."""
        found = [(memory, *match) for memory in self.memories for match in memory.search(query, limit)]
        return sorted(found, key=lambda match: (match[1].retired, -match[1].score))[:limit]

    def lessons(self, query: str, severity: str, category: str, limit: int) -> list[tuple[Memory, Summary, Topic]]:
        """Returns lessons by relevance, or by severity if the query is empty."""
        found = [
            (memory, *match) for memory in self.memories for match in memory.lessons(query, severity, category, limit)
        ]
        found.sort(key=lambda match: (match[1].retired, -match[1].score, SEVERITIES.index(match[1].severity)))
        return found[:limit]

    def save(self, name: str, content: str, *, replace: bool = True) -> list[str]:
        """Saves a topic in the first memory, and returns the names of the topics that this retired."""
        is_new = len(self.memories) > 1 and not self.first.has(name)
        retired = self.retire_superseded(self.first, self.first.save(name, content, replace=replace))
        for other in self.holders(name)[1:] if is_new else []:
            self.warnings.append(f"{self.path_of(other, name)} has the same name. It was not changed.")
        return retired

    def delete(self, name: str) -> tuple[Memory, str]:
        """Deletes a topic from the nearest memory that has it. Returns that memory and the topic's exact name."""
        memory = self.holder(name)
        name = memory.delete(name)
        for _, other in self.page()[0]:
            if name in references(f"{other.supersedes}, {other.superseded_by}") and not other.gives_orders:
                self.warnings.append(f"'{other.name}' still refers to it. Remove that line from its frontmatter.")
        return memory, name

    def path_of(self, memory: Memory, name: str) -> str:
        """Returns a topic's path for display: relative to the project if it is in the first memory."""
        return memory.location(name) if memory is self.first else memory.host.pretty(memory.folder / f"{name}.md")

    def retire_superseded(self, memory: Memory, topic: Topic) -> list[str]:
        """Retires the topics that a newly saved one supersedes, and returns their names."""
        if topic.is_retired:
            return []
        return [older for older in topic.superseded_names if self._retire(older, topic.name, memory)]

    def _retire(self, older: str, newer: str, source: Memory) -> bool:
        # A personal topic must leave no trace in a repository, nor may a project's text retire a personal topic.
        holders = [each for each in self.holders(older) if each.layer.scope == source.layer.scope]
        if older == newer:
            self.warnings.append("A topic cannot supersede itself.")
        elif not holders:
            self.warnings.append(f"Nothing was retired: the {source.layer.scope} memory has no topic '{older}'.")
        else:
            try:
                return (source if source in holders else holders[0]).retire(older, newer)
            except CtxupError as error:
                self.warnings.append(f"'{older}' was not retired. {error}")
        return False
