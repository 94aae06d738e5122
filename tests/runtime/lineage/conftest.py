import pytest
import trio

from tests.support.steel import BRAINS, play
from tests.support.swarms import swarm_of


@pytest.fixture
def steel(location):
    with swarm_of(location, BRAINS) as swarm:
        trio.run(play, swarm)
        yield swarm
