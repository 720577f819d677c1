"""The experiments: the GAs that each one runs, its panels and its claims."""
