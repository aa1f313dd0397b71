"""What the catalog knows about a topic, which is enough to list or recall it without reading its file."""

SEVERITIES = ("critical", "high", "medium", "low")
_MAX_ORIGINS = 10


def origins(imported_from: str) -> list[str]:
    """Splits a topic's `imported_from`. A lesson from `memory review` has a `PATH#ANCHOR` for each of its files."""
    return imported_from.split("; ")[:_MAX_ORIGINS] if imported_from else []


class Summary:
    """One topic's row in the catalog. The fields that are not described here are those of `Topic`."""

    name: str
    status: str
    severity: str
    """Empty unless the topic is a lesson."""
    category: str
    description: str
    supersedes: str
    superseded_by: str
    pinned: bool
    gist: str
    """A lesson's prevention, or the beginning of another topic's text."""
    commands: tuple[str, ...]
    paths: tuple[str, ...]
    imported_from: str
    problem: str
    """`Topic.problems`, joined."""
    has_injection: bool
    retired: bool
    """Whether its own frontmatter retires it, or another topic supersedes it."""
    changed: float
    """When its text last changed on this machine, in seconds since the epoch."""
    score = 0.0
    """How well it matches a search. Scores from different stores can be compared."""

    @property
    def is_urgent(self) -> bool:
        """Whether it is an active lesson of critical or high severity."""
        return self.severity in ("critical", "high") and not self.retired
