"""What operators ask of a store, as functions of a `Transaction`. The records' fields are public JSON."""
