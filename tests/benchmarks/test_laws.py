"""The suite of unseen laws, its generator, and the check that a problem is fair."""

from collections import Counter
from itertools import islice

import numpy as np
import pytest

from benchmarks import SUITES, Problem
from benchmarks.posedness import flaws, relevant_inputs
from benchmarks.random_laws import random_laws

LAWS = SUITES["laws-tuning"] + SUITES["laws-held-out"]


@pytest.mark.parametrize("law", LAWS, ids=lambda law: law.name)
def test_each_law_is_well_posed(law):
    assert list(flaws(law)) == []
    assert 1 <= len(relevant_inputs(law)) <= 5


def test_the_halves_share_no_law_and_split_each_field():
    assert len({law.name for law in LAWS}) == 80
    fields = Counter(law.name.split("-")[0] for law in SUITES["laws-tuning"])
    assert fields == {"chemistry": 8, "biology": 7, "engineering": 8, "finance": 7, "random": 10}


def test_the_generator_gives_the_tabulated_laws():
    tabulated = {law.name: law.formula for law in LAWS}
    assert all(tabulated[law.name] == law.formula for law in islice(random_laws(0), 4))


@pytest.mark.parametrize(
    ("formula", "flaw"),
    [
        ("y/(x - 2.5)**2", "it has a pole or a hole"),
        ("log(x - 2)", "it has a pole or a hole"),
        ("x + y/1000", "y hardly matters"),
        ("2.5*exp(x + 0.3)", "0.3 hardly matters"),
    ],
)
def test_flaws_are_named(formula, flaw):
    assert flaw in flaws(Problem("flawed", formula, {"x": (1, 4), "y": (1, 4)}))


def test_only_an_input_that_spans_decades_is_log_uniform():
    problem = Problem("spans", "x*y", {"x": (1, 10_000), "y": (1, 9)}, "decades")
    assert np.median(problem.split(0).X_train, axis=0) == pytest.approx([100, 5], rel=0.2)
