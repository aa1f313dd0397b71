"""`memory review`, and the wizard's offer of its `rule` findings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ctxup.base.errors import CtxupError, UsageError, suggest
from ctxup.base.launcher import shell_line
from ctxup.base.terminal_text import plural
from ctxup.cli.commands.memory import MemoryFlags, finish
from ctxup.cli.progress import track
from ctxup.cli.session import Session

if TYPE_CHECKING:
    from ctxup.commands.memory_review import Past
    from ctxup.memory.library import Library, Review, ReviewFinding

_KINDS = ("rule", "correction", "untriggered", "duplicate", "stale", "unused")


def review(
    session: Session,
    where: MemoryFlags,
    accept: Annotated[
        list[str] | None, Option(metavar="KIND", help="Apply every fix of this kind, but correction; repeatable.")
    ] = None,
    kind: Annotated[
        list[str] | None,
        Option(metavar="KIND", help="Only rule, correction, untriggered, duplicate, stale or unused; repeatable."),
    ] = None,
    show_all: Annotated[bool, Option("--all", help="Include the findings that you dismissed or removed.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would change, and write nothing.")] = False,
) -> int:
    """Go through what needs you, each with its fix: bans that could pause a command, duplicates, stale topics.

    Without a terminal it only lists them. `ctxup undo` takes back what you accept.

    \b
    Examples:
      ctxup memory review
      ctxup memory review --accept rule --dry-run
    """
    from ctxup.commands.memory_review import open_review, read_past

    accepted, wanted = _kinds("--accept", accept), _kinds("--kind", kind)
    if "correction" in accepted:
        cause = "A correction is a guess from your own words, so it is never accepted without being shown."
        raise UsageError(cause, "Run `ctxup memory review --kind correction` in a terminal, or use `ctxup remember`.")
    library = where.open(session, with_personal=not where.workspace, dry_run=dry_run, command="memory review")
    run = _Run(session, library, open_review(library), read_past(library, lambda items: track(session, items)))
    findings = run.review.findings({*wanted, *accepted} or _KINDS, run.past.prompts, with_dismissed=show_all)
    if session.can_prompt and not accepted:
        run.ask_about_each(findings)
    else:
        for finding in findings:
            run.show(finding)
            if finding.kind in accepted:
                run.accept(finding)
    run.sum_up(findings, where.as_arguments())
    described = [run.described(finding) for finding in findings]
    return finish(session, library, ok=not run.errors, dry_run=dry_run, findings=described)


def _kinds(flag: str, given: list[str] | None) -> list[str]:
    kinds = [word.strip().lower() for each in given or () for word in each.split(",")]
    for kind in kinds:
        if kind not in _KINDS:
            raise UsageError(f"{flag} cannot be '{kind}'.", suggest(kind, _KINDS))
    return kinds


def offer_rules(session: Session, project: Path | None) -> None:
    """Asks whether the bans in the rule files should pause their commands, after the wizard's setup."""
    from ctxup.commands.memory_review import read_past, rules_to_offer

    library, found, findings = rules_to_offer(session.host, project, dry_run=False)
    run = _Run(session, library, found, read_past(library, lambda items: track(session, items)))
    session.say()
    for finding in findings:
        pauses = run.past.pauses(finding.commands)
        seen = f", run {plural(pauses.matching, 'time')} before" if pauses and pauses.matching else ""
        session.say("  ", (" or ".join(finding.commands), "bold"), (f"  {finding.source}{seen}", "dim"))
    is_shared = any(not finding.store.is_personal for finding in findings)
    answers = {
        "later": "Not now",  # It is the default, because Enter alone must change nothing that git sees.
        "all": "Yes" + (", and save the rules in .opencontext/" if is_shared else ""),
        "each": "Go through them one at a time",
    }
    answer = _choose(session, "Your rules ban these commands. Pause them once before an agent runs them?", answers)
    if answer == "each":
        run.ask_about_each(findings)
    for finding in findings if answer == "all" else ():
        run.accept(finding)
    if answer == "later":
        session.say("None is paused yet. `ctxup memory review` offers them again.")
    else:
        run.sum_up(findings, [] if project else ["--personal"])


