"""The interpreter: it runs a tape over one block of rows after another."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from gpcore.parallel.threads import Threads, batches
from gpcore.programs.columns import Columns, are_finite, as_matrix, columns_of, copy_row, load_column, padded
from gpcore.programs.custom_loops import loop_table, raise_failure
from gpcore.programs.jit import inner_kernel, kernel
from gpcore.programs.population import Population
from gpcore.programs.row_loops import VALUE, run_loop
from gpcore.programs.rows import VECTOR_BYTES, distance, finish_streaming, pointer, shifted, stream_vectors
from gpcore.programs.scratch import scratch
from gpcore.programs.sharing import shared_tape
from gpcore.programs.stacking import stacked_tape
from gpcore.programs.tape import BATCH, LOAD, OUTPUT, Tape
from gpcore.programs.tree import Names, Tree

_BLOCK_BYTES = 4096  # of one row in a block: enough to hide the cost of a step, and still near the core
_CACHED_BYTES = 2**24  # a larger output will have left the caches before it is read
_FEW_BYTES = 512  # in rows this short, finding a repeated subtree costs more than computing it
_STEPS_A_COPY = 8  # with more, aligned copies of the columns pay for themselves


def evaluate(
    population: Population | Iterable[Tree],
    X: Any,
    out: np.ndarray | None = None,
    *,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Return each program's output on each row of X, with shape (programs, rows).

    float32 data are computed in float32, and all else in float64. If the programs name their columns
    and X is a data frame, the columns are taken by name.
    """
    if not isinstance(population, Population):
        population = Population(population)
    matrix = as_matrix(by_name(X, population.names))
    shape = (len(population), len(matrix))
    if out is None:
        out = np.empty(shape, matrix.dtype)
    elif (
        not isinstance(out, np.ndarray)
        or (out.shape, out.dtype) != (shape, matrix.dtype)
        or not out.flags.carray
    ):
        raise ValueError(f"out must be a writable C-ordered {matrix.dtype} array of shape {shape}")
    elif np.may_share_memory(out, matrix):
        raise ValueError("out must not share memory with X")
    if out.size:
        columns = columns_of(matrix)
        with Threads(n_jobs) as threads:
            parts = batches(len(population), BATCH, threads.count)
            threads.map(lambda part: write_outputs(population[part], columns, out[part]), parts)
    return out


