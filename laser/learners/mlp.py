"""A network of one hidden layer of ReLU units, trained by Adam with early stopping.

With one input, the network is a broken line with a kink for each unit. On a batch in sorted order its
predictions and its gradient are both running sums, so a step costs rows + units, not rows * units.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.compose import TransformedTargetRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

from gpcore import inner_kernel, kernel, row_map
from laser.learners.arrays import Floats, Integers
from laser.learners.learner import Learner
from laser.learners.scaling import Scaling, standardising
from laser.learners.searching import count_below

# The paper's settings, then scikit-learn's defaults.
_UNITS, _EPOCHS = 50, 500
_BATCH_SIZE, _ALPHA = 200, 1e-4
_LEARNING_RATE, _BETA_1, _BETA_2, _EPSILON = 1e-3, 0.9, 0.999, 1e-8
_VALIDATION_FRACTION, _TOLERANCE, _PATIENCE = 0.1, 1e-4, 10

_SHUFFLES = 8  # epochs take turns among these, so that batches are sorted once
_NEGLIGIBLE = 1e-30  # a dead unit's momentum stops here, short of the slow subnormal numbers

# Where each kind of parameter starts in a network's vector.
_SLOPE, _BIAS, _GAIN, _OFFSET = range(0, 4 * _UNITS, _UNITS)
_PARAMETERS = _OFFSET + 1

_add_unit = row_map(lambda total, x, slope, bias, gain: total + gain * np.maximum(slope * x + bias, 0))


@dataclass(frozen=True, eq=False)
class Network:
    """Trained networks, one a row of `parameters`. A model holds one."""

    parameters: Floats
    output_scaling: Scaling
    y_scaling: Scaling

    def predict(self, output: ArrayLike) -> Floats:
        return self.predict_each(np.asarray(output, np.float64)[None])[0]

    def predict_each(self, outputs: Floats) -> Floats:
        predictions = np.empty(outputs.shape)
        _apply_networks(self.parameters, self.output_scaling.standardise(outputs), predictions)
        return self.y_scaling.restore(predictions)


class _Course(NamedTuple):
    """All that training needs but the output. It is drawn once, so all programs meet the same luck."""

    y: Floats
    weights: Floats
    start: Floats  # the first parameters
    batch_of_row: Integers  # (shuffles, rows); the last batch is for validation
    edges: Integers  # of the batches, laid end to end
    validation: int  # the batch that decides when to stop
    tolerance: float  # on its sum of squared errors


class _Batches(NamedTuple):
    """Room for each shuffle's batches, end to end and each sorted by x."""

    rows: Floats  # (shuffles, rows, 3): x, y, weight
    filled: Integers  # where each batch takes its next row


class _Pass(NamedTuple):
    """Room for a pass over one batch."""

    kinks: Floats  # (units,)
    places: Integers  # (units,): how many rows lie below each kink
    bends: Floats  # (rows + 1, 2): the change in slope and intercept at each place
    errors: Floats  # (rows + 1, 2): the sums of weight * error, and of that times x, below each place


class _Adam(NamedTuple):
    parameters: Floats
    gradient: Floats
    momentum: Floats
    energy: Floats


