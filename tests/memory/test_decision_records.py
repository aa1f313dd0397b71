import pytest

from ctxup.memory.importers import decision_records


def nygard(title, status):
    return f"# {title}\n\nDate: 2024-01-05\n\n## Status\n\n{status}\n\n## Context\n\nWhy.\n\n## Decision\n\nWhat.\n"


def madr(header="", frontmatter=""):
    return f"{frontmatter}# Use queues\n\n{header}\n\n## Context and Problem Statement\n\nWhy.\n\n## Decision Outcome\n"


@pytest.mark.parametrize(
    ("text", "status", "newer"),
    [
        (nygard("1. Use queues", "Accepted"), "active", ()),
        (
            nygard("1. Use queues", "Superceded by [5. Drop deprecated APIs](0005-drop.md)"),
            "superseded",
            ("0005-drop",),
        ),
        (nygard("1. Use queues", "Accepted\n\nAmends [5. Superseded APIs](0005-drop.md)"), "active", ()),
        (nygard("ADR-001: Use queues", "~~Accepted~~ **Superseded** on 2024-03-01 by ADR-12"), "superseded", ("12",)),
        (nygard("1. Use queues", "Accepted, partially superseded by ADR-12"), "active", ()),
        (nygard("1. Use queues", "Deprecated").replace("\n", "\r\n"), "deprecated", ()),
        ("Use queues\n==========\n\nStatus\n------\nDeprecated\n\nDecision\n--------\nWhat.", "deprecated", ()),
        (madr("* Status: superseded by [ADR-0005](0005-a%20b.md)\n* Date: 2024-01-05"), "superseded", ("0005-a b",)),
        (madr("**Status:** Accepted\n**Superseded by:** none"), "active", ()),
        (madr("| Status | Deprecated |\n|---|---|"), "deprecated", ()),
        (madr(frontmatter='---\nstatus: "superseded by ADR-0123"\ndate: 2024-01-05\n---\n'), "superseded", ("123",)),
        (madr(frontmatter="---\nstatus: accepted\n---\n") + "\nStatus: deprecated is a field.", "active", ()),
    ],
)
def test_a_records_status_and_successor_are_read_in_every_layout(text, status, newer):
    note = decision_records.parse("0001-use-queues", text)
    assert (note.description, note.status, note.superseded_by) == ("Use queues", status, newer)


def test_a_record_without_a_title_is_described_by_its_file_name():
    assert decision_records.parse("use-queues", "## Status\nAccepted\n## Decision\nYes.").description == "use queues"


def test_a_record_that_was_not_accepted_says_so():
    notes = [decision_records.parse("1", nygard("Use queues", status)) for status in ("Proposed", "Rejected")]
    assert [(note.description, note.status) for note in notes] == [
        ("Proposed: Use queues", "active"),
        ("Rejected: Use queues", "deprecated"),
    ]


