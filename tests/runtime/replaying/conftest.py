import pytest

from tests.support.steelworks import Steelworks


@pytest.fixture
def works(location, clock):
    return Steelworks(location, clock)
