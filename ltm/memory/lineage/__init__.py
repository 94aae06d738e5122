"""What a version, a turn or a cycle came from, and what came of it."""
