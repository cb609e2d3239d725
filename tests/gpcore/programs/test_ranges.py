import numpy as np
import pytest

from gpcore import OPERATORS, Program, parse
from gpcore.programs.ranges import value_range

A, B = Program.variable(0), Program.variable(1)
FORMULAS = [Program.apply(operator, *(A, B)[: operator.arity]) for operator in OPERATORS]
FORMULAS += [A**exponent for exponent in (-2, -1, 0.5, 4, 5)] + [parse("sin(x0*x1)/(x0 - x1**2) + exp(-x0)")]


@pytest.mark.parametrize("formula", FORMULAS, ids=str)
def test_finite_bounds_hold_at_every_point_of_a_box(formula, rng):
    low = rng.uniform(-4, 4, (300, 2))
    high = low + 10 ** rng.uniform(-2, 1, (300, 2))
    least, greatest = value_range(formula, low, high)
    known = ~np.isnan(least + greatest)
    assert known.any() or formula.operator.name in ("pdiv", "plog")
    for _ in range(30):
        values = formula(rng.uniform(low, high))[known]
        slack = 1e-12 * (1 + abs(values))
        assert ((least[known] - slack <= values) & (values <= greatest[known] + slack)).all()


def test_bounds_are_tight_when_each_column_is_read_once():
    bounds = value_range(parse("x0**2 - 2*cos(x1)"), np.array([[-1.0, -1.0]]), np.array([[3.0, 4.0]]))
    assert np.ravel(bounds).tolist() == [-2, 11]
