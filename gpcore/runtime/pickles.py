"""Pickles that hold lambdas and local functions, and leave out one object that the reader has already."""

import io
import pickle
from typing import Any

import cloudpickle


def pickled_without(known: object, value: Any) -> bytes:
    stream = io.BytesIO()
    pickler = _Pickler(stream)
    pickler.known = known
    pickler.dump(value)
    return stream.getvalue()


def unpickled_with(known: object, data: bytes) -> Any:
    unpickler = _Unpickler(io.BytesIO(data))
    unpickler.known = known
    return unpickler.load()


class _Pickler(cloudpickle.Pickler):
    known: object

    def persistent_id(self, value: object) -> str | None:
        return "known" if value is self.known else None


class _Unpickler(pickle.Unpickler):
    known: object

    def persistent_load(self, name: str) -> object:
        return self.known
