import heritable as hb


def test_a_notebook_can_show_a_plot_without_pyplot():
    result = hb.maximize(sum, hb.Bits(9), algorithm=hb.GA(), max_evals=99)
    assert result.plot()._repr_png_().startswith(b"\x89PNG")
