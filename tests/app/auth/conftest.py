import pytest

from tests.support.provider import hospital, providing
from tests.support.proxy import free_port


@pytest.fixture(scope="session")
def provider(tmp_path_factory):
    with providing(tmp_path_factory.mktemp("provider")) as running:
        yield running


@pytest.fixture(scope="session")
def shared_site(tmp_path_factory, provider):
    # Nothing listens there, so a sign-in that used the web proxy would fail.
    nowhere = f"http://127.0.0.1:{free_port()}"
    env = dict.fromkeys(("HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"), nowhere)
    env |= {"NO_PROXY": "", "no_proxy": ""}
    folder = tmp_path_factory.mktemp("hospital")
    with hospital(folder, provider, replicas=2, prefix="/apps/clinfer", env=env) as running:
        yield running


@pytest.fixture
def site(shared_site):
    """Two replicas behind a path prefix, and a provider with its usual settings."""
    shared_site.provider.configure()
    return shared_site


@pytest.fixture
def visitor(site):
    with site.browser() as client:
        yield client