class _Run:
    """Shows findings, and keeps track of what became of each."""

    def __init__(self, session: Session, library: "Library", review: "Review", past: "Past") -> None:
        self.review = review
        self.past = past
        self.errors: dict[str, CtxupError] = {}
        self._session = session
        self._library = library
        self._saved: dict[str, str] = {}
        """The topic that each accepted finding changed, by the finding's key."""
        self._dismissed: set[str] = set()
        self._retired: set[tuple[str, str]] = set()
        self._example = ""

    def show(self, finding: "ReviewFinding", place: str = "") -> None:
        from ctxup.cli.report_text import paragraph

        say = self._session.say
        label = self._library.label(finding.store) if finding.topics else ""
        say()
        about = finding.source or ", ".join(finding.topics)
        say((place, "dim"), (finding.kind, "bold"), f"  {about}", (label and f"  ({label})", "dim"))
        for line in finding.text.split("\n"):
            paragraph(self._session, "  ", line)
        paragraph(self._session, "  Fix: ", f"{finding.fix}.", "dim")
        self._show_pauses(finding)

    def _show_pauses(self, finding: "ReviewFinding") -> None:
        if (pauses := self.past.pauses(finding.commands)) and pauses.total:
            counted = f"  It matches {pauses.matching:,} of {plural(pauses.total, 'past command')} here"
            self._session.say((counted + (":" if pauses.examples else "."), "dim"))
            for example in pauses.examples:
                self._session.say((f"    {example}", "dim"))

    def accept(self, finding: "ReviewFinding", original: "ReviewFinding | None" = None) -> None:
        """Applies a fix. `original` is the finding before the user changed it. A failure does not stop the review."""
        key = (original or finding).key
        try:
            name = self._saved[key] = self.review.accept(finding)
        except CtxupError as error:
            self.errors[key] = error
            self._session.show_error(error, f"{finding.source or finding.topics[0]}: ")
            return
        retires = finding.kind in ("stale", "unused")
        retired = finding.topics if retires else finding.topics[1:]
        self._retired.update((finding.store.root, each) for each in retired)
        self._example = self._example or next((each for each in finding.commands if "!" not in each), "")
        verbs = ("Retired", "Would retire") if retires else ("Saved", "Would save")
        path = self._library.display_path(finding.store, name)
        self._session.say((f"  {verbs[self._library.dry_run]} ", "green"), f"{path}.")

    def ask_about_each(self, findings: "Sequence[ReviewFinding]") -> None:
        accepts_all = ""
        for number, finding in enumerate(findings, 1):
            if any((finding.store.root, name) in self._retired for name in finding.topics):
                self._dismissed.add(finding.key)  # An earlier fix has settled it.
                continue
            self.show(finding, f"{number}/{len(findings)}  ")
            if finding.kind == accepts_all:
                self.accept(finding)
                continue
            answer = self._ask(finding, more=sum(each.kind == finding.kind for each in findings[number:]))
            if answer == "stop":
                return
            accepts_all = finding.kind if answer == "all" else ""

    def _ask(self, original: "ReviewFinding", more: int) -> str:
        finding = original
        while (answer := _choose(self._session, "Apply this fix?", _answers(finding, more))) in _CHANGES:
            finding = self._changed(finding, answer)
            self.show(finding)
        if answer in ("yes", "all"):
            self.accept(finding, original)
        elif answer == "never":
            self.review.dismiss(original)
            self._dismissed.add(original.key)
        return answer

    def _changed(self, finding: "ReviewFinding", change: str) -> "ReviewFinding":
        from ctxup.memory.model.bans import banned_commands
        from ctxup.memory.model.command_trigger import command_problem

        if change == "personal":
            return replace(finding, store=self._library.personal_store)
        if change == "keep":
            kept = _choose(self._session, "Which one stays?", {name: name for name in finding.topics})
            return replace(finding, topics=tuple(dict.fromkeys((kept, *finding.topics))))
        if change == "words":
            text = _type_in(self._session, "The rule:", finding.text)
            return replace(finding, text=text, commands=tuple(banned_commands(text)))
        typed = _type_in(self._session, "The commands, with ; between them:", "; ".join(finding.commands))
        commands = tuple(each.strip() for each in typed.split(";") if each.strip())
        for each in commands:
            if problem := command_problem(each):
                self._session.show_warning(f"'{each}' {problem}.")
                return finding
        return replace(finding, commands=commands or finding.commands)

    def sum_up(self, findings: "Sequence[ReviewFinding]", where: list[str]) -> None:
        session, dry_run = self._session, self._library.dry_run
        if not findings:
            session.say("Nothing needs your review.")
            return
        session.say()
        if self._saved:
            count = plural(len(self._saved), "fix")
            session.say(f"Would apply {count}." if dry_run else f"Applied {count}. `ctxup undo` takes that back.")
        if self._example and not dry_run:
            line = shell_line(session.host, ("ctxup", "memory", "recall", "--command", self._example))
            session.say(f"To see what an agent would be told, without running anything: `{line}`.")
        left = Counter(each.kind for each in findings if each.key not in {*self._saved, *self._dismissed})
        if left:
            session.say(f"Left: {', '.join(f'{count} {kind}' for kind, count in left.items())}.")
        if left and not session.can_prompt:
            kinds = [kind for kind in left if kind != "correction"]
            line = shell_line(session.host, ("ctxup", "memory", "review", *where, "--accept", *kinds[:1]))
            session.say("In a terminal, this asks about each." + (f" Or apply one kind: `{line}`." if kinds else ""))

    def described(self, finding: "ReviewFinding") -> dict[str, object]:
        pauses, saved = self.past.pauses(finding.commands), self._saved.get(finding.key)
        error = self.errors.get(finding.key)
        return {
            "kind": finding.kind,
            "topics": list(finding.topics) or ([saved] if saved else []),
            "text": finding.text,
            "scope": finding.store.scope,
            "source": finding.source or None,
            "fix": f"{finding.fix}.",
            "commands": list(finding.commands),
            "past_commands": pauses and pauses._asdict(),
            "accepted": saved is not None,
            "error": error and str(error),
        }


