"""The first tour: keep taking the shortest edge that joins two paths."""

import numpy as np

from heritable.native import Int32s, IntRows, Ints, compiled
from heritable.strategies.tours.neighbours import Neighbours

_CHOICES = 5
_FREE = -1


def greedy_tour(neighbours: Neighbours) -> Int32s:
    """Works in rounds, each on the edges between the loose ends and their nearest loose ends."""
    distances, symmetric = neighbours.distances, neighbours.symmetric
    links = np.full((distances.count, 2), _FREE)  # ahead and behind, if direction matters
    tails = np.arange(distances.count)
    far_end = np.arange(distances.count)
    paths = distances.count
    heads = neighbours.cities[:, :_CHOICES].astype(np.int64)
    while paths > 1:
        shortest = distances.from_each(tails, heads).argsort(axis=None, kind="stable")
        edges = np.column_stack([tails[shortest // heads.shape[1]], heads.ravel()[shortest]])
        paths -= _join(edges, links, far_end, symmetric)
        free = links == _FREE
        tails = np.flatnonzero(free.any(axis=1) if symmetric else free[:, 0])
        heads = distances.nearest(tails, far_end[tails], _CHOICES)
    tour = np.zeros(distances.count, np.int32)
    _follow(links, int(far_end[tails[0]]), tour)
    return tour


@compiled
def _join(edges: IntRows, links: IntRows, far_end: Ints, symmetric: bool) -> int:
    """Take the edges that fit, in order, and count them."""
    taken = 0
    for i in range(len(edges)):
        tail, head = edges[i, 0], edges[i, 1]
        leaving = int(symmetric and links[tail, 0] != _FREE)
        entering = int(not symmetric or links[head, 0] != _FREE)
        if links[tail, leaving] == links[head, entering] == _FREE and far_end[tail] != head:
            links[tail, leaving] = head
            links[head, entering] = tail
            first, last = far_end[tail], far_end[head]
            far_end[first] = last
            far_end[last] = first
            taken += 1
    return taken


@compiled
def _follow(links: IntRows, city: int, tour: Int32s) -> None:
    previous = _FREE
    for i in range(len(tour)):
        tour[i] = city
        previous, city = city, links[city, 0] + links[city, 1] - previous
