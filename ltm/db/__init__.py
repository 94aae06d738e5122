"""Connections and transactions for both back ends, the schema and its migrations, and export."""
