"""The state of a search on disk: a line of JSON that says which search it is, and then a pickle."""

import hashlib
import json
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from gpcore.interface.version import __version__
from gpcore.runtime.files import FilePath, write_atomically
from gpcore.runtime.jit import clock

_FORMAT = "gpcore-checkpoint"
_LONGEST_HEADER = 2**16


class Snapshot(NamedTuple):
    state: dict[str, Any]  # attributes of the estimator
    seconds: float  # that the search has taken, in all its processes
    limits: dict[str, Any]
    stop_reason: str | None  # if it has ended under those limits


class Checkpoint:
    """A file that belongs to one search, known by the fingerprints of its data and settings."""

    def __init__(self, path: FilePath, interval: float, fingerprints: Mapping[str, str]) -> None:
        self._path, self._interval, self._fingerprints = Path(path).absolute(), interval, dict(fingerprints)
        self._written = clock()
        if not (isinstance(interval, Real) and interval >= 0):
            raise ValueError(f"checkpoint_interval must be a number of seconds, not {interval!r}")

    @property
    def is_due(self) -> bool:
        return clock() - self._written >= self._interval

    def read(self) -> Snapshot | None:
        """Return where the search stood, or None if it has not begun."""
        if not self._path.exists():
            return None
        header, _, payload = self._path.read_bytes().partition(b"\n")
        if self._checked(header).get("sha256") != hashlib.sha256(payload).hexdigest():
            raise self._refusal("is damaged or cut short")
        return cloudpickle.loads(payload)

    def write(self, snapshot: Snapshot) -> None:
        payload = cloudpickle.dumps(snapshot)
        header = {
            "format": _FORMAT,
            "version": __version__,
            "fingerprints": self._fingerprints,
            "sha256": hashlib.sha256(payload).hexdigest(),
        }
        if self._path.exists():  # another search may have been given the same path
            with self._path.open("rb") as file:
                self._checked(file.readline(_LONGEST_HEADER))
        write_atomically(self._path, json.dumps(header).encode(), b"\n", payload)
        self._written = clock()

    def _checked(self, line: bytes) -> dict[str, Any]:
        """Return the header, if the file is this search's own."""
        try:
            header = json.loads(line[:_LONGEST_HEADER])
            kind, version, theirs = header["format"], header["version"], dict(header["fingerprints"])
        except (ValueError, TypeError, KeyError, RecursionError):
            kind = None
        if kind != _FORMAT:
            raise self._refusal("is not a gpcore checkpoint")
        if version != __version__:
            raise self._refusal(f"can be resumed only by gpcore {version}, and this is {__version__}")
        if changed := [name for name, ours in self._fingerprints.items() if theirs.get(name) != ours]:
            raise self._refusal(f"belongs to a search that differs in {', '.join(changed)}")
        return header

    def _refusal(self, cause: str) -> ValueError:
        return ValueError(f"{self._path} {cause}. It is left as it is: to start afresh, give another path")
