"""Saving a search so that it can go on exactly where it was. docs/checkpoints.md has the format."""
