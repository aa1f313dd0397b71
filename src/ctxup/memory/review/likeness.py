"""Finds topics that say the same, and merges them without losing a sentence."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from ctxup.memory.language.stemming import stemmer_for
from ctxup.memory.language.words import VERY_COMMON_SHARE, base_forms, expected_share, terms
from ctxup.memory.model.bans import banned_commands, may_ban
from ctxup.memory.model.frontmatter import with_fields
from ctxup.memory.model.lesson import Lesson, Triggers
from ctxup.memory.model.summary import SEVERITIES
from ctxup.memory.model.topic import Topic, TopicFile
from ctxup.memory.store.lessons import updated_text

_ALIKE = 0.6
_MAX_TEXT = 5000
# A topic is compared only with a few others that have one of its rarest words, so the work grows with their number.
_RARE_WORDS, _TOPICS_PER_WORD = 8, 30


def distinctive_words(text: str) -> frozenset[str]:
    """Returns one form of each word, without those that most notes have."""
    words = terms(text[:_MAX_TEXT])
    if stemmer := stemmer_for(text):
        own = (word for word in words if word not in stemmer.stop_words)
        return frozenset(stemmer.stem(word) for word in own if stemmer.expected_share(word) < VERY_COMMON_SHARE)
    # A final "e" goes too, so that "store", "stored" and "stores" agree.
    return frozenset(
        min(base_forms(word), key=lambda form: (len(form), form)).removesuffix("e")
        for word in words
        if expected_share(word) < VERY_COMMON_SHARE
    )


def are_alike(one: frozenset[str], other: frozenset[str]) -> bool:
    shared = len(one & other)
    return shared > 1 and 2 * shared / (len(one) + len(other)) >= _ALIKE


def compared_text(topic: Topic) -> str:
    return f"{topic.title}\n{topic.prevention}" if topic.severity else topic.body


def alike_groups(topics: Sequence[Topic]) -> list[list[Topic]]:
    """Returns groups of lessons, or of other topics, each with the one that is best to keep first."""
    ordered = sorted(topics, key=lambda topic: (not topic.pinned, -len(compared_text(topic)), topic.name))
    commands = [_pauses(topic) for topic in ordered]
    words = [distinctive_words(compared_text(topic)) for topic in ordered]
    counts = Counter(word for each in words for word in each)
    holders: dict[str, list[int]] = defaultdict(list)
    for position, each in enumerate(words):
        for word in (*each, *(f"`{command}`" for command in commands[position])):
            holders[word].append(position)

    def say_the_same(one: int, other: int) -> bool:
        if bool(ordered[one].severity) != bool(ordered[other].severity):
            return False
        # "Never run `terraform apply`" and "Never run `terraform destroy`" differ in just the word that matters.
        if commands[one] and commands[other]:
            return commands[one] <= commands[other] or commands[other] <= commands[one]
        return are_alike(words[one], words[other])

    groups = []
    taken: set[int] = set()
    for position, topic in enumerate(ordered):
        if position in taken:
            continue
        rarest = sorted((word for word in words[position] if counts[word] > 1), key=lambda word: (counts[word], word))
        keys = [*rarest[:_RARE_WORDS], *(f"`{command}`" for command in commands[position])]
        near = {other for key in keys for other in holders[key][-_TOPICS_PER_WORD:] if other > position} - taken
        if same := sorted(other for other in near if say_the_same(position, other)):
            taken.update(same)
            groups.append([topic, *(ordered[other] for other in same)])
    return groups


def _pauses(topic: Topic) -> frozenset[str]:
    if not topic.severity:
        return frozenset()
    return frozenset(topic.commands or banned_commands(topic.title, topic.prevention))


def merged_text(kept: TopicFile, others: Sequence[Topic]) -> str:
    """Adds to a topic what only the others say, their triggers, their pin and the highest severity."""
    topic, everyone = kept.topic, [kept.topic, *others]
    triggers = Triggers(
        tuple(dict.fromkeys(each for one in everyone for each in one.commands)),
        tuple(dict.fromkeys(each for one in everyone for each in one.paths)),
    )
    if topic.severity:
        severity = min((each.severity for each in everyone), key=SEVERITIES.index)
        rules = (part for each in others for part in (each.title, each.prevention))
        prevention = "\n\n".join([topic.prevention, *_new_passages(compared_text(topic), list(rules))])
        text = updated_text(kept.text, Lesson(topic.title, severity, prevention=prevention), triggers)
    else:
        paragraphs = [part for each in others for part in re.sub(r"(?m)^ *# ", "", each.body).strip().split("\n\n")]
        added = "".join(f"\n{each}\n" for each in _new_passages(topic.body, paragraphs))
        newline = "\r\n" if "\r\n" in kept.text else "\n"
        text = kept.text.rstrip("\r\n") + f"\n{added}".replace("\n", newline)
        lists = {"commands": triggers.commands, "paths": triggers.paths}
        text = with_fields(text, {key: items for key, items in lists.items() if items != getattr(topic, key)})
    fields = {"supersedes": ", ".join([*topic.superseded_names, *(each.name for each in others)])}
    return with_fields(text, fields | ({"pinned": "true"} if any(each.pinned for each in others) else {}))


def _new_passages(text: str, passages: list[str]) -> list[str]:
    """Keeps each passage that has a word which is not yet there. One word can be the whole difference."""
    known, new = _claims(text), []
    for passage in passages:
        if not (claims := _claims(passage)) <= known or (len(passage) > _MAX_TEXT and passage not in text):
            new.append(passage)
            known |= claims
    return new


def _claims(text: str) -> set[tuple[str, bool]]:
    """Returns each word, with whether its clause is negated: "never use tabs" does not repeat "use tabs"."""
    clauses = re.split(r"[,;.\n]\s|\n", text[:_MAX_TEXT])
    return {(word, may_ban(clause)) for clause in clauses for word in distinctive_words(clause)}
