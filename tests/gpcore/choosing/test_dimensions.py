import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

from gpcore import parse
from gpcore.choosing import STEPS, Dimensions
from tests.strategies import program_of, trees

LENGTH, TIME, SPEED = (STEPS, 0), (0, STEPS), (STEPS, -STEPS)
DIMENSIONS = Dimensions((LENGTH, TIME, SPEED), LENGTH, can_reach=True)


@pytest.mark.parametrize("text", ["x0 - 0.3*x1*x2", "x0*exp(-x0/(x1*x2))", "(x0**2*x1*x2)**(1/3)", "2.7"])
def test_a_law_in_pure_numbers_and_a_flat_curve_cost_nothing(text):
    assert DIMENSIONS.nats(parse(text)) == 0


def test_the_first_unit_costs_most_and_an_implied_one_more_than_a_fitted_one():
    one, two, implied = (DIMENSIONS.nats(parse(text)) for text in ("1.7*x1", "1.7*x1 + 0.37", "x1"))
    assert two - one < 1 < implied - one < one


@given(trees(("add", "sub", "mul", "div", "neg", "sqrt", "square", "exp", "sin", "abs", "max"), max_size=14))
def test_a_balanced_formula_is_the_same_law_in_other_units(tree):
    formula, X, scales = program_of(tree), np.array([[0.7, 1.3, 0.4], [1.1, 0.6, 1.9]]), np.array([4.0, 0.25])
    balanced, found = DIMENSIONS.balanced(formula)
    assert_allclose(balanced(X), formula(X))

    def factors(dimensions):
        return np.prod(scales ** (np.reshape(dimensions, (-1, 2)) / STEPS), axis=1)

    converted = balanced.with_constants(balanced.constants * factors(found))
    assert_allclose(converted(X * factors(DIMENSIONS.columns)), 4 * formula(X), rtol=1e-6, atol=1e-9)
