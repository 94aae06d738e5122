"""Running a recorded cycle again, to see what it would do under other instructions, code or memories.

`brains.durable` also replays a journal, but to finish a cycle that was cut off. Here nothing is changed.
"""
