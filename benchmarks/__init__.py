"""Is the search good? Problem suites, a recovery judge, a resumable runner and reports."""

from benchmarks.problems import Problem, Split
from benchmarks.recovery import judge
from benchmarks.suites import SUITES, select_problems

__all__ = ["SUITES", "Problem", "Split", "judge", "select_problems"]
