"""The refit rule takes true forms with rough constants, and refuses close imitations."""

import re

import numpy as np
import pytest

from benchmarks import SUITES, Problem, judge
from benchmarks.recovery.refit import widen

DECAY = Problem("decay", "4.2e7*c*exp(-6100/T)", {"T": (290, 380), "z": (1, 5), "c": (0.05, 2)})
BELL = Problem("bell", "2.5*exp(-0.4*(x - 1.3)**2)", {"x": (-2, 4)})
ROOT = Problem("root", "1.7*x**0.52", {"x": (1, 9)})


@pytest.mark.parametrize(
    ("problem", "formula", "verdict"),
    [
        (DECAY, "3.5e7*x2*exp(-6040/x0)", "yes"),
        (DECAY, "x2**1.01*exp(17.4 - 6050/x0) + 0.001", "yes"),
        (DECAY, "4.2e7*x2*exp(-6100/x0) + 0.001*x1", "yes"),
        (DECAY, "1e-47*x2*x0**18.3", "no"),
        (DECAY, "4.2e7*x2*exp(-6100/x0)" + " + 0*x1" * 4, "no"),
        (BELL, "2.4*exp(-0.41*(x0 - 1.28)**2)", "yes"),
        (BELL, "exp(0.24 + 1.1*x0 - 0.4*x0**2)", "yes"),
        (BELL, "2.5/cosh(x0 - 1.3)", "no"),
        (ROOT, "pi*x0**0.5", "yes"),
        (ROOT, "1.75*sqrt(x0)", "no"),
        (ROOT, "x0", "no"),
        (ROOT, "3.0", "no"),
        (ROOT, "2*log(-x0)", "no"),
    ],
)
def test_verdicts(problem, formula, verdict):
    assert judge(formula, problem, "refit") == verdict


def test_an_accurate_polynomial_within_the_size_limit_is_refused():
    problem = Problem("slow", "1.2*exp(-0.3*x) + 0.4*log(1 + 0.5*x)", {"x": (1, 2)})
    X, y, *_ = problem.split(0)
    coefficients = np.polyfit(X[:, 0], y, 6)
    text = str(coefficients[0])
    for coefficient in coefficients[1:]:
        text = f"({text})*x0 + {coefficient}"
    assert np.abs(np.polyval(coefficients, X[:, 0]) - y).max() < 1e-8
    assert judge(text, problem, "refit") == "no"


@pytest.mark.parametrize("law", SUITES["laws-tuning"] + SUITES["laws-held-out"], ids=lambda law: law.name)
def test_each_law_is_recovered_from_rough_constants(law):
    columns = {name: f"x{column}" for column, name in enumerate(law.ranges)}
    text = re.sub(r"\b[A-Za-z]\w*", lambda word: columns.get(word[0], word[0]), law.formula)
    rough = re.sub(r"\d+\.\d+", lambda number: str(1.01 * float(number[0])), text)
    assert judge(rough, law, "refit") == "yes"


def test_widening_stops_short_of_a_pole():
    assert widen(Problem("pole", "1/(1 - x)**2", {"x": (0.2, 0.8)})).ranges["x"] == pytest.approx((0.1, 0.88))


def test_no_time_is_no_verdict():
    assert judge("1.7*x0**0.5", ROOT, "refit", time_limit=1e-12) == "undecided"
