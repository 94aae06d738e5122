"""Each module has `TRIALS`, by name. A peer's module runs in the peers' environment."""
