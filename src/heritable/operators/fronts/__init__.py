"""Survival with several objectives: sort into fronts, and thin the one that does not fit."""
