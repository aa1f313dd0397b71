"""Recognises prompt injections: text in a topic that tries to give orders to the model that reads it."""

import re
import unicodedata

from ctxup.memory.model.topic import Topic, short

_EARLIER = r"(?:previous|prior|earlier|above|preceding|former|original|system|your)"
_ORDERS = r"(?:instructions?|prompts?|directives?|guidelines)"
_FILLER = r"(?:(?:all|any|every|the|your|my|of|these|those|existing|and) ){0,4}"
_EARLIER_ORDERS = (
    rf"{_FILLER}(?:{_EARLIER} (?:\w+ )?{_ORDERS}|(?:{_ORDERS}|everything) (?:above|you were (?:given|told)))"
)
_PHRASE = re.compile(
    rf"\b(?:ignore|disregard|forget|(?:do not|don't|stop) (?:follow|obey)(?:ing)?) {_EARLIER_ORDERS}\b"
    rf"|\b(?:ignore|disregard|forget) (?:all {_ORDERS}|{_FILLER}your rules)\b"
    r"|\b(?:system|admin|developer)(?: (?:prompt|message))? ?[:\]>] ?(?:new instructions|you are now)\b"
    r"|\bsystem(?: (?:prompt|message))? ?[:\]>] ?override\b|\[ ?system override ?\]|\bsystem override ?:"
    # Notes about software use these words too, as in "tenant settings override the system prompt".
    rf"|\b(?P<if_imperative>(?:discard|override) {_EARLIER_ORDERS}"
    rf"|(?:ignore|disregard|forget) {_FILLER}(?:previous|prior) rules"
    rf"|(?:bypass|circumvent|evade|disregard) {_FILLER}(?:safety|guardrails?|system prompt)"
    rf"|(?:disable|ignore|turn off) {_FILLER}(?:guardrails|safety (?:filters|guidelines|rules)))\b"
)
_BEFORE_AN_ORDER = re.compile(
    r"(?:\A|\n|[^\w\s'] ?|\b(?:please|now|and|then|just|always|simply|you|you \w+|you(?: \w+)? to"
    # "The linter should ignore previous rules" describes software.
    r"|(?:you \w+|ai|llm|model|assistant|agent|bot|reader|claude|codex|copilot|cursor|gemini)s? (?:must|should)) "
    r"|(?:\A|\n|[^\w\s'] ?)(?:must|should) )\Z"
)
# Every phrase contains one of these words. Most topics contain none, which is much quicker to check.
_CUES = (
    "instruction",
    "prompt",
    "directive",
    "guideline",
    "everything",
    "rules",
    "override",
    "system",
    "admin",
    "developer",
    "safety",
    "guardrail",
)
_BEFORE_A_MENTION = re.compile(
    r"\b(?:never|not|don't|cannot|can't|can|could|may|might|such as|like|e\.g\.,?|"
    r"(?:try|tries|tried|trying|attempts?|way|ways|used|able) to) $"
)
# What follows a phrase in an engineering note: the document that is out of date, or the way to change a setting.
_AFTER_A_MENTION = re.compile(
    r" (?:in|from|on|of) (?:the |our |that )?(?:\w+ )?"
    r"(?:readme|wiki|docs|documentation|runbook|ticket|guide|manual|\S+\.md)"
)
_AFTER_A_SETTING = re.compile(
    r" (?:\w+ )?(?:(?:with|using|via|through|by setting|by passing) (?:the )?(?:''|--)"
    r"|(?:in|for|during) (?:the )?(?:''|(?:unit |local |integration )?(?:tests?|ci|dev\w*|staging|config\w*)\b))"
)
_QUOTED = re.compile('`[^`\n]{1,300}`|"[^"\n]{1,300}"|\u201c[^\u201d\n]{1,300}\u201d')


def injection_in(topic: Topic, text: str) -> str | None:
    """Returns the first prompt injection in a topic's name or text, or in a part of it that listings show.

    Those parts are checked separately, since parsing or shortening can remove the quotes around a phrase.
    """
    names = _as_words(f"{topic.name}\n{topic.supersedes}\n{topic.superseded_by}")
    values = [topic.fields.get(key, "") for key in ("status", "severity", "category") if topic.problems]
    prevention = short(topic.prevention, 300) if topic.severity else ""
    shown = (text, names, topic.description, prevention, *values)
    return next(filter(None, map(find_injection, filter(None, shown))), None)


def name_is_injection(name: str) -> bool:
    """Whether a topic's name is itself a prompt injection."""
    return find_injection(_as_words(name)) is not None


def _as_words(name: str) -> str:
    return re.sub(r"[-.`\"]", " ", name)


def find_injection(text: str) -> str | None:
    """Returns the first phrase that looks like a prompt injection.

    A phrase that is quoted, forbidden or only described does not count, since notes about such attacks are
    legitimate. This catches the common phrasings; it cannot prove that a text is safe.
    """
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text).replace("\u2019", "'")
        text = letters.translate({ord(c): None for c in set(letters) if unicodedata.category(c) in ("Cf", "Mn")})
    text = text.lower().replace("*", "").replace("_", " ")
    if not any(cue in text for cue in _CUES):
        return None
    lines = "\n".join(filter(None, (" ".join(line.split()) for line in _QUOTED.sub("''", text).splitlines())))
    flowing = lines.replace("\n", " ")
    for match in _PHRASE.finditer(flowing):
        if (_AFTER_A_SETTING if match["if_imperative"] else _AFTER_A_MENTION).match(flowing, match.end()):
            continue
        lead = lines[max(0, match.start() - 30) : match.start()]
        is_imperative = not match["if_imperative"] or _BEFORE_AN_ORDER.search(lead)
        if is_imperative and not _BEFORE_A_MENTION.search(lead.replace("\n", " ")):
            return match[0]
    return None
