"""What the judge is asked, and what it may answer."""

from typing import Literal, NamedTuple

from benchmarks.formulas import Formula
from benchmarks.problems import Problem

Rule = Literal["strict", "srbench", "refit", "minimal", "numeric"]
Verdict = Literal["yes", "no", "undecided"]


class Question(NamedTuple):
    model: Formula
    problem: Problem
    rule: Rule
    tolerance: float  # relative, for fitted constants under the strict rule
