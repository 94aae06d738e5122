import pytest

from tests.support.postgres import Server


@pytest.fixture(scope="session")
def own_server():
    """A server that a test may crash, and on which it may make users and databases."""
    with Server() as server:
        yield server
