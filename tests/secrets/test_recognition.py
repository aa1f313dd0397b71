"""What counts as an evident secret, and what is only talk of one."""

import pytest

from ctxup.secrets.recognition import find_leak, is_secret_setting, mask

RANDOM = "q7Zk2mW9xT4bN8cR5vL1"
HEX = "9f8e7d6c" * 4


@pytest.mark.parametrize(
    "text",
    [
        "DB_PASSWORD=Sup3rS3cret!",
        f"the token is {RANDOM}",
        f"Authorization: Bearer {RANDOM}",
        f"hf_{RANDOM}{RANDOM}",
        f"https://hooks.slack.com/services/T01/B02/{RANDOM}",
        "postgres://app:hunter2@db/x",
        "HEROKU_API_KEY=0b8f6d3e-5c1a-4e7b-9a42-7d1c3f5e8a90",
        f"| DD_API_KEY | {HEX} |",
        f"The API key for staging is {HEX}",
        "The password for the staging database is Xk9mP2vL8qRt",
        f"Authorization: Token {HEX}",
        f"run it with --token {HEX}",
        "DB_PASS=Xk9#mP2$vL8q",
        f"Never commit this: API_KEY={HEX}",
        "DB_PASSWORD=Tr0ub4dor9xQ (do not commit)",
        f"https://api.invalid/public/v1?api_key={RANDOM}",
        "Server=db;Pwd=Xk9mP2vL8qRt;",
        f"Verify with whsec_{RANDOM}{RANDOM}",
        f"-----BEGIN PRIVATE KEY-----\n{RANDOM * 3}",
        f"Send ghp_{'x' * 36}, such as ghp_{RANDOM}",
    ],
)
def test_an_evident_secret_is_found(text):
    assert find_leak(text)


@pytest.mark.parametrize(
    "text",
    [
        "idempotency key: 0b8f6d3e-5c1a-4e7b-9a42-7d1c3f5e8a90",
        "auth: oauth2-pkce-s256-v2",
        "signature: sha256-base64-ed25519",
        f"public_key = {RANDOM}",
        "postgres://postgres:postgres@localhost",
        "AKIAIOSFODNN7EXAMPLE",
        "The password is read from ${DB_PASSWORD}.",
        *(f"postgresql://app:{each}@db" for each in ("{password}", "[YOUR-PASSWORD]", "REDACTED", "xxx", "$token")),
        "The file must start with `-----BEGIN PRIVATE KEY-----`.",
        f"GITHUB_TOKEN=ghp_{'x' * 36}",
        "Bot tokens look like xoxb-your-bot-token",
        "password_hash: Argon2id",
        "The column is sk_customer_address_v2_id",
        f"The commit that broke auth: {HEX}",
    ],
)
def test_talk_of_secrets_is_not(text):
    assert find_leak(text) is None


def test_masking_keeps_the_lines_and_the_references():
    text = '"args": [\n  "--token",\n  "abc"\n],\nAPI_KEY = "${MY_KEY}"\nurl: https://x/?a=1&key=def&b=2'
    assert mask(text) == text.replace("abc", "********").replace("def", "********")


def test_a_leak_is_named_by_its_line():
    assert find_leak(f"# Keys\n\n**token**: `{RANDOM}`") == "a value for token on line 3"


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
