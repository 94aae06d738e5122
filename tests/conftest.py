import os
import shutil
import signal

import pytest
import structlog

from brains.testing import Clock, WordEmbedder
from ltm import LTM
from tests.support import postgres

POSTGRES = os.environ.get(postgres.VARIABLE)
"""With a server's URL, only the tests that use a store are run, on that server, and none may be skipped."""

# A shell's background job ignores Ctrl-C, and so would the commands to which tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(config, items):
    def concerns_postgres(item):
        if "own_server" in item.fixturenames:
            return shutil.which("initdb")
        has_store = "location" in item.fixturenames and not item.get_closest_marker("sqlite")
        return has_store or item.get_closest_marker("postgres")

    if POSTGRES:
        config.hook.pytest_deselected(items=[item for item in items if not concerns_postgres(item)])
        items[:] = filter(concerns_postgres, items)


def pytest_runtest_setup(item):
    if item.get_closest_marker("postgres") and not POSTGRES:
        pytest.skip("needs PostgreSQL: `make test-postgres` runs these, and every test of a store")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if POSTGRES and report.skipped:
        report.outcome, report.longrepr = "failed", f"No test may be skipped on PostgreSQL: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def _plain_environment(monkeypatch):
    for name in ("BRAINS_STORE", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)
    structlog.reset_defaults()  # A command that ran in this process has set the log's level.


@pytest.fixture
def location(tmp_path):
    """Where a new store may be made."""
    if POSTGRES:
        with postgres.new_schema(POSTGRES) as url:
            yield url
    else:
        yield str(tmp_path / "store.db")


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def store(location, clock, tmp_path):
    """A new store at `location`, whose time is `clock`, with an embedder that needs no model."""
    with LTM(location, clock=clock, embedder=WordEmbedder(), workspace=tmp_path) as store:
        yield store
