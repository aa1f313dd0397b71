import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from ctxup.memory.model.frontmatter import Frontmatter, with_fields


@pytest.mark.parametrize(
    "value",
    [
        "src/**/*.{ts,tsx}, *.md",
        "src/**/*.{ts,tsx},*.md # Cursor",
        '"src/**/*.{ts,tsx}, *.md"',
        "'src/**/*.{ts,tsx}', '*.md'",
        "[\"src/**/*.{ts,tsx}\", '*.md']  # two",
        '[\n  "src/**/*.{ts,tsx}", # code\n  "*.md",\n]',
        '\n  - "src/**/*.{ts,tsx}" # code\n\n  - *.md',
        "\n- src/**/*.{ts,tsx}\n- '*.md'",
        "|\n  src/**/*.{ts,tsx}\n  *.md",
    ],
)
def test_a_list_is_read_however_it_is_written(value):
    parts = Frontmatter(f"---\ndescription: d\npaths: {value}\nstatus: active\n---\nText")
    assert (parts.items("paths"), parts.line_of("paths")) == (["src/**/*.{ts,tsx}", "*.md"], 3)


@given(st.lists(st.text("a'\",{}[]#:!*\\ ", min_size=1).map(lambda item: " ".join(item.split())).filter(bool)))
def test_a_written_list_is_read_back_by_us_and_by_yaml(items):
    parts = Frontmatter(with_fields("---\r\npaths: old\r\ntype: x\r\n---\r\nText", {"paths": items}))
    assert parts.items("paths") == YAML(typ="safe").load(parts.block).get("paths", []) == items


@pytest.mark.parametrize(
    "text",
    [
        "---\nWarning: never deploy on Friday\n---\nText",
        "---\n# Deploys\n\nWarning: never on Friday\n\nIt broke twice.\n\n---\nText",
        "---\nAsk first.\nstatus: see the board\n---",
        "---\n注意: 周五不要发布\n---",
        "---\nhttps://example.com\n---",
        "---\nNote: no closing rule",
    ],
)
def test_prose_between_horizontal_rules_is_not_frontmatter(text):
    assert Frontmatter(text).body == text


def test_a_stray_line_does_not_hide_a_lessons_fields():
    assert Frontmatter("---\nstray words\ntype: lesson\nseverity: high\n---\nText").fields()["severity"] == "high"
