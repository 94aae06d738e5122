"""Models behind one interface, and the built-in providers."""
