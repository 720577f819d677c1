"""The parts of the search for numbers, by the names that a result gives them."""

CMAES = "CMA-ES"
CMAES_NEAR = "CMA-ES near the best"
DIFFERENTIAL = "differential evolution"
RESTARTS = "descents from elsewhere"
EXCHANGE = "exchanges"
POLISH = "local search from the best"  # which is run on demand, and needs no share

# The weights of the parts before any has earned credit.
PRIORS = {CMAES: 1.5, CMAES_NEAR: 0.4, DIFFERENTIAL: 2.5, RESTARTS: 0.6, EXCHANGE: 0.6}
AFRESH = (CMAES, DIFFERENTIAL, RESTARTS)  # these find basins, and the others improve on them
