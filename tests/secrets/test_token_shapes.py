import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxup.secrets.recognition import TOKEN_SHAPES, shapes_for


@pytest.mark.parametrize("kind", TOKEN_SHAPES)
@settings(max_examples=15)
@given(data=st.data())
def test_no_text_that_has_a_shape_skips_it(kind, data):
    # Hypothesis draws slowly for a lookaround, and leaving one out only allows more texts.
    pattern = TOKEN_SHAPES[kind].replace(r"(?=[\w-]{0,60}\d)", "").replace(r"(?<![\w-])", "")
    text = data.draw(st.from_regex(pattern, fullmatch=True, alphabet=st.characters(codec="ascii")))
    assert (kind, TOKEN_SHAPES[kind]) in shapes_for(text)
