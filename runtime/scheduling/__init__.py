"""Running many brains: who works when, and what wakes them."""
