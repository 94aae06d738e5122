"""Learning facts from what is said."""
