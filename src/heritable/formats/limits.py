"""The largest inputs that the readers accept."""

MAX_BYTES = 2**30
MAX_ROWS = 10_000_000  # cities with coordinates, or knapsack items
MAX_SIDE = 10_000  # of a matrix, which then takes 800 MB
MAX_MAGNITUDE = 1e100  # squares and sums of such numbers are still finite
