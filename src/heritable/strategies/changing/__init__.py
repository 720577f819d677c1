"""Searches for a fitness that changes, in which the time to recover counts most."""
