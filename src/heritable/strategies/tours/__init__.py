"""The search for short tours, which reads the distances between cities as well as the scores."""
