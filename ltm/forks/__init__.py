"""Making a new store from another, as it stood at some moment."""
