"""Small swarms of one agent, Ops, for tests."""

from brains import Brain
from brains.testing import WordEmbedder
from runtime import Swarm


def swarm_of(location, brains, *, model=None, clock=None, folder=".", **config):
    """A brain may be given as its keys, or as a function of the cycle. None runs the compactor unasked."""
    entries = {name: {"compactor": "off"} | _keys(brain) for name, brain in brains.items()}
    return Swarm.from_dict(
        {"agents": {"Ops": {"brains": entries}}, "limits": {"retries": 0}} | config,
        folder=folder,
        store=location,
        models={"default": model} if model else None,
        embedder=WordEmbedder(),
        clock=clock,
    )


def brain_of(function):
    class Thinker(Brain):
        async def think(self, cycle):
            await function(cycle)

    return Thinker


def said(summary):
    assert summary.ok, summary
    return [block.text for block in summary.said]


def _keys(brain):
    return {"class": brain_of(brain)} if callable(brain) else brain
