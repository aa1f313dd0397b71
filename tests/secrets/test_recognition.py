"""Which settings hold a secret, and how secrets are masked."""

import pytest

from ctxup.secrets.recognition import is_secret_setting, mask

RANDOM = "q7Zk2mW9xT4bN8cR5vL1"
HEX = "9f8e7d6c" * 4


def test_masking_keeps_the_lines_and_the_references():
    text = '"args": [\n  "--token",\n  "abc"\n],\nAPI_KEY = "${MY_KEY}"\nurl: https://x/?a=1&key=def&b=2'
    assert mask(text) == text.replace("abc", "********").replace("def", "********")


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("JIRA_PROJECT_KEY", "ABC", False),
        ("SORT_KEY", "name", False),
        ("AUTH_PROVIDER", "github", False),
        ("SSH_AUTH_SOCK", "/run/a.sock", False),
        ("GOOGLE_APPLICATION_CREDENTIALS", "./sa.json", False),
        ("--auth", "oauth", False),
        ("", "--auth=oauth", False),
        ("--no-auth", "serve", False),
        ("", f"https://gateway.invalid/v1/{HEX}/mcp", False),
        ("", f"https://mcp.invalid/fc-{HEX}/v2/mcp", True),
        ("POSTHOG_PROJECT_KEY", RANDOM, True),
        ("API_KEY", "abc", True),
        ("NO_IP_PASSWORD", "abc", True),
        ("WORKSPACE_KEY", "abc", True),
        ("PROJECT_KEY", "0b8f6d3e-5c1a-4e7b-9a42-7d1c3f5e8a90", True),
        ("API_SECRET", "/xKqLmnPzRtVw_bYc", True),
        ("CREDENTIALS", "/etc/app/sa", False),
        ("--auth", "me:pw", True),
        ("PASSWORD", "/usr", True),
        ("TOKEN", f"/{RANDOM}", True),
    ],
)
def test_a_setting_is_judged_by_its_value_too(name, value, secret):
    assert is_secret_setting(name, value) == secret


def test_masking_hides_whatever_may_be_a_key_in_an_address():
    assert HEX not in mask(f"https://mcp.invalid/{HEX}/mcp")
