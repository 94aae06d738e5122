"""Memories: their versions and tiers, undo and erasure."""
