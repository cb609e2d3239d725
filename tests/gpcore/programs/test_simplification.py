import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose

from gpcore import parse
from tests import oracle
from tests.strategies import N_COLUMNS, program_of, tree_of, trees

X = np.random.default_rng(0).uniform(-3, 3, (30, N_COLUMNS))
WITH_RULES = ["add", "sub", "mul", "div", "neg", "pow", "abs", "log"]


@settings(max_examples=300)
@given(trees() | trees(WITH_RULES) | trees(["mul", "div", "neg", "sub"], n_columns=1))
def test_simplifying_keeps_the_value_and_adds_no_nodes(tree):
    simple, steady = tree_of(program_of(tree).simplify()), oracle.steady_rows(tree, X)
    assert oracle.size(simple) <= oracle.size(tree)
    assert_allclose(oracle.value(simple, X)[steady], oracle.value(tree, X)[steady], rtol=1e-8)


@pytest.mark.parametrize(
    ("text", "simple"),
    [
        ("1*a + 0", "a"),
        ("a/1 - (b - b)", "a"),
        ("sqrt(4)*(3*a*b)", "6*a*b"),
        ("(a + 1) + 2", "a + 3"),
        ("a + -2*b", "a - 2*b"),
        ("-(-a)**(3 - 2)", "a"),
        ("abs(a*a)", "a**2"),
    ],
)
def test_constants_fold_and_identities_drop(text, simple):
    assert str(parse(text, ["a", "b"]).simplify()) == simple


@pytest.mark.parametrize("text", ["0*log(x0)", "log(x0) - log(x0)", "x0/x0", "exp(log(x0))", "x0 + log(-1)"])
def test_what_is_undefined_stays_undefined(text):
    X = [[-1.0], [0.0], [1.0]]
    assert np.isnan(parse(text)(X)).tolist() == np.isnan(parse(text).simplify()(X)).tolist()
