"""Each parameter of each estimator takes effect, or is refused by name: row 57."""

import functools

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

import gpcore
from gpcore import FormulaRegressor, Grammar, Nesting, RegressionObjective, Tournament, TreeVariation
from rgp import Discovery, PoolSettings, RGPRegressor
from tests.faults.estimators import FORMS, each, made, outcome, refitted
from tests.gpcore.interface.problems import NOISY, A, B, X

ROUGH = NOISY + np.sin(9 * A * B)
CHANGES = {
    "operators": ["add", "mul", "sin", "cos", "exp", "log", "abs"],
    "population_size": 43,
    "tournament_size": 2,
    "max_size": 9,
    "max_depth": 2,
    "nesting": Nesting({"add": ["mul", "sin"], "mul": ["add", "mul"]}),
    "operator_costs": {"add": 9, "sub": 9, "mul": 9, "tanh": 9, "sin": 9},
    "constants": (3.0, 4.0),
    "constant_steps": 7,
    "loss": "absolute",
    "generations": 5,
    "max_evaluations": 70,
    "max_time": 1e-9,
    "guesses": ["sin(9*x0*x1)"],
    "callbacks": [lambda run: True],
    "dtype": "float32",
    "random_state": 1,
    "strategy__grammar": Grammar(2, ["add", "sin"]),
    "strategy__population_size": 43,
    "strategy__initializer": gpcore.RampedHalfAndHalf(2, 3),
    "strategy__selection": Tournament(5, 0.5),
    "strategy__variation": TreeVariation(crossover=0.1),
    "strategy__tuner": gpcore.LevenbergMarquardt(9, 1e-9),
    "strategy__elites": 20,
    "strategy__survival": gpcore.BestDistinct(5),
    "linear_scaling": lambda now: not now,
    "stages": 2,
    "stages_per_round": 2,
    "stage_patience": 1,
    "max_candidates": 70,
    "target_loss": 1e9,
    "pool": PoolSettings(injection_rate=1, exploited=1),
    "pool__injection_rate": 0.05,
    "initial_candidates": 200,
    "objective": functools.partial(RegressionObjective, loss="absolute"),
    "discovery": lambda now: not now,
    "discovery__kinds": ["affine"],
    "learner": lambda now: {"logistic": DecisionTreeClassifier(max_depth=2), "tree": "ridge"}.get(
        str(now), "tree"
    ),
    "n_programs": lambda now: 1 if now > 1 else 2,
    "passthrough": lambda now: not now,
    "folds": 3,
    "baldwin": True,
    "cost_penalty": 1000.0,
}
# These do not change the result of this one fit, and have tests of their own.
ELSEWHERE = {"n_jobs", "warm_start", "checkpoint", "checkpoint_interval", "verbose", "strategy"}
ELSEWHERE |= {"standardise", "parsimony", "stop_when_exact", "by", "inheritance"}
ELSEWHERE |= {"units", "target_unit", "template", "monotonic", "output_range", "domain"}
ALIKE = {
    ("laser-tree", "dtype"): "a tree sees only the order of the values",
    ("classifier", "operator_costs"): "its team has no operator",
    ("classifier-single", "passthrough"): "False is what one program does",
}


def ready(form):
    return made(form, **{"stages": 14} if form.startswith("rgp") else {})


def result(model):
    model = refitted(model, y=ROUGH)
    return outcome(model), str(getattr(model, "programs_", "")), len(getattr(model, "baldwin_", None) or ())


@functools.cache
def usual_result(form):
    return result(ready(form))


@each()
def test_every_parameter_is_tried(form):
    assert made(form).get_params(deep=False).keys() <= CHANGES.keys() | ELSEWHERE


@pytest.mark.parametrize(
    ("form", "name"),
    [(form, name) for form in FORMS for name in CHANGES if hasattr(made(form), name.partition("__")[0])],
)
@pytest.mark.filterwarnings("ignore:.*outliers")
def test_a_parameter_takes_effect_or_is_refused_by_name(form, name):
    model, value = ready(form), CHANGES[name]
    if getattr(value, "__name__", "") == "<lambda>":
        value = value(getattr(model, name))
    try:
        changed = result(model.set_params(**{name: value}))
    except ValueError as error:
        assert any(part in str(error) for part in name.split("__"))
    else:
        assert changed != usual_result(form) or (form, name) in ALIKE


@pytest.mark.parametrize(
    "change",
    [
        {"formula": "k + x0"},
        {"parameters": {"k": -1}},
        {"bounds": {"k": (0.9, None)}},
        {"fit_constants": False},
        {"loss": "absolute"},
    ],
)
def test_each_parameter_of_a_typed_formula_takes_effect(change):
    model = FormulaRegressor("k**2*x0", {"k": 1})
    assert (
        clone(model).set_params(**change).fit(X, 3 * ROUGH).parameters_ != model.fit(X, 3 * ROUGH).parameters_
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"linear_scaling": False},
        {"objective": RegressionObjective, "loss": "huber"},
        {"objective": RegressionObjective, "discovery": Discovery()},
        {"strategy": {"hall_of_fame_size": 3}},
        {"strategy": {"grammar": Grammar(2)}, "max_size": 9},
    ],
)
def test_what_the_search_would_drop_is_refused(settings):
    with pytest.raises(ValueError, match=[*settings][-1]):
        RGPRegressor(stages=1, **settings).fit(X, NOISY)


def test_grouped_parameters_can_be_searched():
    grid = {"discovery__tidy": [False], "pool__patience": [3, 4], "operator_costs__sin": [4]}
    model = RGPRegressor(stages=1, population_size=20, generations=1, random_state=0)
    best = GridSearchCV(model, grid, cv=2).fit(X, NOISY).best_estimator_
    assert (best.discovery, best.operator_costs) == (Discovery(tidy=False), {"sin": 4})
    assert best.get_params()["pool__patience"] in (3, 4) and best.pool.exploited == 12
    assert model.discovery is True


def test_a_path_reaches_through_dicts_and_learners_and_leaves_shared_settings_alone():
    shared = {"selection": Tournament(3)}
    model = made("laser", strategy=shared, learner=Ridge())
    model.set_params(strategy__selection__size=7, learner__alpha=2)
    assert (model.strategy["selection"].size, model.learner.alpha, shared["selection"].size) == (7, 2, 3)


@pytest.mark.parametrize("name", ["discovery__tidi", "max_size__x", "nothing__x", "pool__patience"])
def test_a_path_to_nowhere_is_refused(name):
    with pytest.raises(ValueError, match=r"tidi|max_size|nothing|patience"):
        RGPRegressor().set_params(**{name: -1})
