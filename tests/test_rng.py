import math

import numpy as np
import pytest

from heritable.native import Floats, compiled
from heritable.rng import Rng


@compiled
def draw(rng: Rng, normals: Floats, exponentials: Floats) -> None:
    for i in range(len(normals)):
        normals[i], exponentials[i] = rng.normal(), rng.exponential()


def test_normal_and_exponential_draws_have_their_distributions():
    """Counts in bins that reach into the tails lie within 4.5 standard errors."""
    normals, exponentials = np.zeros((2, 10_000_000))
    draw(Rng(1), normals, exponentials)
    for draws, edges, cdf in [
        (normals, np.linspace(-4.4, 4.4, 89), lambda x: math.erf(x / math.sqrt(2)) / 2),
        (exponentials, np.linspace(0, 11, 111), lambda x: -math.exp(-x)),
    ]:
        expected = len(draws) * np.diff([cdf(edge) for edge in edges])
        errors = (np.histogram(draws, edges)[0] - expected) / np.sqrt(expected)
        assert errors == pytest.approx(0, abs=4.5)


def test_the_words_are_splitmix64():
    """The first outputs of the reference implementation from the state 1234567."""
    rng = Rng(0)
    rng.state = 1234567
    expected = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert [rng.word() for _ in expected] == expected


def test_neighbouring_streams_are_uncorrelated():
    """Over 125 streams of 1,000 draws, correlations are those of independent draws."""
    streams = []
    for seed, step, slot in np.ndindex(5, 5, 5):
        rng = Rng(seed)
        rng.jump(step, slot)
        streams.append([rng.uniform() for _ in range(1001)])
    streams = np.array(streams)
    assert len(np.unique(streams)) == streams.size
    correlations = np.corrcoef([*streams[:, 1:], *streams[:, :-1]])
    z = correlations[np.triu_indices(250, 1)] * np.sqrt(1000)
    assert abs(z).max() < 5.2
    assert abs(z.std() - 1) < 0.03
