"""One-way distances, recast so that a city's nearest neighbours are its likeliest successors.

Every tour leaves and enters each city once, so a toll on leaving or entering one changes all tours
alike. Tolls that make each city equally sought after (Sinkhorn's scaling, a smooth form of the
assignment problem's dual) stop all cities from preferring the same few.
"""

import numpy as np

from heritable.distances import Distances

_CHOICES = 20
_TEMPERATURES = (2.0, 2.0, 2.0, 1.0, 1.0, 0.5, 0.5, 0.25)  # in gaps from first to third choice
_ROUNDS = 30
_COLDEST = -50.0  # keeps weights above zero


def with_tolls(distances: Distances) -> Distances:
    matrix = distances.table()
    cities = np.arange(distances.count)
    tolled = Distances(matrix, "EXPLICIT")  # which sees the changes to the matrix below
    tolled.hub = distances.hub
    np.fill_diagonal(matrix, np.inf)
    matrix -= matrix.min(axis=1, keepdims=True)
    matrix -= matrix.min(axis=0)
    for temperature in _TEMPERATURES:
        choices = tolled.nearest(cities, cities, _CHOICES)
        lengths = tolled.from_each(cities, choices)
        scale = temperature * np.median(lengths[:, :3].max(axis=1) - lengths[:, 0])
        if scale == 0:
            break
        weights = np.exp(np.maximum((lengths[:, :1] - lengths) / scale, _COLDEST))
        welcome = np.ones(len(cities))
        for _ in range(_ROUNDS):
            shares = weights * welcome[choices]
            shares /= shares.sum(axis=1, keepdims=True)
            welcome /= np.bincount(choices.ravel(), shares.ravel(), len(cities)).clip(0.5, 2)
        # A city that is nobody's choice would be made ever more welcome, with nothing to check it.
        most = np.median(lengths[:, -1] - lengths[:, 0])
        matrix -= (scale * np.log(welcome)).clip(-most, most)
        matrix -= matrix.min(axis=1, keepdims=True)
    np.fill_diagonal(matrix, 0)
    return tolled
