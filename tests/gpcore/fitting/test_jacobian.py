import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

from gpcore import jacobian, parse
from tests import oracle
from tests.strategies import N_COLUMNS, program_of, tree_of, trees

X = np.random.default_rng(0).uniform(-2, 2, (37, N_COLUMNS))


@np.errstate(all="ignore")
def differences(program, ahead, behind):
    """Finite differences of the oracle's values, with shape (rows, constants)."""

    def moved(step):
        shifted = program.constants + step * np.eye(len(program.constants))
        values = [oracle.value(tree_of(program.with_constants(constants)), X) for constants in shifted]
        return np.reshape(values, (-1, len(X))).T

    return (moved(ahead) - moved(-behind)) / (ahead + behind)


@pytest.mark.parametrize("name", oracle.FUNCTIONS)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-5), (np.float32, 1e-3)])
def test_each_operator(name, dtype, tolerance):
    program = program_of((name, *[("mul", 0.7, 0), ("add", 0.3, 1)][: oracle.ARITY[name]]))
    expected = differences(program, 1e-7, 1e-7)
    defined = np.isfinite(expected).all(axis=1)
    assert defined.sum() > 10
    assert_allclose(jacobian(program, X.astype(dtype))[defined], expected[defined], rtol=tolerance, atol=1e-8)


@given(trees())
def test_any_tree_wherever_it_is_smooth(tree):
    program = program_of(tree)
    right, left, actual = differences(program, 1e-6, 0), differences(program, 0, 1e-6), jacobian(program, X)
    smooth = np.isclose(right, left, rtol=1e-4, atol=0) & np.isfinite(right) & np.isfinite(actual)
    smooth &= (abs(oracle.value(tree, X)) < 100)[:, None] & oracle.steady_rows(tree, X)[:, None]
    assert_allclose(actual[smooth], right[smooth], rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize(
    ("text", "x"), [("pdiv(2, x0)", 0), ("plog(2*x0)", 0), ("pexp(2*x0)", 500), ("x0**2.5", 0)]
)
def test_where_an_operator_is_flat_the_derivative_is_zero(text, x):
    assert jacobian(parse(text), [[x]]) == 0


def test_no_constants_and_no_rows():
    assert jacobian(parse("sin(x0)"), X).shape == (len(X), 0)
    assert jacobian(parse("2*x0"), X[:0]).shape == (0, 1)


def test_a_frame_is_read_by_name():
    assert jacobian(parse("2*a", ["a", "b"]), pd.DataFrame({"b": [1], "a": [5]})) == 5


def test_a_missing_column_is_refused():
    with pytest.raises(ValueError, match="column"):
        jacobian(parse("2*x5"), X)
