"""What a running swarm keeps in the store: inboxes, cycles, steps, leases, budgets and cursors."""
