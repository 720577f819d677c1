import numpy as np

from heritable.rng import Rng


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
