import pytest

from ltm import LTM
from tests.support.clocks import Clock


@pytest.fixture(autouse=True)
def _plain_environment(monkeypatch):
    for name in ("BRAINS_STORE", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def location(tmp_path):
    """Where a new store may be made."""
    return str(tmp_path / "store.db")


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def store(location, clock, tmp_path):
    """A new store at `location`, whose time is `clock`, with an embedder that needs no model."""
    from tests.support.embedders import WordEmbedder

    with LTM(location, clock=clock, embedder=WordEmbedder(), workspace=tmp_path) as store:
        yield store
