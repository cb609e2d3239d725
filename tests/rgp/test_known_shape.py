"""`monotonic`, `output_range` and `domain`, and what all kinds of knowledge have in common."""

import pickle

import numpy as np
import pandas as pd
import pytest

import gpcore
from rgp import RGPClassifier, RGPRegressor

RNG = np.random.default_rng(0)
X = pd.DataFrame({"age": RNG.uniform(20, 50, 40), "dose": RNG.uniform(1, 3, 40)})
Y = X.dose * np.exp(-X.age / 25) + RNG.normal(0, 0.03, 40)
SHAPE = {"monotonic": {"age": -1, "dose": 1}, "output_range": (0, None), "domain": {"age": (0, 200)}}
KNOWLEDGE = [SHAPE | {"units": ["year", "mg"], "target_unit": "g"}, SHAPE | {"template": "A*dose*f(age)"}]


def keeps_the_shape(formula):
    grid = np.stack(np.meshgrid(np.linspace(0, 200, 999), np.linspace(X.dose.min(), X.dose.max(), 20)), -1)
    values = formula(grid.reshape(-1, 2)).reshape(20, 999)
    return (
        values.min() >= 0 and np.diff(values, axis=1).max() < 1e-12 and np.diff(values, axis=0).min() > -1e-12
    )


@pytest.mark.parametrize("knowledge", [SHAPE, *KNOWLEDGE], ids=["alone", "units", "template"])
def test_every_formula_that_is_returned_keeps_the_shape_beyond_the_rows(knowledge, tmp_path):
    model = RGPRegressor(stages=3 if "template" in knowledge else 25, random_state=0, **knowledge).fit(X, Y)
    assert model.score(X, Y) > 0.95
    assert all(keeps_the_shape(each.formula) for each in (*model.front_, *model.rivals_))
    gpcore.save(model, tmp_path / "model.json")
    for copy in gpcore.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert str(copy.summary()) == str(model.summary()) and copy.parts_ == model.parts_
    assert "never rising with age" in str(model.summary()) and "age from 0 to 200" in str(model.summary())


@pytest.mark.parametrize("knowledge", KNOWLEDGE, ids=["units", "template"])
def test_workers_and_a_checkpoint_give_the_same_result(knowledge, tmp_path):
    def front(stages, **more):
        model = RGPRegressor(
            stages=stages, generations=3, population_size=60, random_state=0, **knowledge, **more
        )
        return model.fit(X, Y).front_

    front(2, checkpoint=tmp_path / "run")
    assert front(5) == front(5, checkpoint=tmp_path / "run") == front(5, n_jobs=2)


def test_an_exact_law_that_breaks_the_shape_is_not_returned():
    x = np.linspace(0, 3, 80)[:, None]
    model = RGPRegressor(monotonic={0: 1}, stages=15, random_state=0).fit(x, np.sin(0.6 * x[:, 0]))
    assert np.diff(model.predict(x)).min() >= 0 and model.score(x, np.sin(0.6 * x[:, 0])) > 0.99


@pytest.mark.parametrize("shape", [{"monotonic": {"x0": 1}}, {"output_range": (1, 2)}])
def test_if_only_a_constant_keeps_the_shape_the_fit_says_so(shape):
    x = np.linspace(1, 2, 30)[:, None]
    with pytest.warns(UserWarning, match="the model is a constant"):
        model = RGPRegressor(stages=6, loss="squared", random_state=0, **shape).fit(x, -x[:, 0] + Y[:30] / 9)
    assert model.formula_.value == pytest.approx(1 if "output_range" in shape else -1.45, abs=0.05)


def test_the_classifiers_logistic_regression_must_keep_the_trends_too(rng):
    X = rng.normal(size=(300, 2))
    labels = rng.logistic(size=300) < 2 * X[:, 0] - X[:, 1]
    model = RGPClassifier(monotonic={0: 1, 1: 1}, stages=8, random_state=0).fit(X, labels)
    assert (
        model.decision_function(np.minimum(X + np.array([0, 1]), X.max(axis=0))) >= model.decision_function(X)
    ).all()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"monotonic": {"agee": 1}}, "monotonic has the unknown column 'agee'"),
        ({"monotonic": {"age": "up"}}, "'age' has 'up'"),
        ({"monotonic": [1, -1]}, "must be a dict"),
        ({"output_range": (1, 0)}, "lower end first"),
        ({"output_range": (0, np.nan)}, "lower end first"),
        ({"output_range": 0}, "pair of numbers"),
        ({"domain": {"age": (0, None)}}, "two finite ends"),
        ({"domain": {"age": (30, 90)}}, "must hold its rows"),
        ({"domain": {}, "operators": ["add", "pdiv"]}, "operator 'pdiv'"),
        ({"monotonic": {"age": 1}, "by": "dose"}, "monotonic cannot be used beside by"),
    ],
)
def test_a_bad_shape_is_refused_by_name(parameters, message):
    with pytest.raises(ValueError, match=message):
        RGPRegressor(**parameters).fit(X, Y)


def test_log_odds_take_no_output_range():
    with pytest.raises(ValueError, match="output_range cannot be used for log-odds"):
        RGPClassifier(output_range=(0, 1)).fit(X, Y.median() < Y)


@pytest.mark.parametrize("y", [[3.3], [3.3] * 20, 1e12 + 1e5 * Y[:20]], ids=["one", "flat", "far"])
@pytest.mark.parametrize("loss", ["auto", "absolute"])
def test_rows_far_outside_the_range_leave_the_curve_inside_it(y, loss):
    with pytest.warns(UserWarning):
        model = RGPRegressor(output_range=(-1, 1), loss=loss, stages=2, random_state=0).fit(X[: len(y)], y)
    assert all(abs(entry.formula(X[: len(y)])).max() <= 1 for entry in model.front_)
