"""The default for subsets, choices and mixed dicts, put together from the other searches."""
