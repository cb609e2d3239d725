"""Is the search good? Problem suites, a recovery judge, a resumable runner and reports."""

from benchmarks.experiment import Experiment
from benchmarks.methods import METHODS, Method
from benchmarks.problems import Problem, Split
from benchmarks.recovery import judge
from benchmarks.suites import SUITES, select_problems

__all__ = ["METHODS", "SUITES", "Experiment", "Method", "Problem", "Split", "judge", "select_problems"]
