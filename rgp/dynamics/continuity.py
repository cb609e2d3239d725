"""The condition that each interval starts where the one before it ended, to first order.

With errors v in the measured states, an interval whose end depends on its start by A has the *gap*
v[i + 1] - A v[i]. The gaps' covariance is banded, so whitening them takes time in proportion to the rows, and
turns the fit of a whole trajectory into ordinary least squares. Nothing is carried across more than one
interval, so chaos costs no digits. This is Bock's multiple shooting, solved as a Gauss-Helmert model.
"""

from functools import cache

import numpy as np
from scipy.linalg import lapack

from gpcore import kernel, pointer, row_map

_JITTER = 1 + 1e-14  # keeps rounding from making the covariance indefinite
_times = row_map(lambda value, factor: value * factor)
_less_multiple = row_map(lambda total, value, factor: total - value * factor)


class Continuity:
    """`variances` are those of the measured states, and `firsts` the rows at which the intervals start.

    `slack` is the variance of any error in the intervals' ends themselves.
    """

    def __init__(
        self, by_start: np.ndarray, variances: np.ndarray, firsts: np.ndarray, slack: np.ndarray | float = 0.0
    ) -> None:
        self._by_start, self._variances, self._firsts = by_start, variances, firsts
        n_intervals, n_states, _ = by_start.shape
        carried = by_start * variances[firsts, None, :]
        # Each interval's columns of the covariance, from its own block down.
        blocks = np.zeros((n_intervals, 3 * n_states, n_states))
        blocks[:, :n_states] = carried @ by_start.transpose(0, 2, 1)
        blocks[:-1, n_states : 2 * n_states] = (
            carried[1:] * -(np.diff(firsts) == 1).astype(float)[:, None, None]
        )
        band = blocks[:, *_band_places(n_states)]
        band[..., 0] = (band[..., 0] + variances[firsts + 1] + slack) * _JITTER
        self._root, failure = lapack.dpbtrf(band.reshape(-1, 2 * n_states).T, lower=1, overwrite_ab=1)
        self.is_sound = not failure and bool(np.isfinite(self._root[0]).all())

    def whiten(self, gaps: np.ndarray) -> np.ndarray:
        """Take gaps by interval, state and column, and return independent rows of variance 1."""
        rows = np.array(gaps, order="C").reshape(self._root.shape[1], -1)
        _solve_downwards(np.ascontiguousarray(self._root.T), rows)
        return rows

    def errors(self, whitened: np.ndarray) -> np.ndarray:
        """Return the smallest errors in the states that account for one column of whitened gaps."""
        pulls = lapack.dtbtrs(self._root, whitened[:, None], uplo="L", trans="T")[0].reshape(
            len(self._firsts), -1
        )
        errors = np.zeros(self._variances.shape)
        errors[self._firsts + 1] = pulls
        errors[self._firsts] -= (pulls[:, None, :] @ self._by_start)[:, 0]
        return errors * self._variances

    @property
    def start_information(self) -> float:
        """Half the log-determinant of the Fisher information on the starting states."""
        return float(np.log(self._root[0]).sum() - np.log(self._variances).sum() / 2)


@kernel
def _solve_downwards(band: np.ndarray, rows: np.ndarray) -> None:
    """Divide by a banded lower triangle, in place. LAPACK goes column by column, and is ten times slower."""
    n_rows, width = rows.shape
    for at in range(n_rows if width else 0):
        own = pointer(rows, at * width)
        _times(width, own, own, 1 / band[at, 0])
        for below in range(1, min(band.shape[1], n_rows - at)):
            other = pointer(rows, (at + below) * width)
            _less_multiple(width, other, other, own, band[at, below])


@cache
def _band_places(n_states: int) -> tuple[np.ndarray, np.ndarray]:
    columns = np.arange(n_states)[:, None]
    return columns + np.arange(2 * n_states), columns
