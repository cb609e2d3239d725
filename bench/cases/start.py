"""The first fit in a new process."""

import json
import os
import pty
import select
import subprocess
import sys
from collections.abc import Iterator
from tempfile import TemporaryDirectory

from bench.comparison import Comparison, Figures
from bench.options import Options

_SCRIPT = """
import json
from time import perf_counter
from timeit import timeit

started = perf_counter()
import gpcore
imports = perf_counter() - started

import numpy as np
from numba.core import event

X, y = np.random.default_rng(0).random((200, 3)), np.random.default_rng(1).random(200)
fit = lambda: gpcore.SymbolicRegressor(generations=3, random_state=0).fit(X, y).predict(X)
with event.install_recorder("numba:compile") as recorder:
    first, second = timeit(fit, number=1), timeit(fit, number=1)
compiled = sum(happening.is_start for _, happening in recorder.buffer)
print(json.dumps({"seconds": first - second, "imports (s)": imports, "functions compiled": compiled}))
"""


def start(options: Options) -> Iterator[Comparison]:
    """What the first fit in a process takes beyond a second one."""
    with TemporaryDirectory() as folder:
        environment = options.pick({"NUMBA_CACHE_DIR": folder}, {})
        trials = {"gpcore": lambda seed: _first_fit(environment)}
        if not options.quick:
            yield Comparison("cold: nothing compiled yet", trials, repeats=1)
        yield Comparison("warm: a later process", trials, repeats=3)


def _first_fit(environment: dict[str, str]) -> Figures:
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as stderr:
        command = [sys.executable, "-c", _SCRIPT]
        done = subprocess.run(command, env=os.environ | environment, stdout=subprocess.PIPE, stderr=stderr)
        messages = shown.read(2**16).decode() if select.select([shown], [], [], 0)[0] else ""
    if done.returncode:
        raise RuntimeError(f"the fit failed:\n{messages}")
    figures = json.loads(done.stdout)
    return figures | ({"says so": "compiling" in messages} if figures["functions compiled"] else {})
