"""Settings that are given for each column."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any


def by_column(what: str, given: Any, names: Sequence[str]) -> dict[int, Any]:
    """Return a dict that is keyed by columns' names or positions, as one by positions."""
    if not isinstance(given, Mapping):
        raise ValueError(f"{what} must be a dict with columns as its keys, not {given!r}")
    positions, found = {name: at for at, name in enumerate(names)}, dict[int, Any]()
    for key, value in given.items():
        is_position = isinstance(key, Integral) and not isinstance(key, bool) and key in range(len(names))
        if not is_position and key not in positions:
            raise ValueError(
                f"{what} has the unknown column {key!r}; the columns are {', '.join(names[:20])}"
            )
        if (column := int(key) if is_position else positions[key]) in found:
            raise ValueError(f"{what} gives the column {names[column]!r} twice")
        found[column] = value
    return found
