import heritable as hb
from heritable.plots.variables import plot_variables


def test_a_notebook_can_show_a_plot_without_pyplot():
    result = hb.maximize(sum, hb.Bits(9), algorithm=hb.GA(), max_evals=99)
    assert result.plot()._repr_png_().startswith(b"\x89PNG")


def test_the_report_shows_the_score_by_variable_with_the_weightiest_first(tmp_path):
    space = {"idle": hb.Reals(0, 1), "$a<b>": hb.Reals(1, 100, log=True), "c": hb.Choice("xyz")}
    result = hb.minimize(lambda p: p["$a<b>"], space, algorithm=hb.GA(), max_evals=50, seed=1)
    (figure,) = plot_variables(result).values()
    first = figure.axes[0]
    assert (len(figure.axes), first.get_xscale()) == (3, "log")
    assert first.get_title().startswith(r"\$a<b>: ")
    dots = first.collections[0].get_offsets()
    assert dots[:, 0].tolist() == dots[:, 1].tolist() == result.evaluations["fun"].tolist()
    result.report(tmp_path / "run.html")
    assert "<h2>Fitness by variable</h2>" in (tmp_path / "run.html").read_text("utf-8")
