"""The default searches for bit strings and permutations: one schedule of phases around a climb."""
