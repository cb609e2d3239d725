"""Pickles that hold lambdas and local functions, which users pass as losses, callbacks and strategies."""

import warnings
from typing import Any

from gpcore.interface.version import __version__
from gpcore.runtime.pickles import pickled_without, unpickled_with


class PicklesFunctions:
    """Stores its attributes with cloudpickle, whichever pickler is asked."""

    def __getstate__(self) -> dict[str, Any]:
        # A callback may refer to the model that holds it, which must not be pickled inside itself.
        return {"version": __version__, "attributes": pickled_without(self, vars(self))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] != __version__:
            warnings.warn(
                f"this model was pickled by gpcore {state['version']} and may not work in {__version__}: "
                "only the files of gpcore.save pass between versions",
                stacklevel=2,
            )
        vars(self).update(unpickled_with(self, state["attributes"]))
