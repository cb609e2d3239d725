"""Splines through noisy values, with as many knots as the values can tell, and where they need them."""

import math
import warnings
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BSpline, make_interp_spline, make_lsq_spline, splrep

_DEGREE = 5  # a rate from clean data is then good to about six digits
_ROWS_A_DEGREE = 2  # on fewer rows the degree is lower
_NATS_A_KNOT = 2.5  # for its coefficient and its place
_MOST_SHARE = 0.6  # of the rows, as coefficients; values that need more are too clean or too few to smooth
_TIGHTENING = 0.7  # of the squared error, from one spline to the next
_CLEAN = 1e-3  # of the values' size; errors under it that are still falling are the spline's own
_ROUNDING = 1e-13


class Smooth(NamedTuple):
    """`spline` may pass through the values, but `fitted` never does, and so bounds their noise."""

    spline: BSpline
    fitted: np.ndarray
    length: float  # of its description, in nats
    n_pieces: int


def smooth(times: np.ndarray, values: np.ndarray, spreads: np.ndarray) -> Smooth:
    """Tighten FITPACK's spline step by step, and keep the knots that give the shortest description."""
    n_rows, degree = len(times), max(min(_DEGREE, len(times) // _ROWS_A_DEGREE - 1), 1)
    # FITPACK's tolerances assume numbers near 1.
    shares, unit = (times - times[0]) / np.ptp(times), float(abs(values).max()) or 1.0
    scaled, weights = values / unit, np.exp(np.log(spreads).mean()) / spreads
    allowed, knots, fits = math.inf, np.repeat([0.0, 1.0], degree + 1), []
    while True:
        spline = make_lsq_spline(shares, scaled, knots, degree, weights)
        error, count = float(np.square(weights * (spline(shares) - scaled)).sum()), len(spline.c)
        spread = math.sqrt(error / max(n_rows - count, 1)) + _ROUNDING
        if not fits or count > len(fits[-1][2].c):
            fits.append((n_rows * math.log(spread * unit) + _NATS_A_KNOT * count, spread, spline))
        best, allowed = int(np.argmin([fit[0] for fit in fits])), min(allowed, error) * _TIGHTENING
        if not allowed > n_rows * _ROUNDING**2:
            break
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            knots = splrep(shares, scaled, weights, k=degree, s=allowed)[0]
        if len(knots) - degree - 1 > _MOST_SHARE * n_rows:
            break
    length, spread, spline = fits[best]
    found = BSpline(times[0] + np.ptp(times) * spline.t, unit * spline.c, degree)
    if best == len(fits) - 1 and spread < _CLEAN:
        found = make_interp_spline(times, values, degree)
    return Smooth(found, unit * spline(shares), length, len(spline.c) - degree)
