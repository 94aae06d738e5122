"""Finding out whether a swarm could run, without running it."""
