"""What are a formula's constants? Data, noise models, objectives, readouts and the one fitter."""

from gpcore.fitting.by_group import GroupFitter
from gpcore.fitting.elimination import orthonormal_rows
from gpcore.fitting.fit import Fit
from gpcore.fitting.fitter import Fitter, Tally
from gpcore.fitting.losses import LossLike
from gpcore.fitting.noise import Noise
from gpcore.fitting.outliers import coordinates, standardised
from gpcore.fitting.parameters import Parameters
from gpcore.fitting.shooting import Intervals, Landing, Shot, shoot

__all__ = [
    "Fit",
    "Fitter",
    "GroupFitter",
    "Intervals",
    "Landing",
    "LossLike",
    "Noise",
    "Parameters",
    "Shot",
    "Tally",
    "coordinates",
    "orthonormal_rows",
    "shoot",
    "standardised",
]
