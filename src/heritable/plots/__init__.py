"""Pictures of runs. Importing this package loads Matplotlib, so import it only when needed."""
