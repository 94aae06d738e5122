"""What an operator asks of a store, as functions of a `Transaction` that return JSON documents."""
