"""Search strategies: each an ask/tell pair over a state made only of arrays."""
