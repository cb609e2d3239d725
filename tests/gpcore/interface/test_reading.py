"""The front as a table, the choice of an entry, and the plots, for every kind of model."""

import copy
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

import gpcore
from gpcore import FormulaRegressor, SymbolicRegressor, evaluate
from laser import LaSERClassifier, LaSERRegressor, LearnerObjective
from rgp import RGPRegressor

_rng = np.random.default_rng(0)
X = pd.DataFrame(_rng.uniform(1, 2, (80, 2)), columns=["<b>$a_$", 'a"}\\b'])
y = (X.iloc[:, 0] ** 2 / X.iloc[:, 1] + np.sin(3 * X.iloc[:, 1])).to_numpy() + _rng.normal(0, 0.05, 80)
SMALL = {"population_size": 60, "generations": 4, "random_state": 0}
MODELS = {
    "gp": SymbolicRegressor(**SMALL),
    "rgp": RGPRegressor(stages=2, **SMALL),
    "rgp-learner": RGPRegressor(objective=partial(LearnerObjective, learner="ridge"), stages=2, **SMALL),
    "laser": LaSERRegressor(**SMALL),
    "readout": LaSERRegressor(learner="power", **SMALL),
    "team": LaSERRegressor(n_programs=3, passthrough=True, **SMALL),
}


@pytest.fixture(scope="module", params=[*MODELS, "loaded"])
def fitted(request, tmp_path_factory):
    if request.param in MODELS:
        return MODELS[request.param].fit(X, y)
    path = tmp_path_factory.mktemp("saved") / "model.json"
    gpcore.save(SymbolicRegressor(**SMALL).fit(X, y), path)
    return gpcore.load(path)


@pytest.fixture
def model(fitted):
    return copy.deepcopy(fitted)


def drawn(plot, *arguments):
    axes = plot(*arguments, axes=Figure().subplots())
    axes.figure.draw_without_rendering()  # where text that is taken for mathematics would fail
    return axes


def test_the_front_is_a_table_that_marks_the_model(model):
    front = model.choose(1).front_
    lines = str(front).splitlines()
    assert lines[0].split() == ["entry", "size", "loss", "formula"] and len(lines) == len(front) + 1
    assert [line.lstrip().startswith(">") for line in lines[1:]] == [at == 1 for at in range(len(front))]
    assert "<b>" not in front._repr_html_() and "&lt;b&gt;" in front._repr_html_()
    assert pd.DataFrame(front)["loss"].tolist() == [entry.loss for entry in front]


def test_any_entry_predicts_and_can_be_chosen(model):
    for index, entry in enumerate(model.front_):
        predictions = model.predict(X, entry=index)
        assert np.mean((predictions - y) ** 2) == pytest.approx(entry.loss)
        assert_array_equal(model.choose(entry).predict(X), predictions)
        assert model.formula_ == getattr(model, "model_", entry.formula) == entry.formula
        assert str(pickle.loads(pickle.dumps(model))) == str(entry.formula)


@pytest.mark.parametrize("name", ["laser", "team"])
def test_lasers_programs_and_learner_follow_the_choice(name):
    model = copy.deepcopy(MODELS[name]).fit(X, y)
    for entry in model.front_:
        model.choose(entry)
        features = evaluate(model._with_columns(model.programs_, model.formula_.names), X).T
        inputs = features[:, : model.learner_.n_features_in_] if name == "team" else features[:, 0]
        assert_allclose(model.learner_.predict(inputs), model.predict(X), atol=1e-6)


def test_validation_rows_choose_the_entry_that_suits_them(model):
    targets = model.predict(X, entry=1)
    assert model.front_on(X, targets)[1].loss == pytest.approx(0, abs=1e-20)
    assert model.choose_on(X, targets).front_.chosen == 1
    assert model.choose_on(X, y, tolerance=0).front_.chosen == len(model.front_) - 1
    assert model.choose_on(X, y, tolerance=1e6).front_.chosen == 0


def test_validation_uses_the_loss_and_the_weights(rng):
    model, weights = SymbolicRegressor(loss="absolute", **SMALL).fit(X, y), rng.random(len(y))
    expected = np.average(abs(model.predict(X, entry=-1) - y), weights=weights)
    assert model.front_on(X, y, weights)[-1].loss == pytest.approx(expected)


def test_a_choice_that_cannot_be_made_is_refused():
    model = FormulaRegressor("log(x0)").fit([[1], [2]], [0, 1])
    for entry in 1, -2, 0.0, "0", False:
        with pytest.raises(ValueError, match="from 0 to 0"):
            model.choose(entry)
    with pytest.raises(ValueError, match="no formula on the front is finite"):
        model.choose_on([[-1]], [0])
    with pytest.raises(ValueError, match="tolerance"):
        model.choose_on([[1]], [0], tolerance=-1)
    with pytest.raises(NotFittedError):
        SymbolicRegressor().choose(0)
    with pytest.raises(ValueError, match="no formula"):
        LaSERRegressor(learner="tree", **SMALL).fit(X, y).predict(X, entry=0)


def test_plots_show_the_model(model):
    training, validation, chosen = drawn(gpcore.plot_front, model.choose(-1), X, y + 1).lines
    assert training.get_xydata().tolist() == [[entry.size, entry.loss] for entry in model.front_]
    assert validation.get_ydata().tolist() == [entry.loss for entry in model.front_on(X, y + 1)]
    assert_array_equal(chosen.get_xydata(), training.get_xydata()[-1:])
    [points] = drawn(gpcore.plot_predictions, model, X, y).collections
    assert_array_equal(points.get_offsets(), np.column_stack([y, model.predict(X)]))
    labels = [text.get_text() for text in drawn(gpcore.plot_tree, model).texts]
    assert len(labels) == model.formula_.size and set(X.columns) <= set(labels)


def test_the_history_is_plotted_where_there_is_one(model):
    if hasattr(model, "history_"):
        [line] = drawn(gpcore.plot_history, model).lines
        assert list(line.get_ydata()) == [record.best_loss for record in model.history_]
    else:
        with pytest.raises(ValueError, match="no history"):
            drawn(gpcore.plot_history, model)


@pytest.mark.parametrize("loss", [0.0, -3.0])
def test_a_loss_with_no_logarithm_stays_in_view(loss):
    model = SymbolicRegressor(**SMALL).fit(X, y)
    model.front_ = [*model.front_[:-1], model.front_[-1]._replace(loss=loss)]
    assert drawn(gpcore.plot_front, model).get_ylim()[0] < loss


def test_a_classifier_has_a_table_a_front_and_a_history():
    model = LaSERClassifier(**SMALL).fit(X, y > np.median(y))
    assert len(str(model.front_).splitlines()) == len(model.front_) + 1
    assert drawn(gpcore.plot_front, model).lines and drawn(gpcore.plot_history, model).lines
    with pytest.raises(ValueError, match="one of its programs"):
        drawn(gpcore.plot_tree, model)
