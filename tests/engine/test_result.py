from html.parser import HTMLParser

import numpy as np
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
    assert f"{result.fun:.12g}" in view.text
    assert len(page.links) == 2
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
