"""Brains, through its public API and with its default settings."""

from benchmarks.speed.contestants.brains import agent, command, postgres, store, swarm

TRIALS = agent.TRIALS | command.TRIALS | store.TRIALS | swarm.TRIALS | postgres.TRIALS
