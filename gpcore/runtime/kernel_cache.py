"""Compiled kernels, kept on disk between processes."""

import contextlib
import functools
import hashlib
import pickle
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize

from gpcore.runtime.files import write_atomically

_IMPORT = re.compile(r"^from ([\w.]+) import", re.MULTILINE)
_ROOT = Path(__file__).parents[2]
PACKAGES = ("gpcore", "laser", "rgp")


class KernelCache(caching.FunctionCache):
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
        with contextlib.suppress(OSError):  # a full disk only costs the next process some time
            write_atomically(self._path(key), serialize.dumps(compiled))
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
        modules += [m for m in imported if m.partition(".")[0] in PACKAGES and m not in modules]
    return _digest("".join(map(_source, modules)))


@functools.cache
def _source(module: str) -> str:
    path = _ROOT.joinpath(*module.split("."))
    return (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_text("utf-8")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