class MLP(Learner):
    """The paper's multi-layer perceptron. The output and y are standardised, unless `raw`."""

    @classmethod
    def estimator(cls, *, raw: bool = False, seed: int = 0) -> BaseEstimator:
        network = MLPRegressor(
            hidden_layer_sizes=(_UNITS,), early_stopping=True, max_iter=_EPOCHS, random_state=seed
        )
        scaled = network if raw else TransformedTargetRegressor(network, transformer=StandardScaler())
        return standardising(scaled, raw)

    def _prepare(self) -> None:
        self._y_scaling = self._scaling(self._y[None])
        self._course = _draw_course(self._y_scaling.standardise(self._y)[0], self._weights, self._generator())

    def _predict(self, training: Floats, queries: Floats) -> Floats:
        return self._fit(training).predict_each(queries)

    def _fit(self, training: Floats) -> Network:
        course, scaling = self._course, self._scaling(training)
        inputs, trained = scaling.standardise(training), np.empty((len(training), _PARAMETERS))
        batches = _Batches(np.empty((_SHUFFLES, len(course.y), 3)), course.edges.copy())
        bends, errors = np.zeros((2, np.diff(course.edges).max() + 1, 2))
        room = _Pass(np.empty(_UNITS), np.empty(_UNITS, np.int64), bends, errors)
        adam = _Adam(*np.empty((4, _PARAMETERS)))
        _train_networks(inputs, np.argsort(inputs, axis=1), course, batches, room, adam, trained)
        return Network(trained, scaling, self._y_scaling)

    def _scaling(self, values: Floats) -> Scaling:
        return Scaling(np.zeros((1, 1)), np.ones((1, 1))) if self.raw else Scaling.of(values, self._shares)


def _draw_course(y: Floats, weights: Floats, generator: np.random.Generator) -> _Course:
    rows = len(y)
    start = generator.uniform(-1, 1, _PARAMETERS) * math.sqrt(6 / (1 + _UNITS))  # Glorot's range
    aside = math.ceil(_VALIDATION_FRACTION * rows)
    aside = aside if aside > 1 else 0  # with too few rows to set aside, the one batch validates itself
    training, validation = np.split(generator.permutation(rows), [rows - aside])
    edges = np.array([*range(0, len(training), _BATCH_SIZE), len(training), rows])
    last = len(edges) - 2
    batch_of_row = np.full((_SHUFFLES, rows), last)
    for shuffle in batch_of_row:
        shuffle[generator.permutation(training)] = np.arange(len(training)) // _BATCH_SIZE
    judged = validation if aside else training
    spread = np.sum(weights[judged] * (y[judged] - np.average(y[judged], weights=weights[judged])) ** 2)
    return _Course(y, weights, start, batch_of_row, edges, last if aside else 0, _TOLERANCE * float(spread))


@kernel
def _train_networks(
    inputs: Floats,
    orders: Integers,
    course: _Course,
    batches: _Batches,
    room: _Pass,
    adam: _Adam,
    out: Floats,
) -> None:
    for program in range(len(out)):
        _deal_batches(inputs[program], orders[program], course, batches)
        _train(course, batches.rows, room, adam, out[program])


@inner_kernel
def _deal_batches(x: Floats, order: Integers, course: _Course, batches: _Batches) -> None:
    for shuffle in range(_SHUFFLES):
        for batch in range(len(course.edges)):
            batches.filled[batch] = course.edges[batch]
        for row in order:
            batch = course.batch_of_row[shuffle, row]
            slot = batches.rows[shuffle, batches.filled[batch]]
            slot[0], slot[1], slot[2] = x[row], course.y[row], course.weights[row]
            batches.filled[batch] += 1


@inner_kernel
def _train(course: _Course, shuffles: Floats, room: _Pass, adam: _Adam, best: Floats) -> None:
    """Leave in `best` the parameters of the epoch that validated best, or NaN if all overflowed."""
    for i in range(_PARAMETERS):
        adam.parameters[i], adam.momentum[i], adam.energy[i], best[i] = course.start[i], 0.0, 0.0, np.nan
    edges, least_error, stalled, decay_1, decay_2 = course.edges, np.inf, 0, 1.0, 1.0
    validation = shuffles[0, edges[course.validation] : edges[course.validation + 1]]
    for epoch in range(_EPOCHS):
        for batch in range(len(edges) - 2):
            rows = shuffles[epoch % _SHUFFLES, edges[batch] : edges[batch + 1]]
            _, weight = _forward(adam.parameters, rows, room)
            _backward(adam.parameters, room, len(rows), adam.gradient)
            decay_1, decay_2 = _decayed(decay_1, _BETA_1), _decayed(decay_2, _BETA_2)
            _step(adam, weight, _LEARNING_RATE * math.sqrt(1 - decay_2) / (1 - decay_1))
        error, _ = _forward(adam.parameters, validation, room)
        stalled = 0 if error < least_error - course.tolerance else stalled + 1
        if error < least_error:
            least_error = error
            for i in range(_PARAMETERS):
                best[i] = adam.parameters[i]
        if stalled > _PATIENCE:
            break


