"""Doing each step of a cycle exactly once: the journal, its replay, and the supervisor."""
