"""Splines through noisy values, with as many knots as the values can tell, and where they need them."""

import math
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BSpline, make_interp_spline, make_lsq_spline

_DEGREE = 5  # a rate from clean data is then good to about six digits
_ROWS_A_DEGREE = 2  # on fewer rows the degree is lower
_NATS_A_KNOT = 2.0  # for its coefficient and its place
_MOST_SHARE = 0.6  # of the rows, as coefficients; values that need more are too clean or too few to smooth
_SPLIT_SHARE = 0.2  # of the pieces, from one spline to the next
_PATIENCE = 3  # splines that are longer than the best, and leave errors unlike their neighbours
_CLEAN = 1e-3  # of the values' size; errors under it that are still falling are the spline's own
_ROUNDING = 1e-13


class Smooth(NamedTuple):
    """`spline` may pass through the values, but `fitted` never does, and so bounds their noise."""

    spline: BSpline
    fitted: np.ndarray
    length: float  # of its description, in nats
    n_pieces: int


def smooth(times: np.ndarray, values: np.ndarray, spreads: np.ndarray, passes_through: bool) -> Smooth:
    """Split the pieces that fit worst again and again, and keep the spline with the shortest description."""
    n_rows, degree = len(times), max(min(_DEGREE, len(times) // _ROWS_A_DEGREE - 1), 1)
    weights, size = np.exp(np.log(spreads).mean()) / spreads, float(abs(values).max()) or 1.0
    breaks, best, n_failures = np.array([0, n_rows - 1]), None, 0
    while n_failures < _PATIENCE:
        spline = make_lsq_spline(times, values, np.pad(times[breaks], degree, "edge"), degree, weights)
        fitted, count = spline(times), len(spline.c)
        errors = weights * (fitted - values) / size
        spread = math.sqrt(errors @ errors / max(n_rows - count, 1)) + _ROUNDING
        length = n_rows * math.log(spread * size) + _NATS_A_KNOT * count
        if best is None or length < best.length:
            best, n_failures = Smooth(spline, fitted, length, count - degree), 0
        else:
            n_failures += errors[1:] @ errors[:-1] < 0 or spread < 2 * _ROUNDING
        finer = _split(breaks, errors, int(_MOST_SHARE * n_rows) - count, degree // 2 + 1)
        if len(finer) == len(breaks):
            passes_through |= best.spline is spline and spread < _CLEAN
            break
        breaks = finer
    assert best is not None
    return best._replace(spline=make_interp_spline(times, values, degree)) if passes_through else best


def _split(breaks: np.ndarray, errors: np.ndarray, most: int, margin: int) -> np.ndarray:
    """Halve some pieces. A knot within `margin` rows of an end would let the spline swing there."""
    middles = ((breaks[:-1] + breaks[1:]) // 2).clip(margin, len(errors) - 1 - margin)
    # Errors that follow one another are misfit, while squares alone would favour the longest piece.
    misfits = np.add.reduceat(np.square(errors[1:] + errors[:-1]), breaks[:-1])
    possible = np.flatnonzero((breaks[:-1] < middles) & (middles < breaks[1:]))
    count = max(min(math.ceil(_SPLIT_SHARE * len(middles)), most), 0)
    return np.union1d(breaks, middles[possible[np.argsort(-misfits[possible])[:count]]])
