"""What counts as an evident secret, and what is only talk of one."""

import pytest

from ctxup.secrets.prose import find_leak, mask_leaks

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
        "DB_PASSWORD=s3cr3t_pr0d_99",
        "export PGPASSWORD=correcthorsebattery",
        "REDIS_PASS='blue fox 42'",
        "JWT_SECRET=n0t_s0_s3cr3t_k3y",
        "spring.datasource.password=winter-2024",
        "  password: hunter2",
        "MYSQL_ROOT_PASSWORD: correct-horse-battery\n",
        "DB_PASSWORD=@dm1n2024",
        "DB_PASSWORD=super_secret_prod",
        "DB_PASSWORD_READONLY=abc123xyz",
        "SECRET_KEY=opensesamenow",
        "Wi-Fi password: bluefox-2024",
        "credentials: admin:hunter22",
        "echo s3cr3tpw1 | docker login --password-stdin",
        '{"user": "app", "password": "sunflower"}',
        'dbPassword = "w1nter!"',
        "| password | pr0d_db_pw1 |",
        "The staging password is hunter22.",
        "Log in with password `Tr0ub4dor&3`",
        "A senha do banco é pr0ducao_2024",
        "Contraseña: verano2024!",
        "Das Passwort lautet g3heim99",
        "Mot de passe : s0leil_77",
        "数据库密码：abc12345xy",
        "パスワードは sakura2024 です",
        "curl -u admin:s3cr3tpw https://ci.invalid",
        "curl -sS \\\n  --user 'deploy:opensesame' https://ci.invalid",
        "curl -s \\\r\n  -u deploy:opensesame https://ci.invalid",
        "mysql -u root -pS3cretpw shop",
        "sshpass -p opensesame ssh host",
        "redis-cli -h cache -a r3d1spass ping",
        "docker login -u ci -p d0ckerpw registry.invalid",
        "wget --password=opensesame https://x.invalid",
        "CREATE USER app IDENTIFIED BY 'opensesame';",
        "ALTER ROLE app WITH PASSWORD 'opensesame';",
        "<password>opensesame</password>",
        "machine x.invalid login ci password n3trcpw1",
        f"sk-proj-{RANDOM}-{RANDOM}",
        "Server=db;Pwd=Xk9mP2vL8qRt;",
        f"Verify with whsec_{RANDOM}{RANDOM}",
        f"-----BEGIN PRIVATE KEY-----\n{RANDOM * 3}",
        f"Send ghp_{'x' * 36}, such as ghp_{RANDOM}",
    ],
)
def test_an_evident_secret_is_found(text):
    assert find_leak(text)
    assert mask_leaks(text) != text and RANDOM not in mask_leaks(text)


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
        "The password is Base64-encoded.",
        "The password is AES-256-GCM encrypted, and the old password is SHA1/MD5.",
        "The password is NTLMv2-hashed",
        "Password: 1Password, vault Engineering",
        "Password: 12-64 characters",
        "password: required",
        "DB_PASSWORD: rotated every month",
        "REQUIRE_PASSWORD=always",
        "The password input2 must match",
        "pad_token=eos_token2",
        "--- PASS: TestFoo2Bar (0.1s)",
        "feature/sk-1234-FixTheLoginRedirectLoop",
        "Password: see docs/runbook-2024.md",
        "The reset password is PROJ-1234's subject",
        "The branch is sk-1234-fix-the-login-redirect-loop",
        "rk_2024_q3_k8s_migration_notes",
        "DB_PASSWORD=<from the vault>",
        "DB_PASSWORD=your_password_here",
        "DB_PASSWORD=$(pass show db)",
        "DB_PASSWORD={{ vault_db_password }}",
        "DB_PASSWORD=op://prod/db1/password",
        "DB_PASSWORD_FILE=/run/secrets/db1",
        "POSTGRES_PASSWORD=postgres",
        "PASSWORD_MIN_LENGTH=12, PASSWORD_HASHER=argon2id, PASSWORD_POLICY=strict",
        "PWD=/home/ci/build2",
        "connect(user=name, password=db_password)",
        "password = os.environ['DB_PASSWORD']",
        "password = settings.db2.password",
        "password: Optional[str]",
        '"password": "string"',
        '"password": "Password is required"',
        "secretName: tls-cert-2024",
        "secret: prod/db2/credentials",
        "First pass: utf8mb4 columns. Second pass: i18n_keys2",
        "curl -u admin:$PASSWORD, curl -u user:pass, or curl -u USER:TOKEN",
        "docker run -u 1000:1000 -p 8080:80 app",
        "mysql -u root -p shop",
        "Use --password-stdin, since --password shows in the history.",
        "A senha é armazenada com bcrypt",
        "密码：至少8位",
        "The column is sk_customer_address_v2_id",
        f"The commit that broke auth: {HEX}",
    ],
)
def test_talk_of_secrets_is_not(text):
    assert find_leak(text) is None


def test_a_leak_is_named_by_its_line():
    assert find_leak(f"# Keys\n\n**token**: `{RANDOM}`") == "a value for token on line 3"


@pytest.mark.parametrize("piece", ["password=", "password is ", "curl -u ", "mysql ", "a", "senha de ", '"'])
def test_a_long_repetitive_note_is_judged(piece):
    assert find_leak(piece * 5000 + "\nDB_PASSWORD=s3cr3t_pr0d_99").endswith("line 2")
