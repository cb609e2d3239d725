"""What are a formula's constants? Data, noise models, objectives, readouts and the one fitter."""

from gpcore.fitting.fitter import Fit, Fitter, Tally
from gpcore.fitting.losses import LossLike
from gpcore.fitting.noise import Noise
from gpcore.fitting.outliers import coordinates, standardised
from gpcore.fitting.parameters import Parameters
from gpcore.fitting.resolution import is_rounding

__all__ = [
    "Fit",
    "Fitter",
    "LossLike",
    "Noise",
    "Parameters",
    "Tally",
    "coordinates",
    "is_rounding",
    "standardised",
]
