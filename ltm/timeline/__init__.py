"""What was said: blocks, threads, and what is hidden."""
