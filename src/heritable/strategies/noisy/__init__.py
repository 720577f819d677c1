"""Searches that average noise out over many candidates, and recommend their centre."""
