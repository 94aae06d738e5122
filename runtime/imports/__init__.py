"""Users' own files, into a store: all of a file or none, and on a second import only what changed."""