HEADINGS = {
    "en": ("Status", "Context", "Decision"),
    "pt": ("Situação", "Contexto", "Decisão"),
    "es": ("Estado", "Contexto", "Decisión"),
    "de": ("Status", "Kontext", "Entscheidung"),
    "fr": ("Statut", "Contexte", "Décision"),
    "zh": ("状态", "背景", "决策"),
    "ja": ("ステータス", "コンテキスト", "決定"),
}
LAYOUTS = (
    "# Queues\n\n## {0}\n\n{said}\n\n## {1}\n\nA\n\n## {2}\n\nB",
    "# ADR-002: Queues\n\n- **{0}** : {said}\n- **Date**: 2024-01-05\n\n## {1}\n\nA\n\n## {2}\n\nB",
    "# Queues\n\n| {0} | Date |\n|---|---|\n| {said} | 2024-01-05 |\n\n## 1. {1}\n\nA\n\n## 2. {2}\n\nB",
    "# Queues\n\n| | |\n|---|---|\n| **{0}** | {said} |\n\n## {1}\n\nA\n\n## {2}\n\nB",
    "# Queues\n\n## 📌 {0} (Status)\n✅ **{said}**\n\n## {1} / Context\n\nA",
    "---\ntitle: Queues\n{0}: {said}\n---\n## {1}\n\nA\n\n## {2}\n\nB",
    "= Queues\n\n== {0}\n\n{said}\n\n== {1}\n\nA",
    "# Queues\n\n{0}\uff1a{said}\n\n**{1}**\n\nA\n\n**{2}**\n\nB",
)
# What a record says, and its prefix or status, the records that it supersedes and those that supersede it.
STATUSES = {
    "en": {
        "Accepted (replaces the deprecated API)": "active",
        "Proposed 2023-05-01, accepted 2023-06-01": "active",
        "Accepted. This decision was later deprecated.": "deprecated",
        "Not accepted": "Rejected",
        "Under review": "Proposed",
        "Accepted; supersedes ADR-0003 and ADR-0004": "active >3 >4",
        "Deprecated in favour of [[0007-logs]]": "superseded <0007-logs",
        "Superseded on 5 March 2024 by ADR 7": "superseded <7",
        "Accepted, to be superseded by ADR-9": "active",
    },
    "pt": {
        "Aceita": "active",
        "Proposto": "Proposed",
        "Em análise": "Proposed",
        "Não aceito": "Rejected",
        "Obsoleta": "deprecated",
        "Substituído por [ADR-0007](0007-filas.md)": "superseded <0007-filas",
        "SUBSTITUIDA pela ADR 7 em 05/03/2024": "superseded <7",
        "Aceito. Substitui o ADR-1": "active >1",
        "Aceito, parcialmente substituído pelo ADR-9": "active",
    },
    "es": {
        "Aceptada, reemplaza a ADR-001": "active >1",
        "Propuesta": "Proposed",
        "Rechazado": "Rejected",
        "En desuso": "deprecated",
        "Reemplazada parcialmente por ADR-13": "active",
        "reemplazada por la 007 (el plan 2 ya no existe, ver ADR-9)": "superseded <7",
        "Sustituida por la ADR-007": "superseded <7",
    },
    "de": {
        "Akzeptiert, ersetzt ADR-001": "active >1",
        "Angenommen, ersetzt die alte Lösung": "active",
        "Beschlossen (löst ADR-1 ab)": "active >1",
        "Vorgeschlagen": "Proposed",
        "Verworfen": "Rejected",
        "Überholt": "deprecated",
        "Ersetzt": "superseded",
        "Ersetzt durch ADR-007": "superseded <7",
        "Durch ADR-007 abgelöst": "superseded <7",
    },
    "fr": {
        "Acceptée, remplace l\u2019ADR-001": "active >1",
        "Proposé": "Proposed",
        "Refusée": "Rejected",
        "Déprécié": "deprecated",
        "Remplacée par l'ADR-007": "superseded <7",
        "Remplace par ADR-007": "superseded <7",
    },
    "zh": {
        "已接受\uff0c取代 ADR-001": "active >1",
        "已采纳\uff0c取代旧方案": "active",
        "提议中": "Proposed",
        "未采纳": "Rejected",
        "已废弃": "deprecated",
        "已棄用": "deprecated",
        "已取代": "superseded",
        "已被ADR-007取代": "superseded <7",
        "已废弃\uff08由 [ADR-007](0007-队列.md) 替代\uff09": "superseded <0007-队列",
    },
    "ja": {
        "承認済み\uff08ADR-001を置き換える\uff09": "active >1",
        "提案中": "Proposed",
        "承認待ち": "Proposed",
        "不採用": "Rejected",
        "非推奨": "deprecated",
        "置き換え済み": "superseded",
        "置換済み\uff08→ ADR-15\uff09": "superseded <15",
        "ADR-007 により置き換え": "superseded <7",
        "廃止\uff08ADR-007に置き換えられた\uff09": "superseded <7",
    },
}


