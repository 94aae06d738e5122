"""The desk: all that one cycle shows a model."""
