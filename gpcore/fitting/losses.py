"""Losses: the error of one prediction. A program's loss is the weighted mean over the rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpcore.programs.operators import Operator
from gpcore.programs.tracing import catches_errors

HUBER_THRESHOLD = 0.1  # in units of the target's spread


@dataclass(frozen=True)
class Loss:
    """`error(y, prediction)`, which is None for the squared error since that has kernels of its own.

    A loss with a `degree` is computed on the standardised target, and then grows as spread**degree.
    """

    error: Operator | None
    degree: int | None = None


def _huber(y: Any, prediction: Any) -> Any:
    size = abs(prediction - y)
    return np.where(size < HUBER_THRESHOLD, 0.5 * size * size, HUBER_THRESHOLD * (size - HUBER_THRESHOLD / 2))


LOSSES = {
    "squared": Loss(None, degree=2),
    "absolute": Loss(
        Operator("absolute", lambda y, p: abs(p - y), lambda y, p: (0, np.sign(p - y))), degree=1
    ),
    "huber": Loss(
        Operator("huber", _huber, lambda y, p: (0, np.clip(p - y, -HUBER_THRESHOLD, HUBER_THRESHOLD))), 2
    ),
}
LossLike = str | Loss | Callable[[Any, Any], Any]


def as_loss(loss: LossLike) -> Loss:
    if isinstance(loss, Loss):
        return loss
    if isinstance(loss, str) and loss in LOSSES:
        return LOSSES[loss]
    if not callable(loss):
        raise ValueError(
            f"loss must be one of {', '.join(LOSSES)} or a function of (y, prediction), not {loss!r}"
        )
    try:
        with np.errstate(all="ignore"):
            y, prediction = np.array([0.75, 0.25]), np.array([0.5, 0.125])
            by_row = catches_errors(loss) or np.shape(loss(y, prediction)) == (2,)
    except (TypeError, ValueError):
        by_row = True  # it is written for two numbers
    if not by_row or (error := Operator("loss", loss)).arity != 2:
        raise ValueError(
            "a loss takes (y, prediction) and returns the error of each row, as (y - prediction)**2 does"
        )
    return Loss(error)
