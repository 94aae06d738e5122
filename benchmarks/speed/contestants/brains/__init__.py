"""Brains, through its public API and with its default settings."""

from benchmarks.speed.contestants.brains import postgres, store, swarm

TRIALS = store.TRIALS | swarm.TRIALS | postgres.TRIALS
