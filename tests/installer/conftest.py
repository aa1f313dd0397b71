import os

import pytest

from support.installs import Machine, make_checkout, serve


@pytest.fixture(scope="session")
def uv_cache(tmp_path_factory):
    if os.name == "nt":
        pytest.skip("drives the installers through POSIX tools; the GitHub workflow installs on Windows")
    return tmp_path_factory.mktemp("uv-cache")


@pytest.fixture
def machine(sandbox, uv_cache):
    return Machine(sandbox, uv_cache)


@pytest.fixture(scope="session")
def probe(tmp_path_factory):
    return make_checkout(tmp_path_factory.mktemp("probe"), "1.0.0")


@pytest.fixture(scope="session")
def borrowing(tmp_path_factory):
    return make_checkout(tmp_path_factory.mktemp("borrowing"), "1.0.0", program="borrowing")


@pytest.fixture
def site(tmp_path, uv_cache):
    with serve(tmp_path / "site", uv_cache) as empty:
        yield empty


@pytest.fixture(scope="session")
def probe_site(tmp_path_factory, uv_cache, probe):
    with serve(tmp_path_factory.mktemp("site"), uv_cache) as empty:
        yield empty.publish(probe)
