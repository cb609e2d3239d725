import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.stats import median_abs_deviation

from gpcore import Population, RegressionObjective, parse
from tests import oracle
from tests.strategies import N_COLUMNS, dtypes, population_of, seeds, trees


def problem(n_rows=301, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0.5, 2, (n_rows, N_COLUMNS))
    return X, 5 + 3 * X[:, 0] * X[:, 1] + rng.normal(0, 0.5, n_rows), rng.uniform(0.1, 3, n_rows)


def best_line(g, y, weights):
    centred = g - np.average(g, weights=weights)
    return np.polyval(np.polyfit(centred, y, 1, w=np.sqrt(weights)), centred)


def huber(y, prediction):
    threshold, size = 0.14826 * median_abs_deviation(Y), abs(y - prediction)
    return np.where(size < threshold, size**2 / 2, threshold * (size - threshold / 2))


def pinball(y, prediction):
    return np.maximum(0.8 * (y - prediction), -0.2 * (y - prediction))


X, Y, WEIGHTS = problem()
ERRORS = {
    "squared": lambda y, p: (y - p) ** 2,
    "absolute": lambda y, p: abs(y - p),
    "huber": huber,
    pinball: pinball,
}
PROGRAMS = Population(map(parse, ["x0*x1", "5 + 3*x0*x1", "exp(x2)", "2"]))
each_loss = pytest.mark.parametrize("loss", ERRORS)
each_dtype = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@given(st.lists(trees(oracle.EXACT), max_size=4), st.sampled_from([3, 17, 256, 257, 1100]), dtypes, seeds)
def test_squared_losses_match_numpy(trees, n_rows, dtype, seed):
    X, y, weights = problem(n_rows, seed)
    plain, scaled = (
        RegressionObjective(X, y, weights, linear_scaling=scaling, dtype=dtype).losses(population_of(trees))
        for scaling in (False, True)
    )
    tolerance = 1e-3 if dtype == np.float32 else 1e-9
    for tree, plain_loss, scaled_loss in zip(trees, plain, scaled, strict=True):
        g = oracle.value(tree, X.astype(dtype)).astype(float)
        if not np.isfinite(g).all():
            assert plain_loss == scaled_loss == np.inf
        elif abs(g).max() < 1e15:
            assert_allclose(plain_loss, np.average((y - g) ** 2, weights=weights), rtol=tolerance)
            if g.std() > 1e-3 * abs(g.mean()) + 1e-15:
                expected = np.average((y - best_line(g, y, weights)) ** 2, weights=weights)
                assert_allclose(scaled_loss, expected, atol=tolerance * y.var())


@pytest.mark.hypothesis
@each_loss
@each_dtype
def test_each_loss_is_the_weighted_mean_of_its_errors(loss, dtype):
    weights = None if loss == "huber" else WEIGHTS  # they would move its threshold
    objective = RegressionObjective(X, Y, weights, loss=loss, linear_scaling=False, dtype=dtype)
    expected = [np.average(ERRORS[loss](Y, program(X)), weights=weights) for program in PROGRAMS]
    assert_allclose(objective.losses(PROGRAMS), expected, rtol=1e3 * np.finfo(dtype).eps)


@each_loss
def test_the_line_is_nearly_the_best_and_has_the_reported_loss(loss):
    objective = RegressionObjective(X, Y, loss=loss, precise=True)
    for program, reported in zip(PROGRAMS, objective.losses(PROGRAMS), strict=True):
        assert_allclose(reported, ERRORS[loss](Y, objective.model(program)(X)).mean(), rtol=1e-9)
        g = program(X)
        best = minimize(
            lambda line, g=g: ERRORS[loss](Y, np.polyval(line, g)).mean(), [1, 1], method="Nelder-Mead"
        )
        assert reported < 1.005 * best.fun


