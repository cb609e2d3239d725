"""`monotonic`, `output_range` and `domain`, read into constraints."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from gpcore.fitting import Constraints
from rgp.knowledge.columns import by_column

_LISTED_COLUMNS = 6


def read_constraints(
    monotonic: Any, output_range: Any, domain: Any, X: np.ndarray, names: Sequence[str]
) -> Constraints:
    """A column with no `domain` has the range of its rows."""
    trends = by_column("monotonic", {} if monotonic is None else monotonic, names)
    for column, trend in trends.items():
        if isinstance(trend, bool) or not isinstance(trend, Real) or trend not in (1, -1, 0):
            raise ValueError(
                f"monotonic takes 1 for rising or -1 for falling, but {names[column]!r} has {trend!r}"
            )
    box = np.array([X.min(axis=0), X.max(axis=0)])
    for column, given in by_column("domain", {} if domain is None else domain, names).items():
        what, (least, greatest) = f"the domain of {names[column]!r}", box[:, column]
        low, high = box[:, column] = _ends(what, given)
        if not math.isfinite(high - low):
            raise ValueError(f"{what} needs two finite ends, such as (0, 90), not {given!r}")
        if least < low or greatest > high:
            raise ValueError(
                f"{what}, {given!r}, must hold its rows, which go from {least:g} to {greatest:g}"
            )
    ends = _ends("output_range", (None, None) if output_range is None else output_range)
    return Constraints(box, {column: int(trend) for column, trend in trends.items() if trend}, ends)


def _ends(what: str, given: Any) -> tuple[float, float]:
    is_pair = isinstance(given, list | tuple | np.ndarray) and len(given) == 2
    if not is_pair or not all(isinstance(end, Real | None) for end in given):
        raise ValueError(f"{what} must be a pair of numbers (low, high), not {given!r}")
    low, high = -math.inf if given[0] is None else given[0], math.inf if given[1] is None else given[1]
    if not low < high:
        raise ValueError(f"{what} must have its lower end first, not {given!r}")
    return float(low), float(high)


def described(constraints: Constraints, names: Sequence[str]) -> str:
    """Return what is proved, as `summary()` says it."""
    low, high = constraints.output_range
    claims = [
        "finite",
        *[f"at least {low:g}"] * (low > -math.inf),
        *[f"at most {high:g}"] * (high < math.inf),
    ]
    claims += [
        f"never {'falling' if trend > 0 else 'rising'} with {names[column]}"
        for column, trend in constraints.trends.items()
    ]
    ranges = [f"{name} from {a:g} to {b:g}" for name, a, b in zip(names, *constraints.domain, strict=True)]
    more = ", ..." * (len(ranges) > _LISTED_COLUMNS)
    return f"{', '.join(claims)}; for {', '.join(ranges[:_LISTED_COLUMNS])}{more}"
