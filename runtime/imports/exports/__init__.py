"""The chat exports of particular apps. Each keeps what a person saw in the app, and counts the rest."""