@pytest.mark.parametrize("loss", ["absolute", pinball])
def test_a_line_from_a_sample_has_the_reported_loss_on_all_rows(loss):
    X, y, weights = problem(9001)
    X[4000, 2] = 1e3  # exp overflows, on a row outside the sample
    rough, precise = (RegressionObjective(X, y, weights, loss=loss, precise=p) for p in (False, True))
    finite = PROGRAMS[[0, 1, 3]]
    expected = [np.average(ERRORS[loss](y, rough.model(program)(X)), weights=weights) for program in finite]
    assert_allclose(rough.losses(finite), expected, rtol=1e-9)
    assert_allclose(rough.losses(finite), precise.losses(finite), rtol=0.25 if loss is pinball else 0.03)
    assert rough.losses(PROGRAMS)[2] == np.inf


def test_row_errors_on_many_rows_follow_nearly_the_best_line():
    X, y, _ = problem(9001)
    rows = np.array([7, 9000, 7, *range(100, 200)])
    [errors] = RegressionObjective(X, y).row_errors(PROGRAMS[:1], rows)
    assert_allclose(errors * y.std(), abs(y - best_line(X[:, 0] * X[:, 1], y, 1 + 0 * y))[rows], atol=0.15)


@each_loss
def test_whole_weights_count_as_repeated_rows(loss):
    counts = np.arange(len(Y)) % 4
    weighted = RegressionObjective(X, Y, counts, loss=loss)
    repeated = RegressionObjective(X.repeat(counts, 0), Y.repeat(counts), loss=loss)
    assert_allclose(weighted.losses(PROGRAMS), repeated.losses(PROGRAMS), rtol=1e-6)


@each_loss
@pytest.mark.parametrize("linear_scaling", [False, True])
@pytest.mark.parametrize("row", [0, 255, 300])
def test_one_undefined_row_ranks_a_program_last(loss, linear_scaling, row):
    holed = X.copy()
    holed[row, 0] = 0
    objective = RegressionObjective(holed, Y, loss=loss, linear_scaling=linear_scaling)
    losses = objective.losses(Population(map(parse, ["1/x0", "x0/x0", "x0"])))
    assert losses[0] == losses[1] == np.inf > losses[2]


@each_dtype
def test_rounding_error_is_not_fitted(dtype):
    objective = RegressionObjective(X, Y, dtype=dtype)
    assert_allclose(objective.losses(Population([parse("(x0 + 1) - x0")])), Y.var(), rtol=1e-5)


@each_dtype
@pytest.mark.parametrize("scale", [1e-30, 1, 1e20])
def test_only_the_right_formula_is_exact(dtype, scale):
    objective = RegressionObjective(X, scale * (X[:, 0] / X[:, 1] + 3), dtype=dtype)
    right, nearly = objective.losses(Population(map(parse, ["x0/x1", "x0/(x1 + 1e-4)"])))
    assert right <= objective.exact_loss < nearly


def test_row_errors_follow_the_line():
    rows, population = np.array([7, 0, 300]), Population(map(parse, ["x0*x1", "log(-x0)"]))
    errors = RegressionObjective(X, Y, WEIGHTS).row_errors(population, rows)
    expected = abs(Y - best_line(X[:, 0] * X[:, 1], Y, WEIGHTS))[rows]
    assert_allclose(errors[0] / errors[0, 0], expected / expected[0])
    assert (errors[1] == np.inf).all()


def test_a_pickled_objective_scores_alike():
    objective = RegressionObjective(X, Y, WEIGHTS, loss="huber", dtype="float32")
    assert_array_equal(pickle.loads(pickle.dumps(objective)).losses(PROGRAMS), objective.losses(PROGRAMS))


@pytest.mark.parametrize("loss", ["cubic", 3, lambda y, p: np.mean((y - p) ** 2), lambda error: error])
def test_a_bad_loss_is_refused(loss):
    with pytest.raises(ValueError, match="loss"):
        RegressionObjective(X, Y, loss=loss)
