"""Where a helper runs a call: in its own thread, in another process, or on a Dask cluster."""

import os
import pickle
import signal
import sys
import uuid
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import AbstractContextManager, suppress
from functools import lru_cache
from multiprocessing import parent_process
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor
from threadpoolctl import ThreadpoolController

from gpcore.runtime.pickles import pickled_without, unpickled_with

Call = Callable[[], Any]
_IDLE_SECONDS = 300  # after which a process ends, as joblib's do
_NOTHING = object()
_idle_pools: dict[tuple[int, int], ProcessPoolExecutor] = {}  # by this process's id and their size
_received: dict[str, Any] = {}  # in a helper's process: the shared object of the latest search


def on_one_core() -> AbstractContextManager[Any]:
    """Keep BLAS and OpenMP to one thread, so that their rounding is the same everywhere."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> ThreadpoolController:
    """Finding the libraries takes milliseconds, and only an import can add one."""
    return ThreadpoolController()


class ThisProcess:
    def run(self, call: Call) -> Any:
        with on_one_core():
            return call()

    def leave(self, abruptly: bool) -> None:
        pass


class Processes:
    """Local processes, which stay for the next search since each takes a second to start."""

    def __init__(self, count: int, shared: object) -> None:
        self._shared, self._token, self._payload = shared, uuid.uuid4().hex, _pickled(shared)
        self._key = os.getpid(), count
        self._pool = _working(_idle_pools.pop(self._key, None)) or ProcessPoolExecutor(
            count, timeout=_IDLE_SECONDS, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN)
        )

    def run(self, call: Call) -> Any:
        task = _pickled(call, without=self._shared)
        try:
            return self._pool.submit(_run_in_process, task, self._token, None).result()
        except _NotReceived:
            pass
        return self._pool.submit(_run_in_process, task, self._token, self._payload).result()

    def leave(self, abruptly: bool) -> None:
        # At its end a child of `multiprocessing` would wait for idle processes.
        if abruptly or parent_process() or _idle_pools.setdefault(self._key, self._pool) is not self._pool:
            self._pool.shutdown(kill_workers=True)


class Cluster:
    def __init__(self, client: Any, shared: object) -> None:
        self._client, self._shared = client, shared
        # Every worker keeps the payload, so that the copy can be made again if its holder dies.
        [self._payload] = client.scatter([_pickled(shared)], hash=False, broadcast=True)
        self._copy = client.submit(pickle.loads, self._payload, pure=False)

    def run(self, call: Call) -> Any:
        task = _pickled(call, without=self._shared)
        return self._client.submit(_run, task, self._copy, pure=False).result()

    def leave(self, abruptly: bool) -> None:
        self._client.cancel([self._copy])  # and so every call that is left


Place = ThisProcess | Processes | Cluster


def _working(pool: ProcessPoolExecutor | None) -> ProcessPoolExecutor | None:
    if pool is not None:
        with suppress(BrokenExecutor):
            pool.submit(int)
            return pool
    return None


def _pickled(value: Any, without: object = _NOTHING) -> bytes:
    try:
        return pickled_without(without, value)
    except (pickle.PicklingError, TypeError) as error:
        raise ValueError(
            f"this search cannot be sent to other processes ({error}): leave n_jobs out, or fit under "
            "joblib.parallel_config(backend='threading')"
        ) from error


class _NotReceived(Exception):
    """This process has yet to be sent the shared object."""


def _run_in_process(task: bytes, token: str, payload: bytes | None) -> Any:
    if token not in _received:
        if payload is None:
            raise _NotReceived
        _received.clear()
        _received[token] = pickle.loads(payload)
    return _run(task, _received[token])


def _run(task: bytes, shared: object) -> Any:
    return ThisProcess().run(unpickled_with(shared, task))
