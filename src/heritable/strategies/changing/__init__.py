"""Following several optima of a real landscape at once, as any of them may become the best."""
