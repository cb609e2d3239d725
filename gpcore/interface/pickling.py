"""Pickles that hold lambdas and local functions, which users pass as losses, callbacks and strategies."""

import io
import pickle
import warnings
from typing import Any

import cloudpickle

from gpcore.interface.version import __version__


class PicklesFunctions:
    """Stores its attributes with cloudpickle, whichever pickler is asked."""

    def __getstate__(self) -> dict[str, Any]:
        stream = io.BytesIO()
        _Pickler(stream, self).dump(vars(self))
        return {"version": __version__, "attributes": stream.getvalue()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] != __version__:
            warnings.warn(
                f"this model was pickled by gpcore {state['version']} and may not work in {__version__}: "
                "only the files of gpcore.save pass between versions",
                stacklevel=2,
            )
        vars(self).update(_Unpickler(io.BytesIO(state["attributes"]), self).load())


class _Pickler(cloudpickle.Pickler):
    """A callback may refer to the model that holds it, which must not be pickled inside itself."""

    def __init__(self, stream: io.BytesIO, owner: object) -> None:
        super().__init__(stream)
        self._owner = owner

    def persistent_id(self, value: object) -> str | None:
        return "owner" if value is self._owner else None


class _Unpickler(pickle.Unpickler):
    def __init__(self, stream: io.BytesIO, owner: object) -> None:
        super().__init__(stream)
        self._owner = owner

    def persistent_load(self, name: str) -> object:
        return self._owner