def write_outputs(population: Population, columns: Columns, out: np.ndarray, checks: bool = False) -> bool:
    """Evaluate into `out`. With `checks`, give up and return False at a row of X that is not finite.

    A check on the way saves reading X from memory twice.
    """
    tape = record(population, columns)
    detours = scratch("detours", tape.memory.nbytes // _BLOCK_BYTES + 2, np.int64)
    spares_copies = tape.block * out.itemsize == _BLOCK_BYTES and (
        population.n_nodes <= _STEPS_A_COPY * (population.n_columns + len(population))
    )
    is_done = _write_outputs(tape, columns, out, detours, (checks, spares_copies, out.nbytes > _CACHED_BYTES))
    raise_failure()
    return is_done


def block_rows(columns: Columns) -> int:
    itemsize = columns.values.itemsize
    return min(-(-columns.n_rows * itemsize // VECTOR_BYTES) * VECTOR_BYTES, _BLOCK_BYTES) // itemsize


def record(population: Population, columns: Columns) -> Tape:
    """Plan the evaluation of a population. The tape is good until this thread records another."""
    population.require_columns(columns.n_columns)
    dtype = columns.values.dtype
    block = block_rows(columns)
    # A stacked tape loads every column, which would be wasted on a few programs.
    plan = (
        stacked_tape
        if block * dtype.itemsize <= _FEW_BYTES and population.n_columns <= 8 * len(population)
        else shared_tape
    )
    return plan(population, loop_table(population.custom, dtype), dtype, block)


def by_name(X: Any, names: Names) -> Any:
    """Return the named columns of a data frame, and anything else as it is."""
    present = list(getattr(X, "columns", ()))
    if names is None or not any(isinstance(name, str) for name in present) or tuple(present) == names:
        return X
    if missing := [name for name in names if name not in present]:
        raise ValueError(f"X lacks the columns {missing}")
    return X[list(names)]


@inner_kernel
def run_program(tape: Tape, position: int, columns: Columns, start: int, count: int) -> tuple[int, Any]:
    """Run the steps of one program on a block; return the next position and a pointer to the output."""
    memory = tape.memory
    while True:
        step = tape.steps[np.uint64(position)]
        position += 1
        if step.code > LOAD:
            _apply(
                tape, step, count, pointer(memory, step.out), pointer(memory, step.a), pointer(memory, step.b)
            )
        elif step.code == OUTPUT:
            return position, pointer(memory, step.a)
        else:
            load_column(columns, step.a, start, count, memory, step.out)


@inner_kernel
def _run_without_copies(
    tape: Tape, position: int, columns: Columns, start: int, count: int, detours: np.ndarray, target: Any
) -> tuple[int, Any]:
    """Do the same on whole vectors, but read columns where they lie, and compute the root in any `target`.

    `detours` says for each row of the tape how far away its values are.
    """
    while True:
        step = tape.steps[np.uint64(position)]
        position += 1
        if step.code == OUTPUT:
            return position, _find(tape, detours, step.a)
        out = own = pointer(tape.memory, step.out)
        if step.code > LOAD:
            following = tape.steps[np.uint64(position)]
            if target is not None and following.code == OUTPUT and following.a == step.out:
                out = target
            _apply(tape, step, count, out, _find(tape, detours, step.a), _find(tape, detours, step.b))
            detour = distance(own, out)
        elif columns.row_stride == 1:
            detour = distance(own, pointer(columns.values, step.a * columns.column_stride + start))
        else:
            load_column(columns, step.a, start, count, tape.memory, step.out)
            detour = 0
        detours[_row_number(tape, step.out)] = detour


@inner_kernel
def _row_number(tape: Tape, place: int) -> np.uint64:
    """Count a full block's rows from 1; all cells are number 0."""
    return np.uint64(max((place - tape.first_row) * tape.memory.itemsize // _BLOCK_BYTES + 1, 0))


@inner_kernel
def _find(tape: Tape, detours: np.ndarray, place: int) -> Any:
    return shifted(pointer(tape.memory, place), detours[_row_number(tape, place)])


@inner_kernel
def _apply(tape: Tape, step: Any, count: int, out: Any, a: Any, b: Any) -> None:
    loop, first_row = tape.loops[VALUE, np.uint64(step.code)], tape.first_row
    a_mask, b_mask = -np.int64(step.a >= first_row), -np.int64(step.b >= first_row)
    run_loop(loop, out, a, b, count if step.out >= first_row else 1, a_mask, b_mask)


@kernel
def _write_outputs(tape: Tape, columns: Columns, out: np.ndarray, detours: np.ndarray, manner: Any) -> bool:
    checks, spares_copies, streams = manner
    for start in range(0, columns.n_rows, tape.block):
        count, position = min(tape.block, columns.n_rows - start), 0
        if checks and not are_finite(columns, start, count):
            return False
        for program in range(len(out)):
            at = program * out.shape[1] + start
            row = pointer(out, at)
            if not spares_copies or count != padded(count, out):
                position, output = run_program(tape, position, columns, start, count)
            elif streams:
                position, output = _run_without_copies(tape, position, columns, start, count, detours, None)
            else:
                position, output = _run_without_copies(tape, position, columns, start, count, detours, row)
            if streams and count == tape.block:
                _stream_row(count, output, out, at)
            elif distance(row, output):
                copy_row(count, row, output)
    finish_streaming()
    return True


@inner_kernel
def _stream_row(count: int, source: Any, out: np.ndarray, at: int) -> None:
    width, row = VECTOR_BYTES // out.itemsize, pointer(out, at)
    head = -(np.int64(out.ctypes.data) // out.itemsize + at) & (width - 1)  # up to the first cache line
    tail = count - (count - head) % width
    copy_row(head, row, source)
    stream_vectors(tail - head, shifted(row, head), shifted(source, head))
    copy_row(count - tail, shifted(row, tail), shifted(source, tail))
