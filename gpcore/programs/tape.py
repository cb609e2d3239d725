"""A population as one list of steps, in which each distinct subtree is computed once."""

from typing import Any, NamedTuple

import numpy as np
from numpy import int64, uint64

from gpcore.programs.columns import Columns, copy_row
from gpcore.programs.custom_loops import loop_table
from gpcore.programs.jit import inner_kernel, kernel
from gpcore.programs.nodes import CONSTANT, MAX_SIZE, VARIABLE, mix
from gpcore.programs.population import Population
from gpcore.programs.rows import VECTOR_BYTES, pointer
from gpcore.programs.scratch import scratch

BLOCK_BYTES = 2048  # of one row in a block: a program's working set then fits the first-level cache
BATCH = 1024  # programs on one tape, which bounds its memory

LOAD, COPY, OUTPUT = CONSTANT, VARIABLE, -1  # steps that are not operators
STEP = np.dtype([("code", "i4"), ("out", "i4"), ("a", "i4"), ("b", "i4")], True)
# While a tape is planned, a value is a step whose operands are other values, or a leaf.
_VALUE = np.dtype([("operands", "u8"), ("place", "i4"), ("code", "i2"), ("uniform", "i2")], True)
_UNPLACED = -1
_SPREAD = -2  # a uniform result, copied out to a whole row
_REACH = 2**15  # how far back a value is reused, which bounds the rows that are kept


class Tape(NamedTuple):
    """Steps whose operands are offsets into `memory`. Offsets below `first_row` are uniform cells."""

    steps: np.ndarray
    loops: np.ndarray
    memory: np.ndarray
    first_row: int
    block: int


def block_rows(n_rows: int, dtype: np.dtype) -> int:
    width = VECTOR_BYTES // dtype.itemsize
    return min(-(-n_rows // width) * width, BLOCK_BYTES // dtype.itemsize)


def check_columns(population: Population, n_columns: int) -> None:
    if population.n_columns > n_columns:
        raise ValueError(f"the programs read {population.n_columns} column(s), but X has {n_columns}")


def record(population: Population, columns: Columns) -> Tape:
    """Plan the evaluation of a population. The tape is good until this thread records another."""
    check_columns(population, columns.n_columns)
    dtype = columns.values.dtype
    capacity = population.n_nodes + 2 * len(population)
    values, steps = scratch("values", capacity, _VALUE), scratch("steps", capacity, STEP)
    table_size = 2 << capacity.bit_length()
    table = scratch("table", table_size + MAX_SIZE, np.uint32)[: table_size + MAX_SIZE]
    block, width = block_rows(columns.n_rows, dtype), VECTOR_BYTES // dtype.itemsize
    n_values, first_step, first_row, size = _plan(
        population.nodes, population.starts, values, table, steps, width, block
    )
    memory = scratch(dtype.char, size + width, dtype)
    _write_constants(values, n_values, memory)
    return Tape(steps[first_step:], loop_table(population.custom, dtype), memory, first_row, block)


@kernel
def _plan(
    nodes: np.ndarray,
    starts: np.ndarray,
    values: np.ndarray,
    table: np.ndarray,
    steps: np.ndarray,
    width: int,
    block: int,
) -> tuple[int, int, int, int]:
    n_values, n_cells = _number_values(nodes, starts, values, table[MAX_SIZE:], table)
    first_step, size = _place_values(values, n_values, steps, table, n_cells * width, width, block)
    return n_values, first_step, n_cells * width, size


@inner_kernel
def _number_values(
    nodes: np.ndarray, starts: np.ndarray, values: np.ndarray, seen: np.ndarray, stack: np.ndarray
) -> tuple[int, int]:
    """List the distinct subtrees, children first, with an output after each program.

    `seen` needs no clearing, since every match is verified; a collision only costs a repeat.
    """
    count = n_cells = 0
    for start in starts:
        height = 0
        for at in range(start + nodes[start].size - 1, start - 1, -1):
            node = nodes[uint64(at)]
            first, second = stack[uint64(max(height - 1, 0))], stack[uint64(max(height - node.arity, 0))]
            leaf = np.float64(node.value).view(uint64) | uint64(node.column)
            operands = uint64(first) << uint64(32) | uint64(second) if node.arity else leaf
            slot = mix(uint64(node.code) << uint64(20), operands) & uint64(len(seen) - 1)
            found = int64(seen[slot])
            known = values[uint64(min(found, count))]
            out_of_reach = uint64(count - 1 - found) >= uint64(_REACH)
            if out_of_reach | (known.code != node.code) | (known.operands != operands):
                uniform = (
                    values[first].uniform & values[second].uniform if node.arity else node.code == CONSTANT
                )
                _write_value(values[uint64(count)], node.code, operands, uniform)
                seen[slot] = found = count
                count += 1
                n_cells += uniform
            height -= node.arity
            stack[uint64(height)] = found
            height += 1
        result = uint64(stack[0])
        if values[result].uniform:
            _write_value(values[count], _SPREAD, result << uint64(32) | result, 0)
            result = uint64(count)
            count += 1
        _write_value(values[count], OUTPUT, result << uint64(32) | result, 0)
        count += 1
    return count, n_cells


@inner_kernel
def _write_value(value: Any, code: int, operands: uint64, uniform: int) -> None:
    value.code, value.operands, value.uniform, value.place = code, operands, uniform, _UNPLACED


@inner_kernel
def _place_values(
    values: np.ndarray,
    count: int,
    steps: np.ndarray,
    free: np.ndarray,
    first_row: int,
    width: int,
    block: int,
) -> tuple[int, int]:
    """Write the steps from last to first: a row is taken at its last use, and freed where it is computed."""
    position, n_free, next_cell, next_row = count, 0, 0, first_row
    for index in range(count - 1, -1, -1):
        value = values[uint64(index)]
        if value.code == CONSTANT:
            continue
        position -= 1
        step = steps[uint64(position)]
        step.code, step.out = COPY if value.code == _SPREAD else value.code, value.place
        free[uint64(n_free)] = value.place
        n_free += value.place >= first_row
        if value.code == VARIABLE:
            step.code, step.a = LOAD, value.operands
            continue
        first, second = values[value.operands >> uint64(32)], values[value.operands & uint64(0xFFFFFFFF)]
        for operand in (first, second):
            if operand.place != _UNPLACED:
                continue
            if operand.uniform:
                operand.place, next_cell = next_cell, next_cell + width
            elif n_free:
                n_free -= 1
                operand.place = free[uint64(n_free)]
            else:
                operand.place, next_row = next_row, next_row + block
        step.a, step.b = first.place, second.place
    return position, next_row


@kernel
def _write_constants(values: np.ndarray, count: int, memory: np.ndarray) -> None:
    for value in values[:count]:
        if value.code == CONSTANT:
            cell = pointer(memory, value.place)
            copy_row(VECTOR_BYTES // memory.itemsize, cell, uint64(value.operands).view(np.float64))
