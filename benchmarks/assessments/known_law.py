"""Is a formula for a measured set the known law, or as good?"""

from typing import Any

import numpy as np

from benchmarks.formulas import Formula, column_names
from benchmarks.known_laws import KnownLaw, log_likelihood
from benchmarks.measured import MeasuredFile
from benchmarks.problems import Problem
from benchmarks.recovery import judge
from benchmarks.runs import Fit

# The rows tell a formula from the law if they are more than this many times as likely under the law.
MAX_LIKELIHOOD_RATIO = 20


def known_law_of(fit: Fit) -> KnownLaw | None:
    problem = fit.run.problem
    return problem.known_law(fit.data) if isinstance(problem, MeasuredFile) else None


def compare_with_known_law(fit: Fit) -> dict[str, Any]:
    """`match` is "law" for the law's form, "rival" for one as small and as likely, and otherwise "no"."""
    law, (X, y, _, _) = known_law_of(fit), fit.split
    if law is None or not hasattr(fit.model, "formula_"):
        return {}
    fitted = [law.fit(X, y, proportional) for proportional in (False, True)]
    best = max(fitted, key=lambda formula: log_likelihood(y, formula(X)))
    found = Formula(str(fit.model.formula_), column_names(X.shape[1]))
    log_ratio = log_likelihood(y, best(X)) - log_likelihood(y, found(X))

    ranges = fit.run.problem.ranges or dict(
        zip(law.inputs, zip(X.min(0), X.max(0), strict=True), strict=True)
    )
    if judge(found.text, Problem(fit.run.problem.name, best.text, ranges, "decades"), "minimal") == "yes":
        match = "law"
    elif found.size <= best.size and log_ratio <= np.log(MAX_LIKELIHOOD_RATIO):
        match = "rival"
    else:
        match = "no"
    return {
        "match": match,
        "law": best.text,
        "law_size": best.size,
        "written_size": found.size,
        "log_likelihood_ratio": log_ratio,
    }
