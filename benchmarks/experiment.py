"""An experiment: methods x problems x seeds x noise levels or conditions, and the report on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product
from pathlib import Path
from typing import get_args

from benchmarks.conditions import Condition, select_condition
from benchmarks.methods import Method, select_method
from benchmarks.problems import Problem
from benchmarks.records import Record
from benchmarks.recovery import Rule
from benchmarks.reports import standard_report
from benchmarks.runs import Assessment, Run
from benchmarks.suites import select_problems


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """`report` takes the records and a folder for its plots, and returns Markdown.

    The seeds are 0 to `seeds` - 1. `max_rows` caps the training rows. With `rule=None` nothing is judged.
    The methods named in `single_seed` run on seed 0 only. `max_runs` keeps each method's first runs.
    `assess` maps each fit to further fields of its record. `raw` leaves black-box sets in their own units.
    """

    description: str = ""
    methods: Sequence[str | Method]
    problems: Sequence[str | Problem]
    seeds: int = 1
    single_seed: Sequence[str] = ()
    noise: Sequence[float] = (0.0,)
    conditions: Sequence[str | Condition] = ()
    max_rows: int | None = None
    max_runs: int | None = None
    raw: bool = False
    rule: Rule | None = "strict"
    assess: Assessment | None = None
    report: Callable[[Sequence[Record], Path], str] = standard_report

    def __post_init__(self) -> None:
        if self.seeds < 1:
            raise ValueError(f"seeds must be at least 1, not {self.seeds}")
        if not all(level >= 0 for level in self.noise):
            raise ValueError(f"Noise levels must be 0 or more, not {list(self.noise)}")
        for name, cap in {"max_rows": self.max_rows, "max_runs": self.max_runs}.items():
            if cap is not None and cap < 1:
                raise ValueError(f"{name} must be at least 1, not {cap}")
        if self.rule not in (*get_args(Rule), None):
            raise ValueError(f"The rule is None or one of {get_args(Rule)}, not {self.rule!r}")

    def runs(self) -> list[Run]:
        """Every run, seed by seed, so that an unfinished experiment is still balanced."""
        methods = [select_method(choice) for choice in self.methods]
        names = [method.name for method in methods]
        if len(set(names)) < len(names):
            raise ValueError(f"Each method needs a name of its own: {', '.join(names)}")
        conditions: list[Condition | None] = [*dict.fromkeys(map(select_condition, self.conditions))]
        levels, problems = dict.fromkeys(self.noise), select_problems(self.problems)
        if self.raw:
            problems = [replace(problem, raw=True) for problem in problems]
        samples = islice(product(range(self.seeds), levels, conditions or [None], problems), self.max_runs)
        return [
            Run(method, problem, seed, noise, self.max_rows, self.rule, condition, self.assess)
            for (seed, noise, condition, problem), method in product(samples, methods)
            if seed == 0 or method.name not in self.single_seed
        ]
