"""Raw and learned losses, and perfect innateness."""

import numpy as np
import pytest

from laser import LaSERRegressor

X = np.random.default_rng(0).uniform(0, 1, (100, 2))
PRODUCT = X[:, 0] * X[:, 1]


def history(y, **settings):
    settings = {"generations": 3, "population_size": 10, "random_state": 0} | settings
    return LaSERRegressor.paper(baldwin=True, **settings).fit(X, y).baldwin_


@pytest.mark.parametrize("learner", ["linear", "ridge", None])
def test_each_generation_has_its_losses_and_its_line(learner):
    y = np.exp(PRODUCT)
    records = history(y, learner=learner)
    assert [record.generation for record in records] == [0, 1, 2, 3]
    for _, program, raw_loss, learned_loss, slope, intercept in records:
        assert raw_loss == pytest.approx(np.mean((program(X) - y) ** 2))
        assert learned_loss == pytest.approx(np.mean((slope * program(X) + intercept - y) ** 2))


@pytest.mark.parametrize("scale", [1e-20, 1.0])
def test_an_exact_fit_is_innate_only_if_it_needs_no_line(scale):
    assert history(scale * PRODUCT, guesses=["x0*x1/3"], generations=0).first_innate() is None
    innate = history(scale * PRODUCT, guesses=["x0*x1/3", f"{scale}*x0*x1"], generations=0).first_innate()
    assert (innate.generation, innate.slope) == (0, pytest.approx(1))


def test_innateness_must_hold_on_the_test_rows():
    records = history(X[:, 0], guesses=["sqrt(x0*x0)"], generations=0, population_size=2)
    assert records.first_innate(X, X[:, 0]) is not None
    assert records.first_innate(-X, -X[:, 0]) is None


@pytest.mark.parametrize(("learner", "n_panels"), [("linear", 2), ("tree", 1)])
def test_the_plot_shows_a_line_only_where_there_is_one(learner, n_panels):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    figure = history(PRODUCT, learner=learner).plot()
    assert len(figure.axes) == n_panels
    assert len(figure.axes[0].lines[0].get_xdata()) == 4
    pyplot.close(figure)
