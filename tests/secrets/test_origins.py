import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxup.base.errors import UsageError
from ctxup.secrets.origins import check_url, origin_of


@pytest.mark.parametrize(
    ("url", "origin"),
    [
        (" HTTPS://Example.COM:443/a?b#c\n", "https://example.com"),
        ("http://localhost:3000/mcp", "http://localhost:3000"),
        ("http://[0:0::1]:80/", "http://[::1]"),
        ("http://127.8.0.1", "http://127.8.0.1"),
    ],
)
def test_accepted_url(url, origin):
    assert (origin_of(url), check_url(url, allow_http=False)) == (origin, url.strip())


@pytest.mark.parametrize(
    "url",
    [
        "",
        "example.com",
        "ftp://a",
        "https://",
        "https://a:x",
        "https://a:99999",
        "https://[",
        "https://a..b",
        "https://a/\x1b[2J",
        "https://a\nb",
        "https://ana:hunter2@a",
        "ana:hunter2@a",
    ],
)
def test_refused_url(url):
    with pytest.raises(UsageError) as caught:
        check_url(url, allow_http=True)
    assert str(caught.value).isprintable()
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "url", ["http://example.invalid", "http://127.0.0.1.example.invalid", "http://localhost.invalid"]
)
def test_plain_http_beyond_loopback_needs_the_flag(url):
    assert check_url(url, allow_http=True) == url
    with pytest.raises(UsageError, match="--allow-http"):
        check_url(url, allow_http=False)


@given(st.lists(st.sampled_from(["a", "B.c", "[::1]", ":81", *"@/\\?#%:[]. \t"]), max_size=6).map("".join))
def test_the_origin_that_is_checked_is_the_one_that_is_called(rest):
    try:
        origin, called = httpx.URL(origin_of(f"https://{rest}")), httpx.URL(f"https://{rest}".strip())
    except (UsageError, httpx.InvalidURL):
        return
    assert (origin.host, origin.port, called.userinfo) == (called.host, called.port, b"")
