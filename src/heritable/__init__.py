"""Genetic algorithms with nothing to tune."""
