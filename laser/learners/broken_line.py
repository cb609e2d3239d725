"""The errors and the gradient of a network with one input and one hidden layer of ReLU units.

Such a network is a broken line with a kink for each unit. Between two kinks, its errors follow from running
sums over the sorted batch, so a pass costs as much as the units, and not rows * units.
"""

from typing import NamedTuple, Self

import numpy as np

from gpcore import inner_kernel, row_sums
from laser.learners.arrays import Floats, Integers
from laser.learners.searching import recount_below

UNITS = 50  # as in the paper
# Where each kind of parameter starts in a network's vector.
SLOPE, BIAS, GAIN, OFFSET = range(0, 4 * UNITS, UNITS)
PARAMETERS = OFFSET + 1

_ALPHA = 1e-4  # scikit-learn's penalty on the weights
_SUMS = _ONE, _X, _XX, _Y, _XY, _YY = range(6)

_sum_falling = row_sums(
    lambda slope, bias, gain: (np.where(slope < 0, gain * slope, 0), np.where(slope < 0, gain * bias, 0))
)


class Batches(NamedTuple):
    """Room for each shuffle's batches, end to end. Each is sorted by x, and has one spare entry."""

    edges: Integers  # where each batch starts
    filled: Integers  # where each batch takes its next row
    x: Floats  # (shuffles, entries)
    sums: Floats  # (shuffles, entries, sums): of the weight times 1, x, x*x and so on, below each row
    places: Integers  # (shuffles, batches, units): how many rows lay below each kink at the last pass

    @classmethod
    def room_for(cls, batch_of_row: Integers) -> Self:
        sizes = np.bincount(batch_of_row[0])
        edges = np.append(0, np.cumsum(sizes + 1))
        shape = len(batch_of_row), edges[-1]
        places = np.zeros((len(batch_of_row), len(sizes), UNITS), np.int64)
        return cls(edges, edges.copy(), np.empty(shape), np.zeros((*shape, len(_SUMS))), places)


class Pass(NamedTuple):
    """Room for a pass over one batch."""

    kinks: Floats  # (units,)
    order: Integers  # of the units, by their places at the last pass
    errors: Floats  # (2, units + 1): the sums of weight*error and weight*error*x below each kink, and in all

    @classmethod
    def room(cls) -> Self:
        return cls(np.empty(UNITS), np.empty(UNITS, np.int64), np.empty((2, UNITS + 1)))


@inner_kernel
def deal_batches(
    x: Floats, order: Integers, y: Floats, weights: Floats, batch_of_row: Integers, batches: Batches
) -> None:
    """Fill in the batches of each shuffle, given the `order` that sorts x."""
    for shuffle in range(len(batch_of_row)):
        for batch in range(len(batches.edges)):
            batches.filled[batch] = batches.edges[batch]
        for row in order:
            batch = batch_of_row[shuffle, row]
            entry, weighted_x, weighted_y = (
                batches.filled[batch],
                weights[row] * x[row],
                weights[row] * y[row],
            )
            of_x = weights[row], weighted_x, weighted_x * x[row]
            for kind, term in enumerate((*of_x, weighted_y, weighted_y * x[row], weighted_y * y[row])):
                batches.sums[shuffle, entry + 1, kind] = batches.sums[shuffle, entry, kind] + term
            batches.x[shuffle, entry] = x[row]
            batches.filled[batch] += 1


@inner_kernel
def forward(
    parameters: Floats, batches: Batches, shuffle: int, batch: int, room: Pass
) -> tuple[float, float]:
    """Fill in the errors; return the sums of the squared errors and of the weights."""
    slopes, biases, gains = parameters[SLOPE:], parameters[BIAS:], parameters[GAIN:]
    (kinks, order, errors), start, stop = room, batches.edges[batch], batches.edges[batch + 1] - 1
    sums, places = batches.sums[shuffle, start:], batches.places[shuffle, batch]
    for unit in range(UNITS):
        kinks[unit] = -biases[unit] / slopes[unit]
    recount_below(batches.x[shuffle, start:stop], kinks, places)
    _sort_again(order, places)
    # A unit that rises is on above its kink, and one that falls is on until then.
    slope, intercept = _sum_falling(UNITS, slopes, biases, gains)
    intercept += parameters[OFFSET]
    low, squares = sums[0], 0.0
    total = moment = 0.0  # the sums of the predictions, and of x times them
    for rank in range(UNITS + 1):
        end = np.uint64(order[rank] if rank < UNITS else UNITS)  # the unit whose kink ends this piece
        high = sums[np.uint64(places[end] if rank < UNITS else stop - start)]
        piece = slope * (high[_X] - low[_X]) + intercept * (high[_ONE] - low[_ONE])
        piece_moment = slope * (high[_XX] - low[_XX]) + intercept * (high[_X] - low[_X])
        of_y, of_xy = high[_Y] - low[_Y], high[_XY] - low[_XY]
        squares += slope * (piece_moment - 2 * of_xy) + intercept * (piece - 2 * of_y)
        low, total, moment = high, total + piece, moment + piece_moment
        errors[0, end], errors[1, end] = total - high[_Y], moment - high[_XY]
        if rank < UNITS:
            bend = (1 - 2 * (slopes[end] < 0)) * gains[end]
            slope, intercept = slope + bend * slopes[end], intercept + bend * biases[end]
    return squares + low[_YY], low[_ONE]


@inner_kernel
def _sort_again(order: Integers, places: Integers) -> None:
    """An insertion sort, since few kinks pass one another in a step."""
    for rank in range(1, UNITS):
        unit = order[rank]
        while rank and places[np.uint64(order[np.uint64(rank - 1)])] > places[np.uint64(unit)]:
            order[rank], order[rank - 1] = order[rank - 1], unit
            rank -= 1


@inner_kernel
def backward(parameters: Floats, errors: Floats, gradient: Floats) -> None:
    all_errors, all_moments = errors[0, UNITS], errors[1, UNITS]
    for unit in range(UNITS):
        slope, bias, gain = parameters[SLOPE + unit], parameters[BIAS + unit], parameters[GAIN + unit]
        error, moment = errors[0, unit], errors[1, unit]
        if slope >= 0:
            error, moment = all_errors - error, all_moments - moment
        gradient[SLOPE + unit] = gain * moment + _ALPHA * slope
        gradient[BIAS + unit] = gain * error
        gradient[GAIN + unit] = slope * moment + bias * error + _ALPHA * gain
    gradient[OFFSET] = all_errors
