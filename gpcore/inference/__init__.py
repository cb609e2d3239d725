"""How sure? Standard errors, intervals, rivals and diagnostics. Nothing that it returns holds the rows."""

from gpcore.inference.covariance import Covariance
from gpcore.inference.diagnostics import Diagnostics
from gpcore.inference.estimate import Estimate, estimated, to_digits
from gpcore.inference.form import NamedForm
from gpcore.inference.rivals import contest
from gpcore.inference.uncertainty import Rival, Standing, Uncertainty

__all__ = [
    "Covariance",
    "Diagnostics",
    "Estimate",
    "NamedForm",
    "Rival",
    "Standing",
    "Uncertainty",
    "contest",
    "estimated",
    "to_digits",
]
