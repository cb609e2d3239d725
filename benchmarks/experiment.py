"""An experiment: methods x problems x seeds x noise levels, and the report on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import get_args

from benchmarks.methods import Method, select_method
from benchmarks.problems import Problem
from benchmarks.records import Record
from benchmarks.recovery import Rule
from benchmarks.reports import standard_report
from benchmarks.runs import Run
from benchmarks.suites import select_problems


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """`report` takes the records and a folder for its plots, and returns Markdown.

    The seeds are 0 to `seeds` - 1. `max_rows` caps the training rows. With `rule=None` nothing is judged.
    The methods named in `single_seed` run on seed 0 only.
    """

    description: str = ""
    methods: Sequence[str | Method]
    problems: Sequence[str | Problem]
    seeds: int = 1
    single_seed: Sequence[str] = ()
    noise: Sequence[float] = (0.0,)
    max_rows: int | None = None
    rule: Rule | None = "strict"
    report: Callable[[Sequence[Record], Path], str] = standard_report

    def __post_init__(self) -> None:
        if self.seeds < 1:
            raise ValueError(f"seeds must be at least 1, not {self.seeds}")
        if not all(level >= 0 for level in self.noise):
            raise ValueError(f"Noise levels must be 0 or more, not {list(self.noise)}")
        if self.max_rows is not None and self.max_rows < 1:
            raise ValueError(f"max_rows must be at least 1, not {self.max_rows}")
        if self.rule not in (*get_args(Rule), None):
            raise ValueError(f"The rule is None or one of {get_args(Rule)}, not {self.rule!r}")

    def runs(self) -> list[Run]:
        """Every run, seed by seed, so that an unfinished experiment is still balanced."""
        methods = [select_method(choice) for choice in self.methods]
        names = [method.name for method in methods]
        if len(set(names)) < len(names):
            raise ValueError(f"Each method needs a name of its own: {', '.join(names)}")
        grid = product(range(self.seeds), dict.fromkeys(self.noise), select_problems(self.problems), methods)
        return [
            Run(method, problem, seed, noise, self.max_rows, self.rule)
            for seed, noise, problem, method in grid
            if seed == 0 or method.name not in self.single_seed
        ]
