"""The recovery judge: is a formula the true one? NumPy refutes what it can, and SymPy proves the rest."""

from typing import get_args

from benchmarks.formulas import Formula, column_names
from benchmarks.problems import Problem
from benchmarks.recovery.prover import ask_prover
from benchmarks.recovery.question import Question, Rule, Verdict
from benchmarks.recovery.refit import judge_by_refit
from benchmarks.recovery.screen import is_plainly_wrong

__all__ = ["Rule", "Verdict", "judge"]

CLEAN_TOLERANCE = 1e-6
NOISY_TOLERANCE = 0.02
SRBENCH_MIN_R2 = 0.5


def judge(
    formula: str,
    problem: Problem,
    rule: Rule = "strict",
    *,
    noisy: bool = False,
    test_r2: float = 1.0,
    time_limit: float = 10.0,
) -> Verdict:
    """Whether `formula`, written in x0, x1, ..., recovers the problem's true formula.

    "yes" is always proved. "undecided" means neither a refutation nor a proof in `time_limit` seconds.
    `noisy` widens the strict rule's tolerance for constants; `test_r2` matters to SRBench's rule only.
    The refit rule is numeric: its "yes" is an exact fit, and its "no" a failure to find one.
    """
    if rule not in get_args(Rule):
        raise ValueError(f"The rule is one of {get_args(Rule)}, not {rule!r}")
    if time_limit <= 0:
        raise ValueError(f"time_limit must be positive, not {time_limit}")
    truth = problem.truth
    model = Formula(formula, column_names(len(truth.variables)))
    if rule == "refit":
        return judge_by_refit(model, problem, time_limit)
    question = Question(model, problem, rule, NOISY_TOLERANCE if noisy else CLEAN_TOLERANCE)
    if (rule == "srbench" and not test_r2 > SRBENCH_MIN_R2) or is_plainly_wrong(question):
        return "no"
    return ask_prover(question, time_limit)
