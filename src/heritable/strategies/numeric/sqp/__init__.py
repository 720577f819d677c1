"""Sequential quadratic programming on a black box: the local search that follows constraints."""
