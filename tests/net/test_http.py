import datetime
import gzip
import ipaddress
import socket
import ssl
import types

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from ctxup.base.errors import CtxupError
from ctxup.net import http
from ctxup.net.handshake import RemoteEndpoint, handshake_all
from ctxup.net.settings import proxy_for
from support.sandbox import write
from support.standin import StandIn
from support.standin.wire import Response

NO_PROXY = {"HTTP_PROXY": "", "HTTPS_PROXY": ""}


@pytest.fixture
def service():
    with StandIn() as running:
        yield running


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(http, "time", types.SimpleNamespace(monotonic=http.time.monotonic, sleep=taken.append))
    return taken


def get(sandbox, service, url=None, env=None, **options):
    client = http.Http(sandbox.host(env=env))
    return client.request(
        "GET", f"{url or service.url}/api/v1/auth/me", headers={"X-API-Key": service.key}, **options
    ).json()


def failure(sandbox, service, **options):
    with pytest.raises(CtxupError) as caught:
        get(sandbox, service, **options)
    assert service.key not in str(caught.value)
    return caught.value


@pytest.mark.parametrize(
    ("fault", "code", "words", "attempts"),
    [
        (401, "unauthorized", "(HTTP 401): Invalid API key", 1),
        (402, "out_of_credits", "out of credits", 1),
        (429, "rate_limited", "Try again in 1 s", 4),
        (500, "server_error", "HTTP 500", 4),
        (501, "server_error", "HTTP 501", 1),
        ("html", "bad_reply", "an HTML page instead of JSON", 1),
        ("redirect", "redirect", "/elsewhere", 1),
        ("hang_up", "unreachable", "broke", 4),
        (Response(400, {"detail": "no\x1b[2J\nway"}), "rejected", ": no\\x1b[2J way.", 1),
        (Response(400, {"error": "plain"}), "rejected", ": plain.", 1),
        (Response(200, b"[" * 100_000), "bad_reply", "instead of JSON", 1),
        (Response(200, b"plain", {"Content-Encoding": "gzip"}), "bad_reply", "cannot be unpacked", 1),
        (
            Response(200, gzip.compress(bytes(2**25 + 1), 1), {"Content-Encoding": "gzip"}),
            "bad_reply",
            "32 MB",
            1,
        ),
    ],
)
def test_fault_is_named(sandbox, service, fault, code, words, attempts):
    service.fail("/auth/me", fault)
    error = failure(sandbox, service)
    assert (error.code, words in str(error), len(service.requests)) == (code, True, attempts), error


@pytest.mark.parametrize("fault", ["silence", "drip"])
def test_endless_answer_meets_the_time_limit(sandbox, service, fault):
    service.fail("/auth/me", fault)
    assert "within 0.3 seconds" in failure(sandbox, service, env={"CTXUP_HTTP_TIMEOUT": "0.3"}).cause


def test_server_that_repeats_the_key_where_the_text_is_cut(sandbox, service):
    service.fail("/auth/me", Response(403, {"message": "x" * 280 + service.key}))
    assert failure(sandbox, service).cause.endswith("x********.")


def test_pauses_grow_scale_and_obey_the_server(sandbox, service, pauses):
    service.fail("/auth/me", 503, times=3)
    assert get(sandbox, service)["email"] == service.email
    service.fail("/auth/me", 429, times=1, retry_after=7)
    service.fail("/auth/me", 502, times=1)
    get(sandbox, service, env={"CTXUP_HTTP_TIMEOUT": "10"})
    assert pauses == [1, 2, 4, 7, 1]


@pytest.mark.parametrize("retry_after", [31, "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_long_retry_after_fails_at_once(sandbox, service, pauses, retry_after):
    service.fail("/auth/me", 429, retry_after=retry_after)
    assert (failure(sandbox, service).code, pauses) == ("rate_limited", [])


@pytest.mark.parametrize("value", ["soon", "0", "-1", "nan", "inf"])
def test_bad_time_limit(sandbox, service, value):
    assert failure(sandbox, service, env={"CTXUP_HTTP_TIMEOUT": value}).code == "bad_setting"


def test_refused_connection(sandbox, service):
    service.stop()
    assert "cannot be reached: the connection was refused" in failure(sandbox, service).cause


def test_unknown_name(sandbox, service, monkeypatch):
    def not_found(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", not_found)
    assert "not found in DNS" in failure(sandbox, service, url="https://example.invalid", env=NO_PROXY).cause


def test_proxy_is_used_and_named(sandbox, service):
    proxy = service.url.replace("//", "//ana:hunter2@")
    assert get(sandbox, service, url="http://example.invalid", env={"http_proxy": proxy})["name"] == "Ana"
    assert service.requests[0].headers["host"] == "example.invalid"
    target = RemoteEndpoint("http://example.invalid/mcp", {"X-API-Key": service.key})
    assert handshake_all(sandbox.host(env={"http_proxy": proxy}), [target])[0].server_name == "contextstream"
    assert "proxy-authorization" in service.requests[-1].headers
    for value, words in [
        (proxy, "through the proxy 127.0.0.1"),
        ("socks://127.0.0.1:9", "SOCKS"),
        ("a:b", "not the"),
    ]:
        error = failure(sandbox, service, url="https://example.invalid", env={"HTTPS_PROXY": value})
        assert (error.code, words in error.cause, "hunter2" in str(error)) == ("proxy", True, False), error


@pytest.mark.parametrize(
    ("url", "no_proxy", "direct"),
    [
        ("http://localhost:1", "", True),
        ("https://a.corp.invalid", "x, .corp.invalid", True),
        ("https://acorp.invalid", "corp.invalid", False),
        ("https://corp.invalid", "corp.invalid:443", True),
        ("https://corp.invalid", "corp.invalid:8443", False),
        ("https://192.0.2.7", "192.0.2.0/24", True),
        ("https://corp.invalid", "*", True),
    ],
)
def test_which_urls_skip_the_proxy(sandbox, url, no_proxy, direct):
    assert (proxy_for(sandbox.host(env={"NO_PROXY": no_proxy}), url) is None) == direct


def company_certificate(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=Company"), datetime.timedelta(days=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file = write(folder / "company.pem", signed.public_bytes(pem))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file, write(folder / "company.key", private))
    return context, {"SSL_CERT_FILE": str(file)}


def test_company_certificate(sandbox, pauses):
    context, trusting = company_certificate(sandbox.root)
    with StandIn(tls=context) as service:
        target = RemoteEndpoint(service.mcp_url, {"X-API-Key": service.key})
        for error in (failure(sandbox, service), *handshake_all(sandbox.host(), [target])):
            assert (error.code, "is not trusted" in error.cause, "SSL_CERT_FILE" in error.fix) == (
                "tls",
                True,
                True,
            )
        assert (service.requests, pauses) == ([], [])
        assert get(sandbox, service, env=trusting)["name"] == "Ana"
        assert handshake_all(sandbox.host(env=trusting), [target])[0].server_name == "contextstream"
        assert "SSL_CERT_FILE names" in failure(sandbox, service, env={"SSL_CERT_FILE": "missing.pem"}).cause
