"""What genoxide calls our operators and searches."""

import heritable as hb


def operator(name, length, population):
    """None if it has no such operator."""
    import genoxide as gx

    per_gene = 1 / length
    return {
        "BitFlip": gx.BitFlip(rate=per_gene),
        "Blend": gx.BlendCrossover(0.5),
        "Comma": gx.MuCommaLambda(4 * population),
        "Cycle": gx.CycleCrossover(),
        "Flat": gx.BlendCrossover(0.0),
        "Gaussian": gx.GaussianMutation(0.1, rate=per_gene),
        "Generational": gx.Generational(elitism=0),
        "Hypervolume": gx.SmsEmoa,
        "Inversion": gx.InversionMutation(),
        "LinearRank": gx.Rank(2.0),
        "Midpoint": gx.ArithmeticCrossover(),
        "NSGA2": gx.Nsga2,
        "OnePoint": gx.PointCrossover(1),
        "Order": gx.OrderCrossover(),
        "PartiallyMatched": gx.PartiallyMappedCrossover(),
        "Plus": gx.MuPlusLambda(population),
        "Polynomial": gx.PolynomialMutation(rate=per_gene),
        "Reset": gx.UniformMutation(rate=per_gene),
        "Roulette": gx.Roulette(),
        "ShiftedDensity": gx.Spea2,
        "SimulatedBinary": gx.SimulatedBinaryCrossover(),
        "SteadyState": gx.SteadyState(2),
        "Swap": gx.SwapMutation(),
        "Tournament": gx.Tournament(2),
        "TwoPoint": gx.PointCrossover(2),
        "Uniform": gx.UniformCrossover(),
    }.get(name)


def genome(space):
    """None if it has no such space."""
    import genoxide as gx

    if space.is_coded:
        return None
    n = space.length
    return {
        hb.Bits: lambda: gx.Binary(n),
        hb.Reals: lambda: gx.Real((space.low[0], space.high[0]), length=n),
        hb.Integers: lambda: gx.Integer((int(space.low[0]), int(space.high[0])), length=n),
        hb.Permutation: lambda: gx.Permutation(n),
    }.get(type(space), lambda: None)()


def ga(ours, space, objectives):
    """The same GA, or None."""
    import genoxide as gx

    parts = (ours.selection, ours.crossover, ours.mutation, ours.survival)
    names = (type(part).__name__ for part in parts)
    select, crossover, mutation, scheme = found = [
        operator(name, space.length, ours.population) for name in names
    ]
    if genome(space) is None or None in found:
        return None
    settings = {"population_size": ours.population, "crossover": crossover, "mutation": mutation}
    settings |= {"crossover_rate": 0.8, "seed": 1}
    if objectives > 1:
        return scheme(genome(space), objectives=["minimize"] * objectives, **settings)
    return gx.Ga(genome(space), select=select, scheme=scheme, objective="minimize", **settings)


def search(name, space):
    """Its search of the same family, or None."""
    import genoxide as gx

    settings = {"objective": "minimize", "seed": 1}
    if name in ("CMAES", "NumericSearch"):
        covariance = "diagonal" if space.length > 100 else "full"  # ours is not full there either
        return gx.Cmaes(genome(space), restarts="ipop", covariance=covariance, **settings)
    if name == "DifferentialEvolution":
        return gx.De(genome(space), **settings)
    if name in ("BitSearch", "OrderSearch"):
        move = gx.BitFlip(count=1) if name == "BitSearch" else gx.SwapMutation()
        return gx.LocalSearch(genome(space), neighbor=move, **settings)
    return None