@pytest.mark.parametrize(
    ("language", "said", "meaning"),
    [(language, *each) for language, statuses in STATUSES.items() for each in statuses.items()],
)
def test_a_status_means_the_same_in_every_language_and_layout(language, said, meaning):
    for layout in LAYOUTS:
        note = decision_records.parse("queues", layout.format(*HEADINGS[language], said=said))
        status = note.description.removesuffix("Queues").rstrip(": ") or note.status
        links = [*(f">{each}" for each in note.supersedes), *(f"<{each}" for each in note.superseded_by)]
        assert (" ".join([status, *links]), note.remark) == (meaning, ""), layout


@pytest.mark.parametrize(
    ("said", "status"),
    [
        ("Proposed | **Accepted** | Deprecated | Superseded", "active"),
        ("- [ ] Proposed\n- [x] Accepted\n- [ ] Superseded", "active"),
        ("<!-- One of: Proposed, Deprecated -->\nAccepted", "active"),
        ("![badge](https://badges.invalid/status-deprecated-red)", "deprecated"),
        ("Accepted\n\nThe deprecated client goes away, and old rows are replaced.", "active"),
    ],
)
def test_only_the_chosen_status_counts(said, status):
    assert decision_records.parse("1", nygard("Use queues", said)).status == status


def test_a_banner_or_a_folder_may_give_the_status():
    assert decision_records.parse("1", madr("> **Superseded** by [ADR-9](9-a.md)")).superseded_by == ("9-a",)
    assert decision_records.parse("1", madr(), folder="rejected").description == "Rejected: Use queues"


def test_a_status_that_is_not_understood_is_named():
    assert "'폐기됨' is not known" in decision_records.parse("1", nygard("Use queues", "폐기됨")).remark


@pytest.mark.parametrize(
    "text",
    [
        "# Working rules\n\n## Decision log\n\nWrite decisions down.",
        "# ADRs\n\n## D-1 A\n- **Estado:** reemplazada por D-2\n## D-2 B\n- **Estado:** vigente",
        "# Alerts\n\n## Status\n\nThe page shows green or red.",
        "# Decisions\n\n## ADR-1: A\nStatus: deprecated\n### Decision\nA\n## ADR-2: B\nStatus: accepted",
    ],
)
def test_other_notes_are_not_records(text):
    assert decision_records.parse("notes", text) is None


@pytest.mark.parametrize(
    ("line", "older", "newer"),
    [
        ("**Supersedes:** ADR-3", ("3",), ()),
        ("| Superseded by | ADR-4 |", (), ("4",)),
        ("> ⚠️ Note: this ADR is superseded by ADR-4.", (), ("4",)),
        ("- Substitui: [ADR-3](0003-a.md)", ("0003-a",), ()),
        ("- 置き換え元: [古い案](0003-a.md)", ("0003-a",), ()),
        ("- **Löst ab:** ADR-3", ("3",), ()),
        ("ADR-4 により置き換え", (), ("4",)),
        ("**Related**: ADR-3 (superseded by ADR-4)", (), ()),
        ("Technical Story: replaces 2 bundlers", (), ()),
        ("関連: ADR-3\uff08本 ADR により置き換え\uff09", (), ()),
    ],
)
def test_a_line_above_the_text_counts_only_if_it_is_about_this_record(line, older, newer):
    note = decision_records.parse("2", madr(f"Status: accepted\n{line}"))
    assert (note.supersedes, note.superseded_by) == (older, newer)


def test_a_status_may_stand_at_the_foot():
    assert decision_records.parse("1", madr() + "Yes.\n\n---\n**Status:** Deprecated").status == "deprecated"


@pytest.mark.parametrize(
    "line", ["**Date:** 2024-01-05 **Status:** Obsolete", "日期\uff1a2024-01-05\u3000状态\uff1a已废弃"]
)
def test_a_status_may_share_its_line(line):
    assert decision_records.parse("1", madr(line)).status == "deprecated"
