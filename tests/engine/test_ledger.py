import ast
import re
from pathlib import Path

import numpy as np
import pytest

import heritable as hb


@pytest.mark.parametrize("seed", range(3))
def test_scores_in_any_order_reach_their_own_candidates(seed, tmp_path):
    rng, space = np.random.default_rng(seed), hb.Reals(-1, 1, size=700)  # so that slots run out
    settings = {"algorithm": hb.GA(7), "checkpoint": tmp_path / "run"}
    optimizer, out, told = hb.Optimizer(space, seed=seed, **settings), {}, []
    for step in range(150):
        batch = optimizer.ask()
        out |= dict(zip(optimizer.ids.tolist(), batch, strict=True))
        ids = rng.permutation(list(out))[: rng.integers(12)].tolist()
        with pytest.raises(ValueError, match="twice"):
            optimizer.tell([0] * (len(out) + 1), [*out, max(out)])
        told += (scores := [out.pop(key).sum() for key in ids])
        optimizer.tell(scores, ids)
        if step % 50 == 9:
            optimizer.save()
            optimizer = hb.Optimizer(space, **settings)
    np.testing.assert_equal(optimizer.pending, out)
    result = optimizer.result
    assert (result.nfev, result.fun, result.nit) == (len(told), min(told), len(told) // 7 - 1)
    np.testing.assert_allclose(result.scores, result.population.sum(axis=1))


def _writes_through_a_ledger(node):
    is_write = isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store)
    return is_write and re.search(r"\b(ledger|memory|log)\.", ast.unparse(node))


def test_only_the_ledger_writes_its_counts_and_states():
    writes = [
        f"{path.name}: {ast.unparse(node)}"
        for path in Path(hb.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if path.stem not in ("ledger", "readings", "recall") and _writes_through_a_ledger(node)
    ]
    assert writes == []
