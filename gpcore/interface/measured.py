"""What an estimator takes in about its rows' noise, and what it reports of it."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from gpcore.choosing.finish import Finished
from gpcore.fitting.data import Data
from gpcore.fitting.fit import Fit
from gpcore.fitting.losses import as_loss
from gpcore.fitting.noise import Noise
from gpcore.fitting.noise_models import mistakes_classes, require_suitable
from gpcore.inference import NamedForm, Standing, Uncertainty, contest, estimated
from gpcore.interface.validation import checked_inputs, checked_targets, names_of
from gpcore.programs.program import Program
from gpcore.programs.running.frames import require_one_order

_LISTED_ROWS = 10


class MeasuredRows:
    """A mixin that reads the training rows, and sets `noise_`, `outliers_` and the model's uncertainty."""

    loss: Any
    _loss: Any

    def _training_data(self: Any, X: Any, y: Any, sample_weight: Any, sigma: Any) -> Data:
        require_one_order(X=X, y=y, sample_weight=sample_weight, sigma=sigma)
        X = checked_inputs(self, X, fitting=True)
        data = Data.checked(X, self._targets(y), sample_weight, names_of(self), sigma)
        require_suitable(data, self.loss)
        # A function is taken as it stands now, for the whole fit and for `front_on`.
        self._loss = self.loss if isinstance(self.loss, str) else as_loss(self.loss)
        self._is_weightless = None if len(data) == len(X) else np.asarray(sample_weight, float) == 0
        self._n_rows = len(X)
        return data

    def _targets(self: Any, y: Any) -> np.ndarray:
        return checked_targets(self, y)

    def _report_search(self: Any, finished: Finished) -> None:
        fit, data = finished.fit, finished.fitter.data
        self._report_standings(data, contest(finished, self._guesses(data)))
        self._report_noise(fit.likelihood.noise, fit.set_aside)

    def _report_fit(self: Any, fit: Fit, form: NamedForm, triangle: np.ndarray | None) -> None:
        """Report on a `formula_` that no search chose. It may be a simpler writing of the `form`."""
        standing = Standing(estimated(fit, form, triangle=triangle))
        self._report_standings(fit.model.data, {self.formula_: standing})
        self._report_noise(fit.likelihood.noise, fit.set_aside)

    def _report_standings(self: Any, data: Data, standings: dict[Program, Standing], **facts: str) -> None:
        self._uncertainty = Uncertainty(standings, len(data), float((data.weights / len(data)).sum()), facts)

    def _report_noise(self: Any, noise: Noise, outliers: np.ndarray) -> None:
        """`outliers` are rows of the `Data`, which lacks those of zero weight."""
        self.noise_, self.outliers_ = noise, np.zeros(self._n_rows, bool)
        rows = outliers if self._is_weightless is None else np.flatnonzero(~self._is_weightless)[outliers]
        self.outliers_[rows] = True

    def _forget_noise(self) -> None:
        for name in "noise_", "outliers_", "_uncertainty":
            self.__dict__.pop(name, None)

    def _warn_of_outliers(self) -> None:
        rows = np.flatnonzero(getattr(self, "outliers_", ()))
        if len(rows):
            warnings.warn(
                f"{len(rows)} row(s) were set aside as outliers (at positions {listed_rows(rows)}): "
                "outliers_ marks them, and loss='squared' keeps them",
                stacklevel=3,
            )

    def _warn_of_classes(self: Any, data: Data) -> None:
        if is_regressor(self) and hasattr(self, "noise_") and mistakes_classes(data, self.noise_):
            warnings.warn(
                "y holds only 0 and 1, and was fitted as a measurement: if these are two classes, "
                "rgp.RGPClassifier finds a formula for their log-odds",
                stacklevel=3,
            )


def listed_rows(rows: np.ndarray) -> str:
    return ", ".join(map(str, rows[:_LISTED_ROWS])) + ", ..." * (len(rows) > _LISTED_ROWS)
