"""The one learner that a team feeds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.preprocessing import StandardScaler

from gpcore import Data, Program, evaluate
from laser.learners import Linear, learner_named
from laser.learners.external import External
from laser.model import LearnedModel

_DIGITS = 14  # of a coefficient; past them lies only the rounding error of the fit


def fit_readout(
    learner: Any, programs: Sequence[Program], data: Data, standardise: bool, seed: int
) -> LearnedModel:
    """Compiled learners take one feature, so a name means the scikit-learn estimator that it stands for."""
    weights = data.weights
    if isinstance(learner, str):
        kind = learner_named(learner)
        learner = kind.estimator(raw=not standardise, seed=seed)
        if standardise:
            weights = weights / weights.mean()
            if not (kind.classifies or issubclass(kind, Linear)):
                learner = TransformedTargetRegressor(learner, transformer=StandardScaler())
    fitter = External(learner, data.y, weights, held_out=None, seed=seed)
    return LearnedModel(programs, fitter.fit(evaluate(programs, data.X).T))


def linear_formula(model: LearnedModel, data: Data) -> Program:
    """Write out a model whose learner is "linear" or "ridge", without terms that are only rounding error."""
    learner = model.learner
    if hasattr(learner, "steps"):
        scaler, line = learner["scaler"], learner["learner"]
        slopes = line.coef_ / scaler.scale_
        intercept = line.intercept_ - slopes @ scaler.mean_
    else:
        slopes, intercept = learner.coef_, learner.intercept_
    negligible = 10.0**-_DIGITS * abs(data.y).max()
    terms = [
        _rounded(slope) * program
        for slope, program in zip(slopes, model.programs, strict=True)
        if abs(slope) * abs(program(data.X)).max() > negligible
    ]
    if abs(intercept) > negligible or not terms:
        terms.append(Program.constant(_rounded(intercept)))
    return sum(terms[1:], terms[0]).simplify()


def _rounded(value: float) -> float:
    return float(np.format_float_scientific(value, _DIGITS - 1))
