"""Readers of the files that the user supplies: CSV tables, and NIST's nonlinear regressions."""

import csv
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from benchmarks.known_laws import KnownLaw

_MISSING = {"", "NA"}


def read_csv(path: Path, columns: Sequence[str], where: Mapping[str, str]) -> np.ndarray:
    """These columns of the rows that match `where` and have all of them."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.DictReader(file, restval="")
        if absent := [name for name in [*columns, *where] if name not in (reader.fieldnames or ())]:
            raise ValueError(f"{path} has no column named {', '.join(absent)}")
        matching = (row for row in reader if where.items() <= row.items())
        rows = [[row[name] for name in columns] for row in matching]
    return _numbers([row for row in rows if not _MISSING & set(row)], len(columns), path)


def read_nist(path: Path) -> np.ndarray:
    """The columns x and y."""
    rows = _find(r"^Data:\s+y\s+x\s*$(.*)", path).strip().splitlines()
    return _numbers([row.split()[::-1] for row in rows], 2, path)


def read_certified_law(path: Path) -> KnownLaw:
    """A NIST file's model, with the certified values as its start."""
    model = _find(r"^\s+y\s+=(.*?)\+\s+e\s*$", path)
    form = " ".join(model.replace("[", "(").replace("]", ")").split())
    # Each line has two starting values, the certified value, and its standard deviation.
    names = sorted(set(re.findall(r"\bb\d+\b", form)))
    certified = {name: float(_find(rf"^\s+{name}\s+=\s+\S+\s+\S+\s+(\S+)", path)) for name in names}
    return KnownLaw(form, ["x"], certified)


def _find(pattern: str, path: Path) -> str:
    found = re.search(pattern, path.read_text(encoding="latin-1"), re.MULTILINE | re.DOTALL)
    if found is None:
        raise ValueError(f"{path} is not one of NIST's nonlinear regressions of y on one x")
    return found[1]


def _numbers(rows: list[list[str]], width: int, path: Path) -> np.ndarray:
    try:
        table = np.array(rows, dtype=float).reshape(len(rows), width)
    except ValueError as error:
        raise ValueError(f"{path} is not a table of numbers: {error}") from None
    if len(table) < 2 or not np.isfinite(table).all():
        raise ValueError(f"{path} needs at least two complete rows, and finite numbers only")
    return table
