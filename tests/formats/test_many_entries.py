"""The shortcuts for large maps give exactly the text that parsing everything again gives."""

import random

import pytest

from ctxup.formats.document import parse
from ctxup.formats.windowed import WindowedDocument

NAMES = [f"s{number}" for number in range(24)]


def each(template, separator=""):
    return separator.join(template.replace("NAME", name) for name in NAMES)


TEXTS = [
    ("json", '{"a": [1], "m": {' + each('"NAME": {"c": "NAME"}', ", ") + '}, "z": 1}'),
    ("json", '{\n  "m": {\n' + each('    // above\n    "NAME": {\n      "c": "x", // beside\n    },\n') + "  },\n}\n"),
    ("json", "{" + each('"NAME": 1, ') + '\r\n"m": {\r\n' + each('\t"NAME": {"c": "x"}', ",\r\n") + '\r\n}, "z": 1}'),
    ("toml", "top = 1\n\n" + each('[m.NAME]\nc = "x" # beside\n[m.NAME.env]\nA = "1"\n\n# above\n') + "[z]\nk = 1\n"),
    ("toml", '[m]\ninline = {c = "x"}\n' + each('[m.NAME]\r\nc = """\n[m.no]\n"""\r\n[other.NAME]\r\n') + "[m.s1.e]"),
    ("toml", each('  [m.NAME]\n  c = "x"', "\n")),
    ("yaml", "top: 1\nm:\n  # first\n" + each("  NAME:\n    c: x # beside\n    l:\n    - 1\n\n  # above\n") + "z: 1\n"),
    ("yaml", "m:\n" + each("    NAME: {c: x}", "\n")),
]


@pytest.mark.parametrize(("syntax", "text"), TEXTS, ids=range(len(TEXTS)))
def test_many_edits_give_the_same_text_either_way(syntax, text):
    dice, quick, windows = random.Random(21), parse(syntax, text), 0
    for _ in range(12 if syntax == "yaml" else 40):
        path = ("m", dice.choice([*NAMES[:3], *NAMES[-3:], dice.choice(NAMES), "new", "newer", "inline"]))
        value = dice.choice([None, {"c": "y"}, {"c": "x", "args": ["a", "b"], "env": {"B": "2"}}])
        slow, quick = parse(syntax, quick.text), quick.for_entries_of(("m",))
        slow, quick = (one.remove(path) if value is None else one.set(path, value) for one in (slow, quick))
        assert quick.text == slow.text and quick.data == slow.data and quick.get(path) == slow.get(path)
        windows += isinstance(quick, WindowedDocument)
    assert syntax == "json" or windows


def test_a_yaml_map_with_an_alias_is_edited_whole():
    document = parse("yaml", "m:\n  first: &shared {c: x}\n" + each("  NAME: *shared\n"))
    assert document.for_entries_of(("m",)) is document


@pytest.mark.parametrize(
    "words", ['["a"]', '[ "a", ]', '[\r\n  "a" MARK why\r\n]', '[\n\t"a",\n]', '["a"\n]', '[\n "a"]']
)
@pytest.mark.parametrize(("syntax", "template", "mark"), [("json", '{"l": WORDS}', "//"), ("toml", "l = WORDS\n", "#")])
def test_adding_several_words_at_once_gives_the_same_text_as_adding_each(syntax, template, mark, words):
    document = parse(syntax, template.replace("WORDS", words).replace("MARK", mark))
    one_by_one = document.append(("l",), "b").append(("l",), 'c"').append(("l",), "d")
    assert document.set(("l",), ["a", "b", 'c"', "d"]).text == one_by_one.text
