"""The minimal rule takes what the refit rule takes, unless a part of the formula does nothing."""

import re

import pytest

from benchmarks import SUITES, Problem, judge

DECAY = Problem("decay", "4.2e7*c*exp(-6100/T)", {"T": (290, 380), "z": (1, 5), "c": (0.05, 2)})
WAVE = Problem("wave", "3*a**2*sin(1.3*t) + 0.7*t", {"a": (1, 3), "t": (0.1, 3)})


@pytest.mark.parametrize(
    ("problem", "formula"),
    [
        (DECAY, "3.5e7*x2*exp(-6040/x0)"),
        (DECAY, "1.02*x2**1.01*exp(17.4 - 6050/x0)"),
        (WAVE, "3.1*x0**1.98*sin(1.29*x1) + 0.7*x1**1.01"),
    ],
)
def test_constants_may_move(problem, formula):
    assert judge(formula, problem, "minimal") == "yes"


@pytest.mark.parametrize(
    ("problem", "formula"),
    [
        (DECAY, "4.2e7*x2*exp(-6100/x0) + 0.0013*x0"),
        (DECAY, "4.2e7*x2*exp(-6100/x0) - 0.001"),
        (DECAY, "4.2e7*x2*exp(-6100/x0)*x1**0.01"),
        (DECAY, "4.2e7*x2*exp(-6100/x0)*x0**0.01"),
        (DECAY, "4.2e7*x2*exp(-6100/(x0 + 0.4))"),
        (WAVE, "3*x0**2*sin(1.3*x1 + 0.002) + 0.7*x1"),
        (WAVE, "3*x0**2*sin(1.3*x1) + 0.7*(x1 + 0.1) - 0.07"),
        (WAVE, "3*x0**2*sin(1.3*x1) + 0.69*x1 + 0.01*x1**1.1"),
        (WAVE, "3*x0**2*sin(1.3*x1) + 70000*tanh(0.00001*x1)"),
    ],
)
def test_a_part_that_vanishes_passes_refit_only(problem, formula):
    assert [judge(formula, problem, rule) for rule in ("refit", "minimal")] == ["yes", "no"]


def test_a_wrong_form_is_refused():
    assert judge("1e-47*x2*x0**18.3", DECAY, "minimal") == "no"


@pytest.mark.parametrize("law", SUITES["laws-tuning"] + SUITES["laws-held-out"], ids=lambda law: law.name)
def test_each_law_is_minimal(law):
    columns = {name: f"x{column}" for column, name in enumerate(law.ranges)}
    text = re.sub(r"\b[A-Za-z]\w*", lambda word: columns.get(word[0], word[0]), law.formula)
    assert judge(text, law, "minimal") == "yes"
