"""Turns a lesson into an ordinary topic: chooses its name and renders its text."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable

from ctxup.base.errors import CtxupError
from ctxup.base.frozen import frozen
from ctxup.base.project_root import is_inside
from ctxup.memory.language.words import fold
from ctxup.memory.model.bans import banned_commands
from ctxup.memory.model.command_trigger import command_problem
from ctxup.memory.model.frontmatter import field_text, quoted
from ctxup.memory.model.path_trigger import glob_problem
from ctxup.memory.model.topic import MAX_TRIGGERS, Topic, short

_SLUG_LENGTH = 60
# This records that no command is to be derived.
_NO_COMMANDS = "commands: []\n"


@frozen
class Triggers:
    """The `commands` and `paths` that a lesson is saved with."""

    commands: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    derived: bool = False
    """Whether `commands` were read from its wording."""

    def effect(self, severity: str) -> str:
        """Says what they do, in no sentence, one or two."""
        commands, paths = (" or ".join(f"`{each}`" for each in items) for items in (self.commands, self.paths))
        pause = commands and f"It pauses {commands} once in a conversation, before that runs."
        if commands and severity == "critical":  # The lesson is shared, and each editor has a mode of its own.
            pause = (
                f"It stops {commands} before that runs: every time with `--hooks enforce`, else once in a conversation."
            )
        note = paths and f"It comes when a file that matches {paths} is read or edited."
        return f"{pause} {note}".strip()


@frozen
class Lesson:
    """A mistake and how to avoid it. A field that was not given is empty."""

    title: str
    severity: str = ""
    category: str = ""
    trigger: str = ""
    impact: str = ""
    prevention: str = ""
    keywords: tuple[str, ...] = ()
    commands: tuple[str, ...] | None = None
    """None if not given. Empty means that it is to have none."""
    paths: tuple[str, ...] | None = None
    imported_from: str = ""
    """The rule files that say the same, as `summary.origins` reads them."""

    @property
    def heading(self) -> str:
        return short(self.title, 290)

    def names(self) -> tuple[str, str]:
        """Returns the preferred name for its topic, and a unique one for when another topic has that name."""
        words = re.findall("[a-z0-9]+", fold(self.heading))
        slug = "-".join(["lesson", *words])
        if len(slug) > _SLUG_LENGTH:
            slug = slug[: _SLUG_LENGTH + 1].rpartition("-")[0]
        unique = f"{slug}-{hashlib.sha256(self.heading.casefold().encode()).hexdigest()[:8]}"
        # A non-Latin title leaves little in the slug, so unrelated lessons on two branches would get the same name.
        return (slug if slug != "lesson" and fold(self.heading).isascii() else unique), unique

    def triggers(self, earlier: Topic, project: str) -> Triggers:
        """Returns the given triggers, or else the earlier version's, or else the commands that its wording bans.

        Raises if a given one is malformed. An absolute path in `project` is made relative.
        """
        paths = earlier.paths
        if self.paths is not None:
            paths = _checked("path", (_relative(each.strip(), project) for each in self.paths), glob_problem)
        if self.commands is not None:
            commands = (re.sub(r"^`(.*)`$", r"\1", each.strip()) for each in self.commands)
            return Triggers(_checked("command", commands, command_problem), paths)
        # Commands that came from the earlier wording follow the new one. Those that somebody chose stay.
        were_derived = list(earlier.commands) == banned_commands(earlier.title, earlier.prevention)
        if "commands" in earlier.fields and not (earlier.commands and were_derived):
            return Triggers(earlier.commands, paths)
        derived = tuple(banned_commands(self.title, self.prevention or earlier.prevention))
        return Triggers(derived or earlier.commands, paths, derived=bool(derived))

    def completed(self, triggers: Triggers) -> "Lesson":
        """Returns a new lesson as it is to be saved: with its triggers, and the defaults for its empty fields."""
        return Lesson(
            self.title,
            self.severity or "medium",
            self.category or "project_specific",
            self.trigger,
            self.impact,
            self.prevention,
            self.keywords,
            None if self.commands is None and not triggers.derived else triggers.commands,
            triggers.paths,
            self.imported_from,
        )

    def text(self) -> str:
        fields = {
            "description": quoted(self.heading),
            "status": "active",
            "type": "lesson",
            "severity": self.severity,
            "category": self.category,
            "keywords": quoted(", ".join(self.keywords)),
            "imported_from": quoted(self.imported_from),
        }
        lists = {"commands": self.commands, "paths": self.paths}
        sections = {"Trigger": self.trigger, "Impact": self.impact, "Prevention": self.prevention}
        return (
            "---\n"
            + "".join(f"{key}: {value}\n" for key, value in fields.items() if value)
            + "".join(field_text(key, items) for key, items in lists.items() if items)
            + (_NO_COMMANDS if self.commands == () else "")
            + f"---\n\n# {self.heading}\n"
            + "".join(f"\n## {name}\n\n{_paragraphs(text)}\n" for name, text in sections.items() if text)
        )


def _checked(kind: str, items: Iterable[str], problem_of: Callable[[str], str]) -> tuple[str, ...]:
    given = tuple(dict.fromkeys(filter(None, items)))
    if len(given) > MAX_TRIGGERS:
        raise CtxupError(f"A lesson can have at most {MAX_TRIGGERS} {kind}s.", "Split it.", code="invalid_trigger")
    for item in given:
        if problem := problem_of(item):
            raise CtxupError(f"The {kind} '{short(item, 60)}' {problem}.", "Nothing was saved.", code="invalid_trigger")
    return given


def _relative(glob: str, project: str) -> str:
    """A leading slash may also just mean the top of the project, as in `/Makefile`."""
    if not (os.path.isabs(glob) and glob.isprintable()):
        return glob
    real, top = os.path.realpath(glob), glob.lstrip("/").partition("/")[0]
    is_elsewhere = top and os.path.isdir(f"/{top}") and not os.path.exists(os.path.join(project, top))
    if not (is_inside(real, project) or is_elsewhere):
        return glob
    return "/" * (os.path.dirname(real) == project) + os.path.relpath(real, project).replace(os.sep, "/")


def _paragraphs(text: str) -> str:
    """Normalises line endings, and escapes any heading that would start another section of the lesson."""
    lines = text.strip().replace("\r\n", "\n").replace("\r", "\n")
    return re.sub(r"(?mi)^(?=#{1,3} +(?:trigger|impact|prevention):?[ \t]*$)", r"\\", lines)
