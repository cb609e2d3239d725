"""The suites, read from the tables in this folder. Each table names its sources."""

import csv
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from benchmarks.problems import Problem


def _parse_ranges(text: str) -> dict[str, tuple[float, float]]:
    """Read `x=-1:1 y=0:2`."""
    parts = (entry.replace("=", ":").split(":") for entry in text.split())
    return {variable: (float(low), float(high)) for variable, low, high in parts}


def _read_suites() -> dict[str, list[Problem]]:
    parsers: dict[str, Any] = {"ranges": _parse_ranges, "train_rows": int, "test_rows": int}
    suites: dict[str, list[Problem]] = {}
    for table in sorted(Path(__file__).parent.glob("*.csv")):
        lines = table.read_text(encoding="utf-8").splitlines()
        for row in csv.DictReader(line for line in lines if not line.startswith("#")):
            memberships = row.pop("suites").split()
            fields = {column: parsers.get(column, str)(text) for column, text in row.items()}
            for suite in memberships:
                suites.setdefault(suite, []).append(Problem(**fields, suite=suite))
    return suites


SUITES = _read_suites()


def select_problems(choices: Iterable[str | Problem]) -> list[Problem]:
    """Resolve names of suites, names of problems and `pmlb:NAME`. A problem chosen twice is kept once."""
    selected: dict[str, Problem] = {}
    for choice in choices:
        for problem in [choice] if isinstance(choice, Problem) else _look_up(choice):
            selected.setdefault(problem.name, problem)
    return list(selected.values())


def _look_up(name: str) -> list[Problem]:
    if name in SUITES:
        return SUITES[name]
    if name.startswith("pmlb:"):
        return [Problem(name.removeprefix("pmlb:"), sampling="pmlb", suite="pmlb")]
    problems = [problem for suite in SUITES.values() for problem in suite]
    for problem in problems:
        if problem.name == name:
            return [problem]
    similar = get_close_matches(name, {*SUITES, *(problem.name for problem in problems)})
    raise ValueError(f"Unknown suite or problem {name!r}; try {', '.join(similar or SUITES)}")
