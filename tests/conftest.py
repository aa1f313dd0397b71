"""Every test runs in a throwaway home, with an emptied environment and only loopback."""

import ipaddress
import os
import socket

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from support.sandbox import Sandbox
from support.standin import StandIn

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# Hypothesis also draws constants from our modules, so its examples would depend on which tests ran before.
providers.HypothesisProvider._local_constants = providers._local_constants


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the tests that are marked slow")
    parser.addoption("--real-clients", action="store_true", help="also run the tests that use real editors")
    parser.addoption("--all-clients", action="store_true", help="the same, with the slow editors too")


def pytest_collection_modifyitems(config, items):
    chosen_by = {
        "slow": ("--all",),
        "real_clients": ("--real-clients", "--all-clients"),
        "slow_clients": ("--all-clients",),
    }
    left_out = {marker for marker, flags in chosen_by.items() if not any(map(config.getoption, flags))}

    def runs(item):
        return left_out.isdisjoint(marker.name for marker in item.iter_markers())

    config.hook.pytest_deselected(items=[item for item in items if not runs(item)])
    items[:] = filter(runs, items)


def _is_loopback(name):
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


@pytest.fixture(autouse=True)
def sandbox(tmp_path_factory, monkeypatch):
    box = Sandbox(tmp_path_factory.mktemp("box"))
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(box.project)

    connect, look_up = socket.socket.connect, socket.getaddrinfo

    def guarded_connect(self, address):
        assert not isinstance(address, tuple) or _is_loopback(address[0]), f"{address} is not loopback"
        return connect(self, address)

    def guarded_look_up(name, *arguments, **options):
        text = name.decode() if isinstance(name, bytes) else name
        assert text is None or _is_loopback(text), f"{text} is not loopback"
        return look_up(name, *arguments, **options)

    monkeypatch.setattr(socket.socket, "connect", guarded_connect)
    monkeypatch.setattr(socket, "getaddrinfo", guarded_look_up)
    return box


@pytest.fixture
def service(sandbox):
    """The stand-in, with the sandbox pointed at it."""
    with StandIn() as running:
        running.workspaces.clear()
        sandbox.env |= running.env
        yield running
