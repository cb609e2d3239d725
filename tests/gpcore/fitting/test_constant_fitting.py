import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import least_squares

from gpcore import LevenbergMarquardt, Population, RegressionObjective, parse
from tests.strategies import N_COLUMNS, population_of, tree_of, trees

generator = np.random.default_rng(0)
X = generator.uniform(0.5, 2, (101, N_COLUMNS))
NOISE, WEIGHTS = generator.normal(0, 0.1, len(X)), generator.uniform(0.1, 3, len(X))
A, B = X[:, 0], X[:, 1]


def tuned(text, objective):
    population = Population([parse(text)])
    LevenbergMarquardt(steps=50, tolerance=1e-12)(objective, population)
    return population[0]


@given(
    st.lists(trees(), max_size=5), st.sampled_from(["squared", "absolute"]), st.booleans(), st.integers(1, 4)
)
def test_only_constants_change_and_no_loss_rises(trees, loss, linear_scaling, steps):
    objective = RegressionObjective(
        X, A / (B + 0.8) + NOISE, WEIGHTS, loss=loss, linear_scaling=linear_scaling
    )
    before, after, tuner = population_of(trees), population_of(trees), LevenbergMarquardt(steps)
    assert tuner(objective, after) <= tuner.max_passes * len(trees)
    assert (objective.losses(after) <= objective.losses(before) * (1 + 1e-6)).all()
    for old, new in zip(before, after, strict=True):
        assert tree_of(old.with_constants(new.constants)) == tree_of(new)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-8), (np.float32, 1e-4)])
@pytest.mark.parametrize(
    ("guess", "truth"), [("x0/(x1 + 2)", "x0/(x1 + 0.82)"), ("sin(1*x0)*x1**1", "sin(1.3*x0)*x1**0.426")]
)
def test_constants_inside_a_law_are_found_under_any_line(guess, truth, dtype, tolerance):
    objective = RegressionObjective(X, 1e6 * (7 - 3 * parse(truth)(X)), dtype=dtype)
    assert_allclose(tuned(guess, objective).constants, parse(truth).constants, rtol=tolerance)


@pytest.mark.parametrize("linear_scaling", [False, True])
def test_a_guess_of_zeros_reaches_the_line(linear_scaling):
    objective = RegressionObjective(X, 2.5 * A + 13, linear_scaling=linear_scaling)
    assert_allclose(objective.model(tuned("0*x0 + 0", objective))([[0], [1]]), [13, 15.5])


def test_weighted_fits_agree_with_scipy():
    y, start = 2 * np.exp(-0.7 * A) + B + NOISE, parse("1*exp(-1*x0) + 0.5*x1")
    expected = least_squares(lambda c: np.sqrt(WEIGHTS) * (start.with_constants(c)(X) - y), start.constants).x
    assert_allclose(
        tuned(str(start), RegressionObjective(X, y, WEIGHTS, linear_scaling=False)).constants,
        expected,
        rtol=1e-4,
    )


@pytest.mark.parametrize("loss", ["absolute", "huber"])
def test_robust_losses_ignore_outliers(loss):
    y = A / (B + 0.82) + 50 * (np.arange(len(X)) % 20 == 0)
    assert_allclose(tuned("x0/(x1 + 2)", RegressionObjective(X, y, loss=loss)).constants, 0.82, rtol=0.05)


def test_a_constant_that_the_line_absorbs_stays_put():
    assert_allclose(tuned("3*x0 + 4", RegressionObjective(X, A + NOISE)).constants, [3, 4], rtol=1e-3)
