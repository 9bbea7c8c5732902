import os

# Before NumPy loads: tests run in parallel, on matrices too small to gain from threads.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")
# Commands answer with the model in service, so they must not find the developer's own store.
os.environ["CLINFER_STATE"] = f"{os.devnull}/no-store"
os.environ.pop("CLINFER_AUDIT", None)

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

from models.store.catalog import load_catalog  # noqa: E402
from tests.support.office import office  # noqa: E402, F401
from tests.support.postgres import postgres  # noqa: E402, F401
from tests.support.server import serving  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def catalog():
    return load_catalog()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server with the default settings, for tests that change nothing about it."""
    with serving(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_skipped((yield))


def fail_if_skipped(report):
    if report.skipped and os.environ.get("CLINFER_FORBID_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"Skipped, though everything should be here: {report.longrepr}"
    return report
