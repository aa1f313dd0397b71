"""Turns a lesson into an ordinary topic: chooses its name and renders its text."""

import hashlib
import re

from ctxup.base.frozen import frozen
from ctxup.memory.language.words import fold
from ctxup.memory.model.frontmatter import quoted
from ctxup.memory.model.topic import Topic, short

_SLUG_LENGTH = 60


@frozen
class Lesson:
    """A mistake and how to avoid it. A field that was not given is empty."""

    title: str
    severity: str
    category: str
    trigger: str
    impact: str
    prevention: str
    keywords: tuple[str, ...] = ()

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

    def completed(self, earlier: Topic) -> "Lesson":
        """Returns a copy whose empty fields are filled in from the earlier version, or else from the defaults."""
        return Lesson(
            self.title,
            self.severity or earlier.severity or "medium",
            self.category or earlier.category or "project_specific",
            self.trigger or earlier.section("trigger"),
            self.impact or earlier.section("impact"),
            self.prevention,
            self.keywords or (earlier.keywords.strip("[]"),),
        )

    def text(self) -> str:
        fields = {
            "description": quoted(self.heading),
            "status": "active",
            "type": "lesson",
            "severity": self.severity,
            "category": self.category,
            "keywords": quoted(", ".join(self.keywords)),
        }
        sections = {"Trigger": self.trigger, "Impact": self.impact, "Prevention": self.prevention}
        return (
            "---\n"
            + "".join(f"{key}: {value}\n" for key, value in fields.items() if value)
            + f"---\n\n# {self.heading}\n"
            + "".join(f"\n## {name}\n\n{_paragraphs(text)}\n" for name, text in sections.items() if text)
        )


def _paragraphs(text: str) -> str:
    """Normalises line endings, and escapes any heading that would start another section of the lesson."""
    lines = text.strip().replace("\r\n", "\n").replace("\r", "\n")
    return re.sub(r"(?mi)^(?=#{1,3} +(?:trigger|impact|prevention):?[ \t]*$)", r"\\", lines)
