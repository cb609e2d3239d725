"""Systems of differential equations, integrated across many short intervals at once.

The interpreter's rows are *lanes*: one for each interval, and one more for each of its starting states and
each parameter, nudged. An interval's lanes take the same steps, so their differences are smooth derivatives.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from gpcore.programs.population import Population
from gpcore.programs.program import Program
from gpcore.programs.running.columns import Columns, columns_of, copy_row
from gpcore.programs.running.custom_loops import loop_table, raise_failure
from gpcore.programs.running.interpreter import run_program
from gpcore.programs.running.scratch import scratch_rows
from gpcore.programs.running.stacking import stacked_tape
from gpcore.programs.running.tape import OUTPUT, Tape
from gpcore.programs.simd.rows import VECTOR_BYTES, pointer, row, row_map
from gpcore.runtime.jit import inner_kernel, kernel

_FLOAT = np.dtype(float)
_LANES = 128  # that share their steps; fewer would not hide the cost of a call, and more leave the cache
_MOST_STEPS = 150  # in one interval; a system that needs more is stiff, or is blowing up
_LEAST_STEP = 1e-6  # of the interval
_NUDGE = 1e-7  # of a value: about the root of the precision, as a forward difference needs
_STAGES = 7
_SAFETY, _MOST_SHRINKING, _MOST_GROWTH = 0.9, 0.1, 5.0  # the usual control of a step's size

_plus_multiple = row_map(lambda total, value, factor: total + value * factor)
_product = row_map(lambda a, b: a * b)
_cubic = row_map(lambda a, b, c, d, share: a + share * (b + share * (c + share * d)))


class Intervals(NamedTuple):
    """`drives[i, j]` is input j as a cubic, lowest power first, in the share of interval i that is past."""

    durations: np.ndarray
    drives: np.ndarray


class Shot(NamedTuple):
    """One system. The columns of its `rates` are the states, the inputs and then the parameters."""

    rates: Sequence[Program]
    values: np.ndarray  # of the parameters
    starts: np.ndarray  # the states at the start of each interval
    tolerances: np.ndarray  # each state's largest error in a step


class Landing(NamedTuple):
    """The states at the end of each interval, and their derivatives by its start and by the parameters."""

    ends: np.ndarray
    by_start: np.ndarray
    by_value: np.ndarray


class _Systems(NamedTuple):
    values: np.ndarray
    counts: np.ndarray  # of each system's values
    starts: np.ndarray
    tolerances: np.ndarray
    least_sizes: np.ndarray  # of the states, so that one which is at zero still gets a nudge


def shoot(shots: Sequence[Shot], intervals: Intervals) -> list[Landing | None]:
    """Integrate by Dormand and Prince's pair. A system that is stiff, undefined or unbounded gets None."""
    starts, counts = np.array([shot.starts for shot in shots]), np.array([len(shot.values) for shot in shots])
    (_, n_intervals, n_states), most = starts.shape, int(counts.max())
    values = np.array([np.append(shot.values, np.zeros(most - len(shot.values))) for shot in shots])
    least_sizes = 1e-3 * abs(starts).max(axis=1) + 1e-150
    systems = _Systems(values, counts, starts, np.array([shot.tolerances for shot in shots]), least_sizes)
    population, n_drives = (
        Population(rate for shot in shots for rate in shot.rates),
        intervals.drives.shape[1],
    )
    population.require_columns(n_columns := n_states + n_drives + most)
    if len(population) != len(shots) * n_states or {*map(len, intervals)} != {n_intervals}:
        raise ValueError("each system needs a rate for each state, and a start for each interval")
    population.n_columns, width = n_columns, VECTOR_BYTES // _FLOAT.itemsize
    block = max(_LANES, -(-(1 + n_states + most) // width) * width)
    tape = stacked_tape(population, loop_table(population.custom, _FLOAT), _FLOAT, block)
    work = scratch_rows("shooting", (_STAGES + 1) * n_states + 4 * n_drives + 1, block, _FLOAT)
    out = np.empty((len(shots), n_intervals, n_states, 1 + n_states + most))
    has_landed = np.zeros(len(shots), bool)
    _shoot_all(tape, columns_of(np.zeros((1, 1))), systems, intervals, _tableau(), work, out, has_landed)
    raise_failure()
    return [
        Landing(own[..., 0], own[..., 1 : 1 + n_states], own[..., 1 + n_states : 1 + n_states + count])
        if landed and np.isfinite(own[..., : 1 + n_states + count]).all()
        else None
        for own, count, landed in zip(out, counts.tolist(), has_landed.tolist(), strict=True)
    ]


@cache
def _tableau() -> np.ndarray:
    """Return a row of weights for each stage, the last of which is the new state, and one for the error."""
    from scipy.integrate import RK45  # it takes a while to import

    tableau = np.zeros((_STAGES + 1, _STAGES))
    tableau[:6, :5], tableau[6, :6], tableau[7] = RK45.A, RK45.B, RK45.E
    return tableau


@kernel
def _shoot_all(
    tape: Tape,
    unread: Columns,
    systems: _Systems,
    intervals: Intervals,
    tableau: np.ndarray,
    work: np.ndarray,
    out: np.ndarray,
    has_landed: np.ndarray,
) -> None:
    n_systems, n_intervals, n_states = systems.starts.shape
    n_drives = intervals.drives.shape[1]
    position = n_states + n_drives + systems.values.shape[1]  # past the loads: the columns are written here
    for system in range(n_systems):
        n_variants, step = 1 + n_states + systems.counts[system], 1.0
        for first in range(0, n_intervals, tape.block // n_variants):
            count = min(tape.block // n_variants, n_intervals - first)
            _load(tape, systems, system, intervals, first, count, work)
            lanes = count, n_variants, n_drives
            step = _cross(tape, position, unread, tableau, systems.tolerances[system], lanes, work, step)
            if not step:
                break
            _differences(systems, system, first, count, work, out)
        has_landed[system] = step > 0
        for _ in range(n_states):
            while tape.steps[position].code != OUTPUT:
                position += 1
            position += 1


@inner_kernel
def _nudge(systems: _Systems, system: int, interval: int, which: int) -> float:
    """Return the change in a starting state or, past those, in a parameter."""
    n_states = systems.starts.shape[2]
    if which < n_states:
        return _NUDGE * (abs(systems.starts[system, interval, which]) + systems.least_sizes[system, which])
    return _NUDGE * abs(systems.values[system, which - n_states]) + 1e-300


@inner_kernel
def _load(
    tape: Tape, systems: _Systems, system: int, intervals: Intervals, first: int, count: int, work: np.ndarray
) -> None:
    """Lane `variant*count + i` is interval `first + i`.

    The rows of `work` are the states, their changes at each stage, the inputs' cubics and the
    durations.
    """
    n_states, n_drives, n_values = systems.starts.shape[2], intervals.drives.shape[1], systems.counts[system]
    for variant in range(1 + n_states + n_values):
        for at in range(count):
            lane = variant * count + at
            work[-1, lane] = intervals.durations[first + at]
            for state in range(n_states):
                work[state, lane] = systems.starts[system, first + at, state]
            if 0 < variant <= n_states:
                work[variant - 1, lane] += _nudge(systems, system, first + at, variant - 1)
            for part in range(4 * n_drives):
                work[(_STAGES + 1) * n_states + part, lane] = intervals.drives[
                    first + at, part // 4, part % 4
                ]
    for at in range(n_values):
        place, value = tape.first_row + (n_states + n_drives + at) * tape.block, systems.values[system, at]
        copy_row(tape.block, pointer(tape.memory, place), value)
        nudged = pointer(tape.memory, place + (1 + n_states + at) * count)
        copy_row(count, nudged, value + _nudge(systems, system, first, n_states + at))


@inner_kernel
def _cross(
    tape: Tape,
    position: int,
    unread: Columns,
    tableau: np.ndarray,
    tolerances: np.ndarray,
    lanes: tuple[int, int, int],
    work: np.ndarray,
    step: float,
) -> float:
    """Take the states in `work` to the ends of their intervals. Return the next step, or 0 on giving up."""
    (count, n_variants, n_drives), n_states = lanes, len(tolerances)
    n_lanes, done, first_stage = count * n_variants, 0.0, 0
    for _ in range(_MOST_STEPS):
        is_last = step >= 1 - done
        size = 1 - done if is_last else step
        for stage in range(first_stage, _STAGES):
            _write_stage(tape, tableau[stage], stage, done, size, n_states, n_drives, n_lanes, work)
            at = position
            for state in range(n_states):
                at, rate = run_program(tape, at, unread, 0, n_lanes)
                _product(n_lanes, row(work, (1 + stage) * n_states + state), rate, row(work, len(work) - 1))
        error, first_stage = size * _error(tableau[_STAGES], tolerances, count, work), 1
        step = size * min(max(_SAFETY * (error + 1e-30) ** -0.2, _MOST_SHRINKING), _MOST_GROWTH)
        if error <= 1:
            for state in range(n_states):  # the last stage is the next step's first
                copy_row(n_lanes, row(work, state), pointer(tape.memory, tape.first_row + state * tape.block))
                copy_row(n_lanes, row(work, n_states + state), row(work, _STAGES * n_states + state))
            if is_last:
                return max(step, 1 / _MOST_STEPS)
            done += size
        elif step < _LEAST_STEP:
            break
    return 0.0


@inner_kernel
def _write_stage(
    tape: Tape,
    weights: np.ndarray,
    stage: int,
    done: float,
    size: float,
    n_states: int,
    n_drives: int,
    n_lanes: int,
    work: np.ndarray,
) -> None:
    """Write the states and the inputs of one stage where the tape reads its columns."""
    share = done
    for earlier in range(stage):
        share += size * weights[earlier]
    for state in range(n_states):
        column = pointer(tape.memory, tape.first_row + state * tape.block)
        copy_row(n_lanes, column, row(work, state))
        for earlier in range(stage):
            change = row(work, (1 + earlier) * n_states + state)
            _plus_multiple(n_lanes, column, column, change, size * weights[earlier])
    for drive in range(n_drives):
        column = pointer(tape.memory, tape.first_row + (n_states + drive) * tape.block)
        at = (_STAGES + 1) * n_states + 4 * drive
        _cubic(n_lanes, column, row(work, at), row(work, at + 1), row(work, at + 2), row(work, at + 3), share)


@inner_kernel
def _error(weights: np.ndarray, tolerances: np.ndarray, count: int, work: np.ndarray) -> float:
    """Return the largest error of a whole interval's step, in tolerances, over the lanes with no nudge."""
    n_states, worst = len(tolerances), 0.0
    for state in range(n_states):
        for lane in range(count):
            error = 0.0
            for stage in range(_STAGES):
                error += weights[stage] * work[(1 + stage) * n_states + state, lane]
            if not abs(error) < np.inf:
                return np.inf
            worst = max(worst, abs(error) / tolerances[state])
    return worst


@inner_kernel
def _differences(
    systems: _Systems, system: int, first: int, count: int, work: np.ndarray, out: np.ndarray
) -> None:
    n_states = systems.starts.shape[2]
    for at in range(count):
        for state in range(n_states):
            out[system, first + at, state, 0] = work[state, at]
        for which in range(n_states + systems.counts[system]):
            nudge = _nudge(systems, system, first + at, which)
            for state in range(n_states):
                change = work[state, (1 + which) * count + at] - work[state, at]
                out[system, first + at, state, 1 + which] = change / nudge
