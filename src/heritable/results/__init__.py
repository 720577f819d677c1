"""What a run found, as data: the engine builds it, and plots read it."""
