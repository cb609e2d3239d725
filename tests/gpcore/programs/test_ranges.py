import numpy as np
import pytest

from gpcore import OPERATORS, Program, parse
from gpcore.programs.ranges import value_range
from gpcore.programs.slope_ranges import value_and_slope_ranges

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


@pytest.mark.parametrize(
    "text", ["tanh(exp(x0) - exp(2*x0 - 1))", "sin(exp(x0))", "tanh(exp(x0)*(x0 - 720))"]
)
def test_an_overflow_that_may_give_nan_inside_a_box_is_not_hidden(text):
    assert np.isnan(value_range(parse(text), np.array([[0.0]]), np.array([[800.0]]))).any()


@pytest.mark.parametrize("formula", [*FORMULAS, parse("x0**2/(1 + x0**2)*abs(x1)**x0")], ids=str)
def test_bounds_on_slopes_hold_for_every_chord_of_a_box(formula, rng):
    low = rng.uniform(-4, 4, (300, 2))
    high = low + 10 ** rng.uniform(-2, 0.5, (300, 2))
    bounds, slopes = value_and_slope_ranges(formula, low, high, {0, 1})
    assert [*sorted(slopes)] == formula.columns
    for column, (least, greatest) in slopes.items():
        first = rng.uniform(low, high)
        second = first.copy()
        second[:, column] = rng.uniform(low, high)[:, column]
        with np.errstate(all="ignore"):
            chords = (formula(second) - formula(first)) / (second - first)[:, column]
            slack, known = 1e-7 * (1 + abs(chords)), np.isfinite(bounds[0] + bounds[1]) & (least <= greatest)
            assert (~known | ((least - slack <= chords) & (chords <= greatest + slack))).all()
        assert np.any(known) or formula.operator.name in ("pdiv", "plog", "pexp")
