"""The ways to move a search on: in this process, on workers batch by batch, or as scores come."""