_CHANGES = {
    "commands": "Change the commands first",
    "words": "Reword it first",
    "personal": "Make it personal first",
    "keep": "Keep another one",
}


def _answers(finding: "ReviewFinding", more: int) -> dict[str, str]:
    """The first is the default. That is "Yes" only where the fix is seldom wrong."""
    is_correction = finding.kind == "correction"
    answers = {"yes": "Yes", "later": "Not now"}
    if finding.kind not in ("rule", "untriggered"):
        answers = dict(reversed(answers.items()))
    if more and not is_correction:
        answers["all"] = f"Yes, and to the {more} more of this kind"
    offered = {
        "commands": bool(finding.commands),
        "words": is_correction,
        "personal": is_correction and not finding.store.is_personal,
        "keep": finding.kind == "duplicate",
    }
    changes = {change: label for change, label in _CHANGES.items() if offered[change]}
    return {**answers, **changes, "never": "No, and never ask again", "stop": "Stop here"}


def _choose(session: Session, question: str, answers: dict[str, str]) -> str:
    """The first answer is the default."""
    from ctxup.base.asking import Option
    from ctxup.cli.wizard.questions import choose

    keys = list(answers)
    if session.host.env.get("TERM") != "dumb":
        return choose(question, [Option(key, label) for key, label in answers.items()], keys[0])
    listed = "  ".join(f"{number}: {label}." for number, label in enumerate(answers.values(), 1))
    numbers = {"": keys[0], **{str(number): key for number, key in enumerate(keys, 1)}}
    while (typed := input(f"{question}  {listed} [1] ").strip()) not in numbers:
        pass
    return numbers[typed]


def _type_in(session: Session, question: str, default: str) -> str:
    from ctxup.cli.wizard.questions import type_in

    if session.host.env.get("TERM") == "dumb":
        return input(f"{question} [{default}] ").strip() or default
    return type_in(question, default)
