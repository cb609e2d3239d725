"""Splines through noisy values, with as many knots as the values can tell, and where they need them."""

import math
import warnings
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BSpline, make_interp_spline, make_lsq_spline, splrep

_DEGREE = 5  # a rate from clean data is then good to about six digits
_NATS_A_KNOT = 2.0  # for its coefficient and its place
_MOST_SHARE = 0.6  # of the rows, as coefficients; values that need more are too clean or too few to smooth
_TIGHTENING = 0.6  # of the squared error, from one spline to the next


class Smooth(NamedTuple):
    spline: BSpline
    length: float  # of its description, in nats

    @property
    def n_pieces(self) -> int:
        return len(self.spline.c) - self.spline.k


def smooth(times: np.ndarray, values: np.ndarray, spreads: np.ndarray) -> Smooth:
    """Tighten FITPACK's spline step by step, and keep the knots that give the shortest description."""
    n_rows, degree = len(times), min(_DEGREE, 3 if len(times) < 12 else _DEGREE, len(times) - 1)
    # FITPACK's tolerances assume numbers near 1.
    shares, unit = (times - times[0]) / np.ptp(times), float(abs(values).max()) or 1.0
    weights, fits = spreads.min() / spreads, []
    allowed, knots = float(np.square(weights * values / unit).sum()), np.repeat([0.0, 1.0], degree + 1)
    while True:
        spline = make_lsq_spline(shares, values / unit, knots, degree, weights)
        error, count = float(np.square(weights * (spline(shares) - values / unit)).sum()), len(spline.c)
        spare = max(n_rows - count, 1)
        length = n_rows / 2 * math.log(error / spare + 1e-30) + _NATS_A_KNOT * count
        fits.append((length + n_rows * math.log(unit), count, spline))
        allowed = min(allowed, error) * _TIGHTENING
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            knots = splrep(shares, values / unit, weights, k=degree, s=allowed)[0]
        if len(knots) - degree - 1 > _MOST_SHARE * n_rows or not allowed > 1e-26:
            break
    length, count, spline = min(fits, key=lambda fit: fit[0])
    if count == fits[-1][1] and len(fits) > 1 and length < fits[-2][0] - _NATS_A_KNOT:
        return Smooth(make_interp_spline(times, values, degree), length)
    return Smooth(BSpline(times[0] + np.ptp(times) * spline.t, unit * spline.c, degree), length)
