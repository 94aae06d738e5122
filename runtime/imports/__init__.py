"""Users' own files, into a store: all of a file or none, and on a second import only what changed."""

OWNER = "Knowledge:Docs"
"""How the ids of imported memories begin, unless the person names another owner."""
