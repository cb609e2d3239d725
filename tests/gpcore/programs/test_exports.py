import re

import numpy as np
import pytest
import sympy
from hypothesis import given
from matplotlib.mathtext import MathTextParser
from numpy.testing import assert_allclose

from gpcore import Program, parse
from tests import oracle
from tests.strategies import any_constants, program_of, trees

X = np.array([[-4, 0.5], [0, 2], [5e-4, 0], [0.75, -1.5], [90, 3]])
NAMES = ["N", "E", "I", "gamma", "lambda", "pi", "sin", "flow rate", "flow_rate", "T_%", "Δp", 'a"}\\b']
each_operator = pytest.mark.parametrize("name", oracle.FUNCTIONS)


@np.errstate(all="ignore")
def sympy_values(program, X):
    symbols = [sympy.Symbol(program.name_of(column), real=True) for column in range(X.shape[1])]
    return np.broadcast_to(sympy.lambdify(symbols, program.to_sympy(), "numpy")(*X.T), len(X))


@each_operator
def test_sympy_agrees_on_variables_and_on_constants(name):
    for leaves in (0, 1), (0.75, 1), (0, 0.75), (0.75, 0.5), (-4.0, 0.5):
        tree = (name, *leaves[: oracle.ARITY[name]])
        assert_allclose(sympy_values(program_of(tree), X), oracle.value(tree, X), rtol=1e-14)


def test_sympy_keeps_every_digit_and_whole_numbers_whole():
    x = sympy.Symbol("x0", real=True)
    assert parse("2*x0**3").to_sympy() == 2 * x**3
    assert float(parse("1.2345678901234567e-30*x0").to_sympy() / x) == 1.2345678901234567e-30


def test_a_tower_of_constants_is_not_worked_out_in_full():
    assert parse("sin(sin(3 + exp(exp(exp(3)))))").to_sympy() is sympy.nan


def test_awkward_names_stay_distinct_variables():
    variables = [Program.variable(column, tuple(NAMES)) for column in range(len(NAMES))]
    assert [variable.to_sympy() for variable in variables] == [
        sympy.Symbol(name, real=True) for name in NAMES
    ]
    assert len({variable.to_latex() for variable in variables}) == len(NAMES)


@each_operator
def test_latex_of_each_operator_can_be_typeset(name):
    latex = program_of((name, *[("add", 0, -1.5e-9), 1][: oracle.ARITY[name]])).to_latex()
    assert MathTextParser("path").parse(f"${latex}$").width > 0


@given(trees(constants=any_constants))
def test_latex_is_balanced(tree):
    latex, depth = program_of(tree).with_names(NAMES[-3:]).to_latex(), 0
    for token in re.findall(r"\\left|\\right|\\.|[{}]", latex):
        depth += (token in (r"\left", "{")) - (token in (r"\right", "}"))
        assert depth >= 0
    assert depth == 0


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("x0/(x1 + 1.23456)", r"\frac{x_{0}}{x_{1} + 1.235}"),
        ("(x0 + 1)**2", r"{\left(x_{0} + 1\right)}^{2}"),
        ("x0**(x1 + 1)", r"{x_{0}}^{x_{1} + 1}"),
        ("x0 - -2", r"x_{0} - \left(-2\right)"),
        ("x0*2.5e-8", r"x_{0} \, \left(2.5 \cdot 10^{-8}\right)"),
        ("2*(1/x0)", r"2 \cdot \frac{1}{x_{0}}"),
        ("2*3**x0", r"2 \cdot {3}^{x_{0}}"),
    ],
)
def test_latex_reads_as_the_formula_does(text, latex):
    assert parse(text).to_latex() == latex
