"""Does a fit depend on the units of its columns?"""

from typing import Any

import numpy as np

from benchmarks.assessments.extrapolation import rms
from benchmarks.draws import Draw
from benchmarks.runs import Fit

FACTORS = (1e-3, 1e3)


def refit_in_other_units(fit: Fit) -> dict[str, Any]:
    """Fit again with each column and y times a random factor, and compare the curves on the test rows."""
    run, (X, y, X_test, y_test) = fit.run, fit.split
    rng = np.random.default_rng(run.problem.rng(run.seed).integers(2**32))  # not the stream of the rows
    factors = Draw("log").sample(*FACTORS, X.shape[1] + 1, rng)
    x_factors, y_factor = factors[:-1], factors[-1]
    other = run.method.build(run.seed).fit(X * x_factors, y * y_factor)
    with np.errstate(invalid="ignore"):
        difference = rms(other.predict(X_test * x_factors) / y_factor - fit.model.predict(X_test))
    noise = rms(run.noise_on(y).spread(y_test))
    return {
        "same_curve": difference <= noise,
        "curve_difference": difference,
        "noise_sd": noise,
        "unit_factors": factors,
        "other_formula": str(other.formula_) if hasattr(other, "formula_") else None,
    }
