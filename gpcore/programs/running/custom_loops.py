"""Row loops for users' operators, by the fastest route that each function allows."""

import ctypes
import functools
import threading
import types as python_types
import uuid
import weakref
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.core.registry import cpu_target

from gpcore.programs.nodes import CODES, FIRST_CUSTOM, VARIABLE, Custom
from gpcore.programs.operators import Operator
from gpcore.programs.running.row_loops import RowFunction, builtin_loops, define_loop, part_of
from gpcore.programs.samples import agrees, sampled
from gpcore.programs.simd.rows import VECTOR_BYTES
from gpcore.programs.tracing import catches_errors, trace
from gpcore.runtime.jit import inner_kernel

_CALLBACK = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3, *[ctypes.c_ssize_t] * 3)
_compiled: weakref.WeakKeyDictionary[Operator, dict[Any, tuple[int, Any]]] = weakref.WeakKeyDictionary()
_compiling = threading.Lock()
_failure = threading.local()


@functools.lru_cache(maxsize=64)
def loop_table(custom: Custom, dtype: np.dtype, parts: int = 1) -> np.ndarray:
    """Return the addresses of the loops as `table[part, code]`. The code of a variable copies."""
    table = np.zeros((parts, CODES), np.intp)
    for part in range(parts):
        table[part, VARIABLE:FIRST_CUSTOM] = builtin_loops(part, dtype)
        for code, operator in enumerate(custom, FIRST_CUSTOM):
            if part <= operator.arity:
                table[part, code] = custom_loop(operator, part, dtype)
    return table


def custom_loop(operator: Operator, part: int, dtype: np.dtype) -> int:
    """Return the address of a loop, which lives as long as the operator."""
    with _compiling:
        loops = _compiled.setdefault(operator, {})
        if (part, dtype) not in loops:
            loops[part, dtype] = (
                _vector_loop(operator, part, dtype)
                or _numba_loop(operator, part, dtype)
                or _python_loop(operator, part, dtype)
            )
        return loops[part, dtype][0]


def raise_failure() -> None:
    """Raise what a user's Python function raised under the last kernel, which could not pass it on."""
    if (error := vars(_failure).pop("error", None)) is not None:
        raise error


def _vector_loop(operator: Operator, part: int, dtype: np.dtype) -> tuple[int, Any] | None:
    def traced(function: Any) -> Any:
        is_users = function is operator.function or function is operator.derivative
        return (lambda *lanes: trace(function, lanes)) if is_users else function

    bits, context, name = 8 * dtype.itemsize, cpu_target.target_context, f"loop_{uuid.uuid4().hex}"
    with global_compiler_lock:
        module, library = context.create_module(name), context.codegen().create_library(name)
        try:
            define_loop(module, part_of(operator, part, bits, traced), bits, name)
            library.add_ir_module(module)
        except Exception:  # it loops, or calls something that has no vector form
            return None
        return library.get_pointer_to_function(name), library


def _numba_loop(operator: Operator, part: int, dtype: np.dtype) -> tuple[int, Any] | None:
    def jitted(function: Any) -> Any:
        return inner_kernel(function) if isinstance(function, python_types.FunctionType) else function

    if catches_errors(operator.function):  # compiled code would not raise them
        return None
    function = jitted(part_of(operator, part, 8 * dtype.itemsize, jitted))
    width, row = VECTOR_BYTES // dtype.itemsize, types.CPointer(numba.from_dtype(dtype))

    def loop(out: Any, a: Any, b: Any, count: int, a_mask: int, b_mask: int) -> None:
        for start in range(0, count, width):
            for lane in range(width):
                out[start + lane] = function(a[(start & a_mask) + lane], b[(start & b_mask) + lane])

    try:
        compiled = numba.cfunc(types.none(row, row, row, *[types.intp] * 3), error_model="numpy")(loop)
    except (NumbaError, UnsupportedBytecodeError):
        return None
    return compiled.address, compiled


def _python_loop(operator: Operator, part: int, dtype: np.dtype) -> tuple[int, Any]:
    function = part_of(operator, part, 8 * dtype.itemsize)
    if catches_errors(operator.function) or not _takes_arrays(function):
        function = _number_by_number(function)

    def view(address: int, count: int) -> np.ndarray:
        return np.ctypeslib.as_array((np.ctypeslib.as_ctypes_type(dtype) * count).from_address(address))

    def loop(out: int, a: int, b: int, count: int, a_mask: int, b_mask: int) -> None:
        if "error" in vars(_failure):
            return
        try:
            with np.errstate(all="ignore"):
                rows = [
                    np.resize(view(row, count if mask else 1), count)
                    for row, mask in ((a, a_mask), (b, b_mask))
                ]
                view(out, count)[:] = function(*rows)
        except BaseException as error:  # Ctrl-C too
            _failure.error = error

    callback = _CALLBACK(loop)
    return ctypes.cast(callback, ctypes.c_void_p).value or 0, callback


def _takes_arrays(function: RowFunction) -> bool:
    try:
        with np.errstate(all="ignore"):
            function(np.array([0.75, 0.25]), np.array([0.5, 1.5]))
        return agrees(function, sampled(function, 2))
    except (TypeError, ValueError):
        return False


def _number_by_number(function: RowFunction) -> RowFunction:
    def guarded(a: float, b: float) -> float:
        try:
            return function(a, b)
        except (ValueError, ArithmeticError):  # how the math module reports a point outside the domain
            return np.nan

    return np.vectorize(guarded, otypes=[float])
