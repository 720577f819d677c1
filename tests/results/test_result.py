import sys
from html.parser import HTMLParser

import numpy as np
import pandas
import pytest

import heritable as hb
from heritable import operators as op

MARKUP = "<script>alert('$x^')</script>"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_stands_alone_and_keeps_text_as_text(tmp_path):
    def fitness(p):
        if p[MARKUP] > 0.7:
            raise ValueError(MARKUP)
        return p[MARKUP]

    space = {MARKUP: hb.Reals(0, 1), "b": hb.Choice([MARKUP])}
    result = hb.maximize(fitness, space, on_error="skip", max_evals=300, seed=1)
    result.report(tmp_path / "run.html", title=MARKUP)
    page, view = Page((tmp_path / "run.html").read_text("utf-8")), Page(result._repr_html_())
    assert "script" not in page.tags + view.tags
    assert f"ValueError: {MARKUP}" in page.text
    assert f"Highest score: {result.fun:.6g}" in view.text
    assert page.links
    assert all(link.startswith("data:image/png") for link in page.links)


def test_the_history_goes_to_pandas():
    result = hb.solve(hb.problems.OneMax(30), algorithm=hb.GA(), max_generations=5)
    assert result.to_pandas().set_index("generation").loc[5, "best"] == result.fun


@pytest.mark.parametrize(
    ("space", "at_random"),
    [
        (hb.Bits(300), 1 / 2),
        (hb.Reals(-3, 9, size=300), 1 / 3),
        (hb.Permutation(11), 1 - 2 / 10),
        ({str(i): hb.Choice("abcd") for i in range(20)}, 3 / 4),
    ],
)
def test_diversity_starts_at_that_of_random_points_and_ends_with_clones(space, at_random):
    ga = hb.GA(
        1000, op.Tournament(10**4), lambda a, b, rng: None, lambda x, rng: None, op.Comma(1000)
    )
    scores = iter(np.arange(2000.0))
    options = {"algorithm": ga, "max_generations": 1, "seed": 1, "changing": False}
    history = hb.minimize(lambda x: next(scores), space, **options).history
    assert history["diversity"] == pytest.approx([at_random, 0], abs=0.05)


def test_statistics_hold_for_scores_near_the_largest_float(tmp_path):
    options = {"algorithm": hb.GA(), "max_generations": 0, "seed": 1}
    result = hb.minimize(lambda x: 1.7e308 * x, hb.Reals(-1, 1), **options)
    shares = result.scores / 1e308
    assert result.history["mean"][-1] / 1e308 == pytest.approx(shares.mean())
    assert result.history["std"][-1] / 1e308 == pytest.approx(shares.std())
    result.plot().savefig(tmp_path / "run.png")


def test_a_first_population_that_was_cut_short_is_reported():
    result = hb.solve(hb.problems.OneMax(30), algorithm=hb.GA(50), max_evals=20)
    assert result.population.sum(axis=1).tolist() == result.scores.tolist()
    assert (len(result.scores), max(result.scores)) == (20, result.fun)


def test_pandas_rows_are_starting_points():
    table = pandas.DataFrame({"b": [0.25, 0.5], "a": [0.75, 1.0]})
    named = {"a": hb.Reals(0, 1), "b": hb.Reals(0, 1)}
    assert hb.Optimizer(named, initial=table).ask()[0] == {"a": 0.75, "b": 0.25}
    assert hb.Optimizer([(0, 1)] * 2, initial=table.iloc[1]).ask()[0].tolist() == [0.5, 1.0]


def test_the_bounds_of_a_log_scale_are_met_exactly():
    assert hb.maximize(float, hb.Reals(0.001, 1000, log=True), max_evals=300, seed=1).x == 1000


def test_an_error_in_a_callback_keeps_the_run():
    with pytest.raises(ZeroDivisionError) as caught:
        hb.solve(hb.problems.OneMax(30), algorithm=hb.GA(), callback=lambda r: 1 / (3 - r.nit))
    assert caught.value.result.nit == 3


def test_a_missing_pandas_is_named_with_its_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ModuleNotFoundError, match=r"to_pandas needs .*pip install pandas"):
        hb.Optimizer(hb.Bits(4)).result.to_pandas()
