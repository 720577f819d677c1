import json

import numpy as np
import pytest

from heritable.theory import landscapes
from heritable.theory.landscapes import BIMODAL, DECEPTIVE, JUMPED


@pytest.mark.parametrize("name", ["bimodal", "deceptive", "jumped"])
def test_tables_match_the_reference(data, name):
    reference = json.loads((data / "landscapes.json").read_text())
    assert getattr(landscapes, name.upper()).tolist() == reference[name]


def test_peaks():
    assert np.flatnonzero(BIMODAL.max() == BIMODAL).tolist() == [10, 11]
    assert np.argsort(DECEPTIVE)[-2:].tolist() == [63, 0]
    assert JUMPED[63] > JUMPED[40] == JUMPED[41] > JUMPED[10] == JUMPED[11]


def test_children_of_the_deceptive_peaks_are_unfit():
    tails = 2 ** np.arange(1, 6) - 1
    assert set(DECEPTIVE[np.r_[tails, 63 - tails]]) == {1}
