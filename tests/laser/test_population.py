"""The learner over the matrix of the whole population's outputs."""

import pickle

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

from gpcore import BestDistinct, evaluate, parse
from laser import LaSERClassifier, LaSERRegressor, LaSERTransformer

X, X_NEW = np.random.default_rng(0).uniform(-2, 2, (2, 200, 3))
Y, Y_NEW = (np.sin(2 * x) + x * y + z**2 for x, y, z in (X.T, X_NEW.T))
QUICK = {"n_programs": "population", "population_size": 16, "generations": 2, "random_state": 0}


class Watched(LinearRegression):
    shapes = ()

    def fit(self, X, y):
        Watched.shapes += (X.shape,)
        return super().fit(X, y)


def test_the_learner_is_fitted_to_the_matrix_in_every_generation():
    Watched.shapes, widths = (), []
    count = [lambda run: widths.append(np.isfinite(run.losses).sum())]
    model = LaSERRegressor(learner=Watched(), callbacks=count, **QUICK).fit(X, Y)
    in_the_loop = [(100, width) for width in widths for _fold in range(2)]
    assert len(widths) == 3 and min(widths) > 3
    assert [*Watched.shapes] == [*in_the_loop, (200, len(model.programs_))]


@pytest.mark.parametrize(("learner", "best"), [("linear", "x1"), (DecisionTreeRegressor(), "x0")], ids=str)
def test_a_program_is_worth_what_this_learner_makes_of_it(learner, best):
    settings = QUICK | {"guesses": ["x0", "x1", "x2"], "population_size": 3, "generations": 0}
    model = LaSERRegressor(learner=learner, **settings).fit(X, 3 * X[:, 0] ** 2 + X[:, 1])
    assert model.programs_[0] == parse(best)


def test_evolution_improves_the_matrix_and_a_line_makes_it_one_formula():
    model = LaSERRegressor(learner="ridge", **QUICK | {"generations": 15}).fit(X, Y)
    losses = [record.best_loss for record in model.history_]
    assert losses == sorted(losses, reverse=True) and losses[-1] < losses[0]
    assert model.score(X_NEW, Y_NEW) > 0.7
    np.testing.assert_allclose(model.formula_(X), model.learner_.predict(evaluate(model.programs_, X).T))


def test_a_warm_start_a_checkpoint_and_threads_give_the_same_search(tmp_path):
    whole = LaSERRegressor(**QUICK).fit(X, Y)
    half = LaSERRegressor(**QUICK | {"generations": 1}, warm_start=True, n_jobs=2).fit(X, Y)
    LaSERRegressor(**QUICK | {"generations": 1}, checkpoint=tmp_path / "run").fit(X, Y)
    for model in pickle.loads(pickle.dumps(half)), LaSERRegressor(**QUICK, checkpoint=tmp_path / "run"):
        assert model.fit(X, Y).formula_ == whole.formula_


def test_the_classifier_and_the_transformer_take_the_population():
    assert LaSERClassifier(**QUICK).fit(X, Y > 1).score(X_NEW, Y_NEW > 1) > 0.65
    features = LaSERTransformer(**QUICK).fit_transform(X, Y)
    assert features.shape[1] > 3 and abs(np.triu(np.corrcoef(features.T), 1)).max() < 0.99


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"n_programs": "all"}, "n_programs, unless it is 'population'"),
        ({"folds": 1}, "folds"),
        ({"learner": None}, "need a learner"),
        ({"baldwin": True}, "baldwin"),
        ({"strategy": {"survival": BestDistinct()}}, "survival"),
    ],
)
def test_bad_settings_name_their_cause(settings, cause):
    with pytest.raises(ValueError, match=cause):
        LaSERRegressor(**QUICK | settings).fit(X, Y)
