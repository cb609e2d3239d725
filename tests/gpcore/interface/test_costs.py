import numpy as np
import pytest

import gpcore
from gpcore import Front, Grammar, Population, SymbolicRegressor, parse
from laser import LaSERRegressor
from rgp import RGPRegressor

X = np.random.default_rng(0).uniform(0, 1.5, (60, 1))
y = np.sin(X[:, 0]) + np.random.default_rng(1).normal(0, 0.02, 60)
SMALL = {"operators": ["add", "mul", "sin"], "population_size": 100, "generations": 5, "random_state": 0}
each_estimator = pytest.mark.parametrize(
    "make",
    [
        SymbolicRegressor,
        LaSERRegressor,
        lambda **settings: LaSERRegressor(n_programs=2, **settings),
        lambda **settings: RGPRegressor(stages=4, **settings),
        lambda **settings: RGPRegressor(stages=2, discovery=None, **settings),
    ],
)


def test_the_search_keeps_a_cheap_program_that_a_costly_one_would_hide():
    programs, losses = Population([parse("sin(x0)"), parse("x0*x0")]), np.array([1.0, 2.0])
    for costs, expected in (None, ["sin(x0)"]), ({"sin": 3}, ["x0*x0", "sin(x0)"]):
        front = Front(Grammar(1, operator_costs=costs))
        front.offer(programs, losses)
        assert [str(elite.program) for elite in front] == expected


@each_estimator
def test_a_costly_operator_is_counted_and_avoided(make):
    free, costly = (make(operator_costs=costs, **SMALL).fit(X, y) for costs in (None, {"sin": 60}))
    assert "sin" in str(free) and "sin" not in str(costly)
    sizes = [entry.formula.size + 59 * str(entry.formula).count("sin") for entry in costly.front_]
    assert [entry.size for entry in costly.front_] == sizes == sorted(sizes)


@each_estimator
def test_costs_of_one_change_nothing(make):
    assert make(operator_costs={"sin": 1}, **SMALL).fit(X, y).front_ == make(**SMALL).fit(X, y).front_


def test_a_saved_front_keeps_its_sizes(tmp_path):
    model = SymbolicRegressor(operator_costs={"add": 2}, **SMALL).fit(X, y)
    gpcore.save(model, tmp_path / "model.json")
    assert gpcore.load(tmp_path / "model.json").front_ == model.front_


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ({"sine": 2}, "unknown operator 'sine'"),
        ({"sin": 0}, "cost of 'sin'"),
        ({"sin": 1.5}, "integer"),
        (3, "dict"),
    ],
)
def test_bad_costs_are_refused(costs, message):
    with pytest.raises(ValueError, match=message):
        SymbolicRegressor(operator_costs=costs).fit(X, y)
