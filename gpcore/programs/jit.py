"""How every kernel is compiled, and kept on disk between processes."""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import sys
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, event, serialize
from numba.extending import intrinsic

# Without Numba's runtime a kernel cannot allocate, and passes arrays with no reference counting.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_IMPORT = re.compile(r"^from ([\w.]+) import", re.MULTILINE)
_ROOT = Path(__file__).parents[2]
_PACKAGES = ("gpcore", "laser", "rgp")
_compiling = event.TimingListener()
event.register("numba:compiler_lock", _compiling)


def kernel(function: Callable[..., Any], cache: bool = True) -> Any:
    """Compile a function that Python calls. It releases the GIL, and cannot allocate arrays."""
    compiled = numba.njit(**_OPTIONS)(function)
    if cache and function.__module__.partition(".")[0] in _PACKAGES:  # users' code is never cached
        with contextlib.suppress(RuntimeError):  # no folder is writable
            compiled._cache = _KernelCache(function)
    return compiled


def inner_kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that only other kernels call. It is inlined into them."""
    return numba.njit(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)(function)


@intrinsic
def choose(typing_context: Any, condition: Any, yes: Any, no: Any) -> Any:
    """In a kernel: one integer or the other, with no branch for the processor to guess."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return numba.int64(numba.boolean, numba.int64, numba.int64), generate


def clock() -> float:
    """Return seconds that do not run while Numba compiles, so that a first fit searches as long as any."""
    return time.perf_counter() - (_compiling.duration if _compiling.done else 0.0)


class _KernelCache(caching.FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _KernelFiles(Path(self.cache_path), function)


class _KernelFiles:
    """One file for each compiled signature, named by all that its code depends on.

    Numba's own store misses edits to callees in other files, and processes race on its index.
    """

    def __init__(self, folder: Path, function: Callable[..., Any]) -> None:
        self.folder = folder
        self.module = function.__module__
        self.name = f"{self.module}.{function.__qualname__}"

    def load(self, key: tuple[Any, ...]) -> Any:
        try:
            return pickle.loads(self._path(key).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            _announce_compiling()
            return None

    def save(self, key: tuple[Any, ...], compiled: Any) -> None:
        draft = self.folder / f"{uuid.uuid4().hex}.tmp"
        with contextlib.suppress(OSError):  # a full disk only costs the next process some time
            draft.write_bytes(serialize.dumps(compiled))
            os.replace(draft, self._path(key))
            for path in self.folder.glob(f"{self.name}-*.kernel"):
                if _source_digest(self.module) not in path.name:
                    path.unlink()

    def _path(self, key: tuple[Any, ...]) -> Path:
        signature, processor = key[:2]
        build = (signature, processor, numba.__version__, numba.config.BOUNDSCHECK, sys.version)
        return self.folder / f"{self.name}-{_source_digest(self.module)}-{_digest(repr(build))}.kernel"


@functools.cache
def _announce_compiling() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("gpcore: compiling for this machine; later runs skip this step.", file=sys.stderr)


@functools.cache
def _source_digest(module: str) -> str:
    """Digest a module and every module of this project that it imports, at any remove."""
    modules = [module]
    for name in modules:
        imported = dict.fromkeys(_IMPORT.findall(_source(name)))
        modules += [m for m in imported if m.partition(".")[0] in _PACKAGES and m not in modules]
    return _digest("".join(map(_source, modules)))


@functools.cache
def _source(module: str) -> str:
    path = _ROOT.joinpath(*module.split("."))
    return (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_text("utf-8")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
