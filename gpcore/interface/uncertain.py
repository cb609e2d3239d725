"""What a model that is a formula says of its own uncertainty."""

from numbers import Real
from typing import Any, get_args

import numpy as np
from sklearn.utils.validation import check_is_fitted

from gpcore.fitting.data import Data
from gpcore.inference.estimate import Estimate
from gpcore.inference.intervals import Kind, NewRows, reach
from gpcore.inference.uncertainty import Uncertainty
from gpcore.interface.gaps import warn_of_gaps
from gpcore.interface.summary import RivalTable, Summary, summary_of
from gpcore.interface.validation import checked_inputs
from gpcore.programs.program import Program
from gpcore.programs.running.frames import require_one_order


class NoUncertaintyError(ValueError, AttributeError):
    """It is both, as scikit-learn's NotFittedError is, so that `hasattr` says no."""


class UncertaintyMixin:
    """Answers for whichever formula is `formula_`, from the `_uncertainty` that the fit left."""

    formula_: Program
    _uncertainty: Uncertainty
    _why_no_uncertainty = "this model was fitted under an objective that names no noise"

    @property
    def parameters_(self) -> dict[str, float]:
        """The value of each parameter that no group has for its own, by the name that `summary()` shows."""
        return {name: value for name, (value, _) in self._shared.items()}

    @property
    def standard_errors_(self) -> dict[str, float]:
        """That of each parameter, given the form; inf for one that the data do not fix."""
        return {name: error for name, (_, error) in self._shared.items()}

    @property
    def covariance_(self) -> np.ndarray:
        """That of `parameters_`, in their order."""
        return self._estimate.covariance.of(~self._estimate.is_own).matrix

    @property
    def parameter_units_(self) -> dict[str, str]:
        """The unit of each parameter as pint reads it, or "" for a pure number; empty without `units`."""
        return dict(zip(self._estimate.form.names, self._estimate.form.units, strict=False))

    @property
    def parts_(self) -> dict[str, Program]:
        """Each function of the `template`, as a formula in its arguments; empty without one."""
        return dict(self._estimate.form.parts)

    @property
    def rivals_(self) -> RivalTable:
        """The other formulas that the data allow, and the guesses, the weightiest first."""
        return RivalTable(self._known.rivals(self.formula_))

    def parameter_intervals(self, level: float = 0.95) -> dict[str, tuple[float, float]]:
        """Return each parameter's confidence interval, by Student's t."""
        steps, errors = reach(self._estimate, (1 - checked_level(level)) / 2), self.standard_errors_
        halves = {name: steps * error if steps < np.inf else np.inf for name, error in errors.items()}
        return {
            name: (value - halves[name], value + halves[name]) for name, value in self.parameters_.items()
        }

    def predict_interval(
        self,
        X: Any,
        level: float = 0.95,
        kind: Kind = "observation",
        *,
        sample_weight: Any = None,
        sigma: Any = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the lower and upper ends for a new row at each row of X, or with kind="mean" for the curve.

        They take in the rivals. A new row has the average weight, unless `sample_weight` or `sigma` is given.
        """
        known = self._known
        if kind not in get_args(Kind):
            raise ValueError(f"kind must be 'observation' or 'mean', not {kind!r}")
        if kind == "observation" and self._estimate.noise.family == "bernoulli":
            raise ValueError("a new row of two classes has no interval: use kind='mean'")
        rows = self._new_rows(X, sample_weight, sigma)
        low, high = known.interval(self.formula_, rows, checked_level(level), kind)
        warn_of_gaps(np.where(np.isnan(low), np.nan, 0))
        return low, high

    def summary(self) -> Summary:
        """Return a report on the fit, which prints as text and shows as tables in a notebook."""
        try:
            return summary_of(self, self._known)
        except NoUncertaintyError as error:
            if not hasattr(self, "formula_"):
                raise
            return summary_of(self, None, str(error))

    def _new_rows(self: Any, X: Any, sample_weight: Any, sigma: Any) -> NewRows:
        require_one_order(X=X, sample_weight=sample_weight, sigma=sigma)
        X = checked_inputs(self, X)
        if sample_weight is None and sigma is None:
            return NewRows(X)
        data = Data.checked(X, np.zeros(len(X)), sample_weight, sigma=sigma)
        if sigma is not None:
            return NewRows(X, sigma=data.sigma / np.sqrt(data.weights))
        return NewRows(X, weights=np.asarray(sample_weight, float) / self._known.mean_weight)

    @property
    def _known(self) -> Uncertainty:
        check_is_fitted(self)
        if not hasattr(self, "formula_"):
            raise NoUncertaintyError("this model is no formula, so it has no parameters, intervals or rivals")
        if self.formula_ not in getattr(getattr(self, "_uncertainty", None), "standings", ()):
            cause = "formula_ was replaced" if hasattr(self, "_uncertainty") else self._why_no_uncertainty
            raise NoUncertaintyError(
                f"{cause}, so it has no standard errors, intervals or rivals: "
                "FormulaRegressor(model.formula_).fit(X, y) gives errors and intervals"
            )
        return self._uncertainty

    @property
    def _shared(self) -> dict[str, tuple[float, float]]:
        return self._estimate.table(~self._estimate.is_own)

    @property
    def _estimate(self) -> Estimate:
        return self._known.standings[self.formula_].estimate


def checked_level(level: Any) -> float:
    if not (isinstance(level, Real) and 0 < level < 1):  # type: ignore[operator]
        raise ValueError(f"level must be between 0 and 1, such as 0.95, not {level!r}")
    return float(level)
