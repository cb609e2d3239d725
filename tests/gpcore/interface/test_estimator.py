"""The course of a fit: seeds, warm starts, interruptions, bad input and scikit-learn's conventions."""

import pickle
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from gpcore import Operator
from tests.gpcore.interface.problems import FRAME, NOISY, A, B, X, regressor

REFIT = """
import pickle, sys
from pathlib import Path
model, X, y = pickle.loads(Path(sys.argv[1]).read_bytes())
print(model.predict(X).tolist(), model.fit(X, y).front_)
"""


def raising(error):
    def observer(run):
        if run.work.generations == 2:
            raise error

    return observer


@parametrize_with_checks(
    [regressor(population_size=50, generations=2)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "a search magnifies differences in rounding"
    },
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_grid_search_with_threads():
    search = GridSearchCV(regressor(n_jobs=2), {"max_size": [1, 9]}, cv=2).fit(FRAME, A / B)
    assert search.best_params_ == {"max_size": 9}


def test_a_seed_fixes_the_front_and_global_state_is_untouched():
    def global_state():
        return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002

    before = global_state()
    first, again, other = (
        regressor(random_state=seed, n_jobs=jobs).fit(X, NOISY) for seed, jobs in [(0, 1), (0, 2), (None, 1)]
    )
    assert first.front_ == again.front_ != other.front_
    assert global_state() == before


def test_another_process_predicts_and_searches_alike(python, tmp_path):
    operators = {"add", "mul", "sin", Operator("bump", lambda x: 1 / (1 + x * x))}
    model = regressor(operators=operators, constant_steps=0).fit(X, B / (1 + A * A) + NOISY / 100)
    (tmp_path / "model").write_bytes(pickle.dumps((model, X, B / (1 + A * A) + NOISY / 100)))
    printed = python("-c", REFIT, tmp_path / "model", PYTHONHASHSEED="123")
    assert "bump" in str(model)
    assert printed.strip() == f"{model.predict(X).tolist()} {model.front_}"


def test_a_warm_start_equals_an_unbroken_fit_even_after_pickling():
    halves = pickle.loads(pickle.dumps(regressor(generations=5, warm_start=True).fit(X, NOISY))).fit(X, NOISY)
    whole = regressor().fit(X, NOISY)
    assert (halves.front_, halves.history_) == (whole.front_, whole.history_)


@pytest.mark.parametrize("inputs", [X, X[:, :1]], ids=["new target", "fewer columns"])
def test_a_warm_start_on_new_data_trusts_no_old_loss(inputs):
    model = regressor(warm_start=True).fit(X, A / B).fit(inputs, np.log(A))
    assert model.score(inputs, np.log(A)) > 1 - 1e-12


def test_a_warm_start_notices_a_redefined_operator():
    model = regressor(operators=["add", Operator("f", np.sin)], constant_steps=0, warm_start=True).fit(
        X, np.exp(A)
    )
    assert (
        model.set_params(operators=["add", Operator("f", np.exp)]).fit(X, np.exp(A)).stop_reason_ == "exact"
    )


def test_a_fitted_model_does_not_hold_the_data(rng):
    many = rng.random((50_000, 2))
    small, large = (len(pickle.dumps(regressor(generations=0).fit(rows, rows[:, 0]))) for rows in (X, many))
    assert large < small + 50_000


def test_ctrl_c_leaves_the_best_model_so_far():
    with pytest.warns(UserWarning, match="interrupted"):
        model = regressor(callbacks=[raising(KeyboardInterrupt)]).fit(X, NOISY)
    assert model.stop_reason_ == "interrupted"
    assert model.front_ == regressor(generations=2).fit(X, NOISY).front_
    assert model.set_params(callbacks=()).fit(X, NOISY).stop_reason_ == "generations"


def test_a_time_out_is_not_swallowed_and_leaves_a_model():
    model = regressor(callbacks=[raising(TimeoutError)])
    with pytest.raises(TimeoutError):
        model.fit(X, NOISY)
    assert model.score(X, NOISY) > 0.5


def test_a_time_limit_alone_lifts_the_default_budget():
    enough = [lambda run: run.work.generations == 150]
    model = regressor(population_size=5, generations=None, max_time=3600, callbacks=enough).fit(X, NOISY)
    assert model.stop_reason_ == "observer"


def test_even_the_shortest_time_gives_a_model():
    model = regressor(max_time=1e-6).fit(X, NOISY)
    assert model.stop_reason_ == "max_time" and np.isfinite(model.predict(X)).all()


def with_hole(array, value):
    array = array.copy()
    array[3] = value
    return array


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((FRAME.assign(b=with_hole(B, np.nan)), A), "NaN.* row 3, column 'b'"),
        ((with_hole(X, np.inf), A), "X contains infinity in row 3"),
        ((X, with_hole(A, np.nan)), "y contains NaN"),
        ((X, with_hole(A, -np.inf)), "y contains infinity"),
        ((X, np.ma.masked_greater(A, 1.9)), "y contains NaN"),
        ((X, 1e200 * A), "rescale"),
        ((FRAME.assign(town="Bath"), A), "column 'town'"),
        ((FRAME.assign(day=np.datetime64("2020-01-01")), A), "column 'day'"),
        ((X[:0], A[:0]), "0 sample"),
        ((X, A[1:]), "each of the 200 rows"),
        ((X, X), "one column"),
        ((X, A, with_hole(B, -1)), "negative"),
        ((X, A, 0 * B), "all zero"),
    ],
)
def test_bad_data_is_named_and_the_last_fit_stays_whole(arguments, message):
    model = regressor(generations=0).fit(X, NOISY)
    expected = model.predict(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(callbacks=[lambda run: pytest.fail("the search began")]).fit(*arguments)
    assert_array_equal(model.predict(X), expected)


@pytest.mark.parametrize(
    "setting",
    [
        {"population_size": 1},
        {"tournament_size": 0},
        {"max_size": "ten"},
        {"constant_steps": -1},
        {"loss": "mse"},
        {"generations": 2.5},
        {"max_time": 0},
        {"dtype": "int32"},
        {"n_jobs": 0},
        {"n_jobs": 1.5},
        {"random_state": -1},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(setting):
    model = regressor(**setting)
    with pytest.raises(ValueError, match=next(iter(setting))):
        model.fit(X, A)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_columns_in_another_order_are_refused():
    with pytest.raises(ValueError, match="feature names"):
        regressor().fit(FRAME, A / B).predict(FRAME[["b", "a"]])
