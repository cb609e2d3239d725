"""What each of the three estimators is for."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, make_friedman1
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from gpcore import EpsilonLexicase, Population, parse
from laser import LaSERClassifier, LaSERRegressor, LaSERTransformer

QUICK = {"population_size": 60, "generations": 4, "random_state": 0}
X, X_NEW = np.random.default_rng(0).uniform(-2, 2, (2, 200, 2))


@pytest.mark.parametrize("learner", ["tree", "forest", "boosting", "mlp"])
def test_a_learner_finds_the_curve_that_the_program_lacks(learner):
    model = LaSERRegressor(learner=learner, operators=["add", "mul"], **QUICK).fit(X, abs(X.sum(axis=1)))
    assert model.score(X_NEW, abs(X_NEW.sum(axis=1))) > 0.9
    assert not hasattr(model, "formula_")
    np.testing.assert_array_equal(model.learner_.predict(model.programs_[0](X_NEW)), model.predict(X_NEW))


@pytest.mark.parametrize("learner", ["linear", "ridge"])
def test_a_line_and_its_program_make_the_formula(learner):
    model = LaSERRegressor(learner=learner, operators=["mul"], constants=None, **QUICK).fit(
        X, 3 * X[:, 0] * X[:, 1] - 2
    )
    assert (model.learner_.slope, model.learner_.intercept) == pytest.approx((3, -2), rel=0.02)
    np.testing.assert_allclose(model.learner_.predict(model.programs_[0](X)), model.predict(X))
    np.testing.assert_allclose(parse(str(model))(X), model.predict(X))


def test_as_published_a_line_beats_standard_gp_and_a_tree_is_blind():
    def median_score(learner):
        models = (LaSERRegressor.paper(learner=learner, generations=10, random_state=s) for s in range(5))
        return np.median([model.fit(X, target(X)).score(X_NEW, target(X_NEW)) for model in models])

    def target(X):
        return 30 * X[:, 0] * X[:, 1] + 70

    assert median_score("linear") > 0.99 > median_score(None)
    assert median_score("tree") < 0


def test_paper_keeps_its_settings_beside_an_override():
    model = LaSERRegressor.paper(generations=3, strategy={"selection": EpsilonLexicase()}, random_state=0)
    assert model.strategy["variation"].mutation == 0.05
    assert (model.fit(X, X[:, 0]).stop_reason_, len(model.history_)) == ("generations", 4)


def test_a_team_with_a_linear_learner_is_one_formula_and_beats_one_program():
    X, y = make_friedman1(600, 5, noise=0.5, random_state=0)
    team, single = (
        LaSERRegressor(
            n_programs=count, max_size=9, generations=100, population_size=200, random_state=0
        ).fit(X[:300], y[:300])
        for count in (5, 1)
    )
    assert team.score(X[300:], y[300:]) > max(0.93, single.score(X[300:], y[300:]))
    features = np.column_stack([program(X) for program in team.programs_])
    np.testing.assert_allclose(parse(str(team.formula_))(X), team.learner_.predict(features))


def test_a_team_does_not_fill_its_places_with_noise():
    noise = np.random.default_rng(1).normal(size=200)
    model = LaSERRegressor(n_programs=6, generations=72, population_size=100, random_state=0).fit(X, noise)
    assert Population(model.programs_).n_nodes <= 3


def test_a_team_feeds_any_learner_with_the_columns():
    model = LaSERRegressor(learner="boosting", n_programs=2, passthrough=True, **QUICK).fit(X, X.prod(axis=1))
    assert model.learner_.n_features_in_ == len(model.programs_) + 2
    assert model.score(X_NEW, X_NEW.prod(axis=1)) > 0.95


@pytest.mark.parametrize("n_programs", [1, 3])
@pytest.mark.parametrize("learner", ["logistic", DecisionTreeClassifier(max_depth=2)])
def test_the_classifier_learns_a_rule_that_no_line_can(learner, n_programs):
    def labels(X):
        return np.where(X[:, 0] * X[:, 1] > 0, "same", "opposite")

    model = LaSERClassifier(learner=learner, n_programs=n_programs, operators=["add", "mul"], **QUICK)
    assert model.fit(X, labels(X)).score(X_NEW, labels(X_NEW)) > 0.93
    np.testing.assert_array_equal(model.classes_[model.predict_proba(X_NEW).argmax(1)], model.predict(X_NEW))


@pytest.mark.parametrize("n_programs", [1, 3])
def test_a_class_without_weight_keeps_its_column(n_programs):
    X, y = load_iris(return_X_y=True)
    chances = LaSERClassifier(n_programs=n_programs, **QUICK).fit(X, 10 * y, y != 1).predict_proba(X)
    np.testing.assert_allclose(chances.sum(axis=0), [75, 0, 75], atol=25)
    assert not chances[:, 1].any()


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
def test_a_missing_label_is_named(missing):
    with pytest.raises(ValueError, match=r"missing label.* row 2"):
        LaSERClassifier().fit(X[:3], np.array(["nan", "b", missing], object))


def test_a_classifier_without_probabilities_offers_none():
    model = LaSERClassifier(learner=RidgeClassifier(), n_programs=1, **QUICK | {"generations": 0})
    assert model.fit(X, X[:, 0] > 0).score(X, X[:, 0] > 0) > 0.9
    assert not hasattr(model, "predict_proba")


def test_the_transformer_names_its_features_by_their_formulas():
    frame = pd.DataFrame(X, columns=["flow rate", "lambda"])
    transformer = LaSERTransformer(n_programs=3, passthrough=True, **QUICK).set_output(transform="pandas")
    pipeline = make_pipeline(transformer, LinearRegression()).fit(frame, X.prod(axis=1))
    assert pipeline.score(frame, X.prod(axis=1)) > 0.999
    for name, feature in transformer.transform(frame).items():
        np.testing.assert_array_equal(parse(name, list(frame))(X), feature)


def test_the_transformer_takes_labels():
    transformer = LaSERTransformer(n_programs=2, **QUICK).fit(X, np.where(X[:, 0] > 0, "up", "down"))
    assert list(transformer.classes_) == ["down", "up"]
    assert transformer.transform(X).shape == (200, 2)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (LaSERRegressor(learner="logistic"), "use LaSERClassifier"),
        (LaSERClassifier(learner="tree"), "scikit-learn classifier"),
        (LaSERRegressor(n_programs=0), "n_programs"),
        (LaSERRegressor(n_programs=2, learner=None), "need a learner"),
        (LaSERRegressor(n_programs=2, loss="absolute"), "n_programs=1"),
        (LaSERRegressor(n_programs=2, baldwin=True), "baldwin"),
    ],
)
def test_bad_settings_name_their_cause(model, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(X, X[:, 0] > 0)
