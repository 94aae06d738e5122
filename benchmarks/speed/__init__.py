"""Brains beside its peers, on the same data. docs/benchmarks.md has the method."""
