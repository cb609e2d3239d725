"""The check on nodes that come from outside, since no kernel checks an index."""

from functools import lru_cache

import numpy as np

from gpcore.programs.nodes import CONSTANT, FIRST_CUSTOM, MAX_SIZE, NODE, VARIABLE, Custom, custom_among
from gpcore.programs.operators import OPERATORS, Operator
from gpcore.runtime.jit import inner_kernel, kernel

_SOUND, _CUT_SHORT, _TOO_LARGE, _UNKNOWN, _MISSHAPEN, _NO_COLUMN = range(6)
_FAULTS = {
    _CUT_SHORT: "its nodes are cut short",
    _TOO_LARGE: f"it is too large: the limit is {MAX_SIZE:,} nodes",
    _UNKNOWN: "a node has the code of no operator",
    _MISSHAPEN: "its nodes are no tree",
    _NO_COLUMN: "it reads column {column}, which is out of range: there are {n_columns:,}",
}


def require_trees(nodes: np.ndarray, starts: np.ndarray, n_columns: int, custom: Custom) -> None:
    """Raise a ValueError unless a whole tree in these columns lies at each start."""
    for array, dtype in (nodes, NODE), (starts, np.int64):
        if not (isinstance(array, np.ndarray) and array.dtype == dtype and array.ndim == 1):
            raise ValueError("a population's nodes or starts were replaced by something else")
        if not array.flags.carray:
            raise ValueError("a population's nodes and starts must be contiguous and writable")
    if not all(isinstance(each, Operator) for each in custom) or custom_among(custom) != tuple(custom):
        raise ValueError(f"custom must be distinct operators of the user's own, not {custom!r}")
    fault, at = _first_fault(nodes, starts, arities_of(custom), n_columns)
    if fault:
        column = nodes["column"][at] if fault == _NO_COLUMN else None
        raise ValueError(
            "a program is not valid: " + _FAULTS[fault].format(column=column, n_columns=n_columns)
        )


def arities_of(custom: Custom) -> np.ndarray:
    """Return the arity of each of the 256 codes, or -1."""
    return _arities(tuple(each.arity for each in custom))


@lru_cache(maxsize=64)
def _arities(of_custom: tuple[int, ...]) -> np.ndarray:
    known = [0, 0, *(operator.arity for operator in OPERATORS), *of_custom]
    return np.array(known + [-1] * (256 - FIRST_CUSTOM - len(of_custom)))


@kernel
def _first_fault(
    nodes: np.ndarray, starts: np.ndarray, arities: np.ndarray, n_columns: int
) -> tuple[int, int]:
    for start in starts:
        if not 0 <= start < len(nodes) or start + nodes[start].size > len(nodes):
            return _CUT_SHORT, 0
        if nodes[start].size > MAX_SIZE:
            return _TOO_LARGE, 0
        stop = start + max(np.int64(nodes[start].size), 1)
        for at in range(start, stop):
            fault = _fault_at(nodes, at, stop, arities, n_columns)
            if fault:
                return fault, at
    return _SOUND, 0


@inner_kernel
def _fault_at(nodes: np.ndarray, at: int, stop: int, arities: np.ndarray, n_columns: int) -> int:
    node, end = nodes[at], at + 1
    if arities[node.code] < 0:
        return _UNKNOWN
    if node.code == VARIABLE and node.column >= n_columns:
        return _NO_COLUMN
    for _ in range(arities[node.code]):
        if end >= stop:
            return _MISSHAPEN
        end += nodes[end].size
    # Equal trees must have equal bytes, and kernels take the greatest column of any node.
    is_tidy = (node.code == VARIABLE or node.column == 0) and (node.code == CONSTANT or node.value == 0)
    return _SOUND if node.arity == arities[node.code] and end == at + node.size and is_tidy else _MISSHAPEN
