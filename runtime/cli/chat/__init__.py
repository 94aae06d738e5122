"""`brains chat`: talking to one brain of a running swarm."""
