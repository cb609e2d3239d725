"""Faults that users of other libraries met, for each form of LaSER."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin, clone

from gpcore import Nesting, parse
from laser import LaSERClassifier, LaSERRegressor, LaSERTransformer
from laser.team import ROUND_LENGTH

X = np.random.default_rng(0).uniform(1, 2, (200, 2))
RATIO = X[:, 0] / X[:, 1]
NOISY = RATIO + np.sin(5 * X[:, 0]) + np.random.default_rng(1).normal(0, 0.1, 200)
TWO_ROUNDS = 2 * ROUND_LENGTH
QUICK = {"population_size": 40, "generations": 3, "random_state": 0}
REGRESSORS = [
    LaSERRegressor(**QUICK),
    LaSERRegressor(learner="ridge", **QUICK),
    LaSERRegressor(learner="forest", **QUICK),
    LaSERRegressor(n_programs=3, **QUICK),
]
MODELS = [
    *REGRESSORS,
    LaSERClassifier(**QUICK),
    LaSERClassifier(n_programs=1, **QUICK),
    LaSERTransformer(n_programs=3, **QUICK),
]
every_regressor = pytest.mark.parametrize("model", REGRESSORS, ids=range(len(REGRESSORS)))
every_model = pytest.mark.parametrize("model", MODELS, ids=range(len(MODELS)))


def fitted(model, X=X, y=NOISY, **settings):
    return refitted(clone(model).set_params(**settings), X, y)


def refitted(model, X=X, y=NOISY):
    return model.fit(X, y > np.median(y) if isinstance(model, LaSERClassifier) else y)


def answers(model, X=X):
    methods = (getattr(model, name, None) for name in ("transform", "predict_proba", "predict"))
    return next(filter(None, methods))(X)


class Troubled(RegressorMixin, BaseEstimator):
    """Passes its input through, after `trouble` has had a look at it."""

    def __init__(self, trouble=None):
        self.trouble = trouble

    def fit(self, X, y):
        self.trouble(X)
        return self

    def predict(self, X):
        return X[:, 0]


@pytest.mark.parametrize("model", [REGRESSORS[0], REGRESSORS[1], REGRESSORS[3]])
def test_losses_on_a_front_of_formulas_can_be_recomputed(model):
    weights = np.linspace(0.1, 3, 200)
    front = clone(model).fit(X, NOISY, weights).front_
    losses = [np.average((entry.formula(X) - NOISY) ** 2, weights=weights) for entry in front]
    np.testing.assert_allclose([entry.loss for entry in front], losses)
    assert losses == sorted(losses, reverse=True)


def test_a_held_out_loss_is_named_as_one():
    assert all(entry.held_out for entry in fitted(REGRESSORS[2]).front_)
    assert not any(entry.held_out for entry in fitted(REGRESSORS[2], folds=1).front_)


@every_model
def test_awkward_names_print_and_parse_back_and_their_order_is_checked(model):
    frame = pd.DataFrame(X, columns=["sin", "flow rate"])
    model = fitted(model, frame)
    for program in model.programs_:
        np.testing.assert_array_equal(parse(str(program), list(frame))(X), program(X))
    with pytest.raises(ValueError, match="order"):
        answers(model, frame.iloc[:, ::-1])


@every_model
@pytest.mark.filterwarnings("error")
def test_overflow_gives_a_finite_model_and_no_warnings(model):
    wide = 100 * (X - 1)
    assert np.isfinite(answers(fitted(model, wide, operators=["mul", "exp", "pow"]), wide)).all()


@every_regressor
@pytest.mark.parametrize("scale", [1e-30, 1e20])
def test_scale_does_not_matter(model, scale):
    model = fitted(model, 1e-4 * X, scale * RATIO, operators=["mul", "div"], constants=None)
    assert [program.size for program in model.programs_] == [3]
    assert model.score(1e-4 * X, scale * RATIO) > 0.999


@every_regressor
@pytest.mark.parametrize(("rows", "constant"), [(200, 2.5), (200, 0.0), (1, 2.5)])
def test_a_constant_target_gives_that_constant(model, rows, constant):
    model = fitted(model, X[:rows], np.full(rows, constant))
    np.testing.assert_allclose(model.predict(X), constant, rtol=1e-14)


@every_model
def test_constant_columns_give_a_constant_model(model):
    assert not np.ptp(answers(fitted(model, np.ones((200, 2))), np.ones((3, 2))), axis=0).any()


@every_model
def test_an_undefined_row_is_counted_and_harms_no_other(model):
    wide = np.exp(5 * X[:, :1])
    settings = {"operators": ["log", "sin"], "guesses": ["sin(log(x0))"], "max_size": 3}
    model = fitted(model, wide, np.sin(5 * X[:, 0]), **settings)
    with pytest.warns(RuntimeWarning, match="1 of 2 rows") as warnings:
        undefined, defined = answers(model, [[-1.0], wide[0]])
    assert len(warnings) == 1
    np.testing.assert_allclose(defined, answers(model, wide)[0])
    assert np.isnan(undefined).any() or list(undefined) == pytest.approx(model.class_prior_)


@every_model
def test_limits_hold_for_every_program(model):
    limits = {"max_size": 7, "max_depth": 3, "nesting": Nesting(anywhere={"tanh": ["exp"]})}
    model = fitted(model, operators=["add", "mul", "tanh", "exp"], generations=TWO_ROUNDS, **limits)
    for program in model.programs_:
        assert program.size <= 7 and program.depth <= 3
        assert not any(str(part).startswith("tanh") and "exp" in str(part) for part in program.subtrees())


@pytest.mark.parametrize("seed", range(3))
def test_the_features_for_an_exact_law_are_distinct(seed):
    features = LaSERTransformer(n_programs=4, random_state=seed).fit_transform(X, RATIO)
    assert np.linalg.matrix_rank(np.corrcoef(features.T), tol=1e-9) == 4
    assert abs(np.corrcoef(features[:, 0], RATIO)[0, 1]) > 0.999999


@every_model
def test_a_seed_fixes_the_front_whatever_the_threads(model):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    assert (
        fitted(model, generations=TWO_ROUNDS).front_ == fitted(model, generations=TWO_ROUNDS, n_jobs=2).front_
    )
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


@every_model
@pytest.mark.parametrize("first", [10, ROUND_LENGTH])
def test_a_saved_search_goes_on_as_if_unbroken(model, first):
    resumed = pickle.loads(pickle.dumps(fitted(model, generations=first, warm_start=True)))
    refitted(resumed.set_params(generations=TWO_ROUNDS - first))
    np.testing.assert_array_equal(answers(resumed), answers(fitted(model, generations=TWO_ROUNDS)))


@every_regressor
def test_a_warm_start_on_new_data_forgets_the_old_losses(model):
    model = fitted(model, warm_start=True).fit(X, 1000 * X[:, 1])
    assert model.score(X, 1000 * X[:, 1]) > 0.9


@every_model
def test_progress_is_shown_to_the_end_of_a_round(model, capsys):
    fitted(model, verbose=1, generations=ROUND_LENGTH)
    assert "100%" in capsys.readouterr().err


@every_model
def test_ctrl_c_leaves_a_usable_model(model):
    def interrupt(run):
        raise KeyboardInterrupt

    with pytest.warns(UserWarning, match="interrupted"):
        model = fitted(model, callbacks=[interrupt])
    assert np.isfinite(answers(model)).all()
    assert refitted(model.set_params(callbacks=())).stop_reason_ == "generations"


@pytest.mark.parametrize("model", [model for model in MODELS if model.learner != "forest"])
def test_a_saved_model_does_not_hold_the_data(model):
    many = np.tile(X, (100, 1))
    sizes = [len(pickle.dumps(fitted(model, rows, np.sin(9 * rows[:, 0])))) for rows in (X, many)]
    assert sizes[1] < sizes[0] + many.nbytes / 10


def test_a_program_that_the_learner_refuses_ranks_last():
    def refuse_the_best(inputs):
        if np.isin(inputs, X[:, 0]).all():
            raise ValueError("not this one")

    model = LaSERRegressor(learner=Troubled(refuse_the_best), guesses=["x0", "1.01*x0"], **QUICK)
    assert 0.99 < model.fit(X, X[:, 0]).score(X, X[:, 0]) < 1


@pytest.mark.parametrize("generations", [0, 1000])
def test_a_learner_that_always_fails_is_heard(generations):
    model = LaSERRegressor(learner=Troubled(lambda inputs: 1 / 0), **QUICK | {"generations": generations})
    with pytest.raises(ZeroDivisionError):
        model.fit(X, RATIO)


@pytest.mark.parametrize("error", [TimeoutError, type("Alarm", (Exception,), {})])
def test_a_time_out_inside_the_learner_is_not_swallowed(error):
    calls = itertools.count()

    def time_out(inputs):
        if next(calls) == 50:
            raise error

    model = LaSERRegressor(learner=Troubled(time_out), **QUICK)
    with pytest.raises(error):
        model.fit(X, NOISY)
    assert np.isfinite(model.predict(X)).all()
