import pytest

from tests.support.cli import brains


@pytest.fixture
def cli(location, monkeypatch):
    """The `brains` command, on the test's store."""
    monkeypatch.setenv("BRAINS_STORE", location)
    return brains
