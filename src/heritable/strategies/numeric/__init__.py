"""The default search for reals and integers, and its parts."""
