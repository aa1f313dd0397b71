"""What holds in every syntax."""

import io
import json
import tomllib
from unittest import mock

import pytest
import tomlkit
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML, YAMLError

from ctxup.formats import jsonc
from ctxup.formats.document import parse, same_data
from ctxup.formats.errors import FormatError

every_syntax = pytest.mark.parametrize("syntax", ["json", "toml", "yaml"])
keys = st.sampled_from(["a", "b", "c d", "e.f", "é"])
scalars = st.booleans() | st.integers(-9, 9) | st.sampled_from([1.5, 1e30]) | st.text("a #\"'\\/*,:[{\né", max_size=5)
values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner), max_leaves=8)
maps = st.dictionaries(keys, values, max_size=4)
READERS = {"json": json.loads, "toml": tomllib.loads, "yaml": lambda text: YAML(typ="safe").load(text) or {}}


def written_by_a_library(syntax, data, compact, newline):
    if syntax == "json":
        text = json.dumps(data, indent=None if compact else "\t")
    elif syntax == "toml":
        text = tomlkit.dumps(data)
    else:
        writer, stream = YAML(typ="safe", pure=True), io.StringIO()
        writer.default_flow_style = None if compact else False
        writer.dump(data, stream)
        text = stream.getvalue()
        try:
            writer.load(text)
        except YAMLError:  # It writes `{a: :/}`, which it cannot read.
            reject()
    return text.replace("\n", newline)


styles = st.tuples(st.booleans(), st.sampled_from(["\n", "\r\n"]))


@every_syntax
@settings(max_examples=60)
@given(old=maps, new=maps, style=styles)
@pytest.mark.slow
def test_any_data_can_be_turned_into_any_other(syntax, old, new, style):
    edited = parse(syntax, written_by_a_library(syntax, old, *style)).set((), new)
    assert json.dumps(READERS[syntax](edited.text), sort_keys=True) == json.dumps(new, sort_keys=True)
    assert edited.set((), new).text == edited.text


@every_syntax
@settings(max_examples=60)
@given(data=maps, entry=values, style=styles)
def test_adding_then_removing_restores_the_bytes(syntax, data, entry, style):
    text = written_by_a_library(syntax, data, *style)
    added = parse(syntax, text).set(("servers", "ours"), entry)
    assert READERS[syntax](added.text)["servers"] == {"ours": entry}
    assert parse(syntax, added.text).remove(("servers", "ours")).remove(("servers",)).text == text


@given(old=maps, new=maps, style=styles)
@pytest.mark.slow
def test_the_shortcuts_for_huge_json_change_no_result(old, new, style):
    text = written_by_a_library("json", old, *style)
    expected = parse("json", text).set((), new).text
    with mock.patch.multiple(jsonc, _CACHE_ENDS_FROM=1, _CHUNK=3):
        assert parse("json", text).set((), new).text == expected


NESTINGS = [
    ("json", lambda n: '{"a":' * n + "1" + "}" * n),
    ("json", lambda n: '{/**/"a":' + "[" * (n - 1) + '"[["' + "]" * (n - 1) + "}"),
    ("toml", lambda n: "a = " + "{a = " * (n - 1) + "1" + "}" * (n - 1)),
    ("toml", lambda n: "a." * (n - 1) + "a = 1"),
    ("yaml", lambda n: "a: " + "[" * (n - 1) + "]" * (n - 1)),
    ("yaml", lambda n: "a:\n" + "- " * (n - 1) + "1"),
]


@pytest.mark.parametrize(("syntax", "nested"), NESTINGS)
def test_200_levels_work_and_more_are_refused(syntax, nested):
    edited = parse(syntax, nested(200)).set(("b",), 1)
    assert list(edited.data) == ["a", "b"]
    assert parse(syntax, "").set(("a",), edited.get(("a",))).data == {"a": edited.data["a"]}
    for levels in (201, 100_000):
        with pytest.raises(FormatError, match="200 levels"):
            parse(syntax, nested(levels))


@every_syntax
def test_what_is_handed_out_is_a_copy(syntax):
    document = parse(syntax, "").set(("a",), [1])
    document.get(("a",)).clear()
    document.data.clear()
    assert document.data == {"a": [1]}
    assert document.remove(("b", "c")) is document


def test_same_data():
    assert same_data({"a": float("nan"), "b": [1]}, {"b": [1.0], "a": float("nan")})
    for a, b in [(True, 1), ([0], [False]), ({}, []), ("1", 1), ({"a": None}, {}), ([1, 2], [2, 1])]:
        assert not same_data(a, b)
        assert not same_data(b, a)
