"""The default for spaces of several kinds of variable, put together from the other searches."""
