"""Everything at once on one store, for a long time."""
