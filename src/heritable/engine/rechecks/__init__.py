"""Evaluating points again, to see whether the fitness changes or is noisy, and acting on it."""
