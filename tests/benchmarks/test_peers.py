"""Peers search the space that we do, and their formulas reach the judge whole."""

import numpy as np
import pytest

from benchmarks import Problem, judge
from benchmarks.experiments import named_experiments
from benchmarks.methods import METHODS, select_method

LAW = Problem("law", "a**b + tanh(a)", {"a": (0.5, 2), "b": (0.5, 2)}, train_rows=50)
WITH_OPERON = {
    name: methods
    for name, experiment in named_experiments().items()
    if "operon" in (methods := {method.name: method for method in map(select_method, experiment.methods)})
}


@pytest.mark.parametrize("name", WITH_OPERON)
def test_operon_has_our_operators_and_limits(name):
    methods = WITH_OPERON[name]
    ours = (methods.get("gp") or methods.get("rgp") or methods.get("rgp-paper") or METHODS["rgp"]).build()
    operon = methods["operon"].parameters
    assert set(operon["allowed_symbols"].split(",")) == {*ours.operators, "constant", "variable"}
    assert operon["max_length"] == operon["max_depth"] == ours.max_size and ours.max_depth is None
    assert ours.max_time in (operon["max_time"], None)


def fitted(name, seed, **parameters):
    pytest.importorskip(METHODS[name].requires)
    X, y, _, _ = LAW.split(0)
    return METHODS[name].variant(name, population_size=100, **parameters).build(seed).fit(X, y), X


@pytest.mark.parametrize(
    ("name", "parameters"),
    [("operon", {"generations": 5}), ("gplearn", {"generations": 2, "parsimony_coefficient": 0})],
)
def test_a_peers_formula_gives_its_predictions(name, parameters):
    model, X = fitted(name, 0, **parameters)
    assert model.formula_(X) == pytest.approx(model.predict(X), abs=1e-4)
    assert model.n_evaluations_ >= 200


def test_operons_powers_keep_their_order_and_small_constants_their_digits():
    model, X = fitted("operon", 0, generations=1)
    parser = pytest.importorskip("pyoperon").InfixParser
    hashes = {name: key for key, name in model.variables_.items()}
    model.model_ = parser.Parse("X1 ^ X2 + tanh(X1)", hashes)
    assert judge(str(model.formula_), LAW) == "yes"
    model.model_ = parser.Parse("1.2345678e-20 * (X1 ^ X2) ^ (0 - X1)", hashes)
    assert model.formula_(X) == pytest.approx(model.predict(X), rel=1e-4, abs=0)


@pytest.mark.parametrize("operator", ["square", "exp", "tanh", "pow"])
def test_gplearn_has_the_operators_that_it_lacked(operator):
    model, X = fitted("gplearn", 0, generations=1, function_set=[operator], init_method="full")
    assert model._program.program[0].name == operator
    assert model.formula_(X) == pytest.approx(model.predict(X))


def test_a_program_that_overflows_does_not_win_in_gplearn():
    model, X = fitted("gplearn", 0, generations=2, function_set=["exp", "square", "sub"], init_depth=(6, 10))
    assert np.isfinite(model.predict(X)).all()