@kernel
def _forward(parameters: Floats, rows: Floats, room: _Pass) -> tuple[float, float]:
    """Fill in the places and the errors; return the sums of the squared errors and of the weights."""
    kinks, places, bends, errors = room
    for unit in range(_UNITS):
        kinks[unit] = -parameters[_BIAS + unit] / parameters[_SLOPE + unit]
    count_below(rows[:, 0], kinks, places)
    slope, intercept = 0.0, parameters[_OFFSET]
    for unit in range(_UNITS):
        # A unit that rises is on above its kink, and one that falls is on until then.
        own_slope, bias, gain = parameters[_SLOPE + unit], parameters[_BIAS + unit], parameters[_GAIN + unit]
        falls, place = own_slope < 0, np.uint64(places[unit])
        slope += falls * gain * own_slope
        intercept += falls * gain * bias
        bends[place, 0] += (1 - 2 * falls) * gain * own_slope
        bends[place, 1] += (1 - 2 * falls) * gain * bias
    below = moment = squares = total_weight = 0.0
    for row in range(len(rows)):
        x, y, weight = rows[row, 0], rows[row, 1], rows[row, 2]
        slope += bends[row, 0]
        intercept += bends[row, 1]
        error = slope * x + intercept - y
        below += weight * error
        moment += weight * error * x
        squares += weight * error * error
        total_weight += weight
        errors[row + 1, 0], errors[row + 1, 1] = below, moment
    for row in range(len(rows) + 1):
        bends[row, 0] = bends[row, 1] = 0.0
    return squares, total_weight


@inner_kernel
def _backward(parameters: Floats, room: _Pass, count: int, gradient: Floats) -> None:
    _, places, _, errors = room
    all_errors, all_moments = errors[count, 0], errors[count, 1]
    for unit in range(_UNITS):
        slope, bias, gain = parameters[_SLOPE + unit], parameters[_BIAS + unit], parameters[_GAIN + unit]
        place = np.uint64(places[unit])
        error, moment = errors[place, 0], errors[place, 1]
        if slope >= 0:
            error, moment = all_errors - error, all_moments - moment
        gradient[_SLOPE + unit] = gain * moment + _ALPHA * slope
        gradient[_BIAS + unit] = gain * error
        gradient[_GAIN + unit] = slope * moment + bias * error + _ALPHA * gain
    gradient[_OFFSET] = all_errors


@inner_kernel
def _step(adam: _Adam, weight: float, rate: float) -> None:
    parameters, gradients, momenta, energies = adam
    for i in range(len(parameters)):
        gradient = gradients[i] * (1 / weight)
        momenta[i] = _decayed(momenta[i], _BETA_1) + (1 - _BETA_1) * gradient
        energies[i] = _decayed(energies[i], _BETA_2) + (1 - _BETA_2) * gradient * gradient
        parameters[i] -= rate * momenta[i] / (math.sqrt(energies[i]) + _EPSILON)


@inner_kernel
def _decayed(value: float, factor: float) -> float:
    return value * factor if abs(value) > _NEGLIGIBLE else 0.0


@kernel
def _apply_networks(networks: Floats, inputs: Floats, out: Floats) -> None:
    for program in range(len(out)):
        parameters, x, total = networks[program], inputs[program], out[program]
        for row in range(len(total)):
            total[row] = parameters[_OFFSET]
        for unit in range(_UNITS):
            slope, bias, gain = parameters[_SLOPE + unit], parameters[_BIAS + unit], parameters[_GAIN + unit]
            _add_unit(len(total), total, total, x, slope, bias, gain)
