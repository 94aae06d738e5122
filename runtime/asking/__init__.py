"""Asking a swarm from an application: following a message to its answer, from any kind of caller."""
