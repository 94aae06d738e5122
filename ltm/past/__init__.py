"""The store as it stood for a recorded cycle, so that the cycle can be run again without changing it."""
