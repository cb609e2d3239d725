"""Learner-in-the-loop fitness."""

import pickle
from functools import partial

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gpcore import Budget, Data, Population, Program, RegressionObjective, evolve, parse
from laser import LearnerObjective

RNG = np.random.default_rng(0)
X = RNG.uniform(1, 2, (120, 2))
DATA = Data.checked(X, np.sin(4 * X[:, 0] * X[:, 1]), RNG.uniform(0.5, 2, 120))
PROGRAMS = Population(map(parse, ["x0*x1", "x0", "sin(1000*x0)"]))


class Counting(RegressorMixin, BaseEstimator):
    fits = 0

    def fit(self, X, y, sample_weight=None):
        Counting.fits += 1
        return self

    def predict(self, X):
        return X[:, 0]


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_a_line_is_scored_alike_by_name_and_as_a_weighted_pipeline(loss):
    pipeline = make_pipeline(StandardScaler(), LinearRegression())
    named = LearnerObjective(DATA, "linear", loss=loss)
    wrapped = LearnerObjective(DATA, pipeline, folds=1, loss=loss)
    written = RegressionObjective(DATA, loss=loss, linear_scaling=False)
    expected = written.losses(Population(map(named.model, PROGRAMS)))
    np.testing.assert_allclose(named.losses(PROGRAMS), expected)
    np.testing.assert_allclose(wrapped.losses(PROGRAMS), expected)


def test_a_classifier_is_scored_alike_by_name_and_as_a_pipeline():
    data = Data.checked(X, np.digitize(X[:, 0] * X[:, 1], [1.8, 2.6]))
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-8))
    named, wrapped = (LearnerObjective(data, learner, folds=2) for learner in ("logistic", pipeline))
    np.testing.assert_allclose(named.losses(PROGRAMS), wrapped.losses(PROGRAMS), rtol=1e-4)


def test_a_learner_that_memorises_is_scored_on_other_rows_and_refitted_on_all():
    assert LearnerObjective(DATA, "tree", folds=1).losses(PROGRAMS).max() == 0
    objective = LearnerObjective(DATA, "tree")
    right, *wrong = objective.losses(PROGRAMS)
    assert 10 * right < min(wrong)
    model = objective.model(PROGRAMS[0])
    assert model.program == PROGRAMS[0]
    np.testing.assert_array_equal(model(X), DATA.y)


def test_equal_outputs_are_fitted_once():
    objective, Counting.fits = LearnerObjective(DATA, Counting(), folds=1), 0
    objective.losses(Population(map(parse, ["x0 + x1", "x1 + x0", "x0"])))
    objective.losses(Population([parse("x0*1")]))
    assert Counting.fits == 2


@pytest.mark.parametrize("learner", ["forest", "mlp", ExtraTreesRegressor(3, bootstrap=True)])
def test_a_loss_depends_on_the_program_alone_and_survives_pickling(learner):
    objective = pickle.loads(pickle.dumps(partial(LearnerObjective, learner=learner)))(DATA)
    twin = pickle.loads(pickle.dumps(objective))
    np.testing.assert_array_equal(
        objective.losses(PROGRAMS), [twin.losses(PROGRAMS[[i]])[0] for i in range(3)]
    )


def test_it_drives_the_generation_loop():
    run = evolve(LearnerObjective(DATA, "ridge"), budget=Budget(generations=2), random_state=0)
    assert isinstance(run.objective.model(run.best.program), Program)
    assert run.best.loss < np.var(DATA.y)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"learner": "oak"}, "Unknown learner"),
        ({"learner": LinearRegression}, "learner must be"),
        ({"learner": StandardScaler()}, "learner must be"),
        ({"learner": KNeighborsRegressor()}, "sample_weight"),
        ({"folds": 0}, "folds"),
    ],
)
def test_bad_settings_name_their_cause(settings, cause):
    with pytest.raises(ValueError, match=cause):
        LearnerObjective(DATA, **settings)
