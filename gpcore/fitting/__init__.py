"""What are a formula's constants? Data, noise models, objectives, readouts and the one fitter."""

from gpcore.fitting.by_group import GroupFitter
from gpcore.fitting.constraints import Constraints
from gpcore.fitting.elimination import orthonormal_rows
from gpcore.fitting.fit import Fit
from gpcore.fitting.fitter import Fitter, Tally
from gpcore.fitting.losses import LossLike
from gpcore.fitting.noise import Noise
from gpcore.fitting.outliers import coordinates, standardised
from gpcore.fitting.parameters import NUDGE, Parameters, Slots, are_fitted
from gpcore.fitting.shooting import Intervals, Landing, Shot, shoot
from gpcore.fitting.weighted import Weighted
from gpcore.programs.text.unknowns import parse_with_unknowns

__all__ = [
    "NUDGE",
    "Constraints",
    "Fit",
    "Fitter",
    "GroupFitter",
    "Intervals",
    "Landing",
    "LossLike",
    "Noise",
    "Parameters",
    "Shot",
    "Slots",
    "Tally",
    "Weighted",
    "are_fitted",
    "coordinates",
    "orthonormal_rows",
    "parse_with_unknowns",
    "shoot",
    "standardised",
]
