"""Doors for other frameworks. Each needs an extra, so none is imported until it is asked for."""
