"""The default for few evaluations: Gaussian processes choose the points worth a call."""
