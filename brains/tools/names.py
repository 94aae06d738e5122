"""The names of the built-in tools, in the groups that a config may also name."""

GROUPS: dict[str, tuple[str, ...]] = {
    "memory": ("remember", "revise", "read", "history", "search", "pin", "forget"),
    "ram": ("load", "unload", "peek"),
    "messages": ("send",),
    "timeline": ("search_timeline", "read_block"),
    "scratchpad": ("scratch_read", "scratch_write"),
    "ledgers": ("open_ledger", "update_ledger"),
}

BUILT_IN = tuple(name for names in GROUPS.values() for name in names)
