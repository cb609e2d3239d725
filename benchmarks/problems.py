"""A regression problem, and the rows that a seed draws from it."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import numpy as np

from benchmarks import pmlb
from benchmarks.formulas import Formula

Sampling = Literal["uniform", "decades", "even", "pmlb"]

PMLB_TRAIN_SHARE = 0.75
LOG_UNIFORM_SPAN = 100


class Split(NamedTuple):
    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


@dataclass(frozen=True)
class Problem:
    """A known formula on a box of inputs, or a black-box data set, which has no formula.

    Training rows are `uniform` in the box, `even`ly spaced along its diagonal, or 75% of the `pmlb`
    set of this name, up to `train_rows`. Test rows are uniform, or the other 25% of the set.
    `decades` is `uniform`, except that an input that spans a factor of 100 or more is log-uniform.
    """

    name: str
    formula: str | None = None
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    sampling: Sampling = "uniform"
    train_rows: int = 10_000
    test_rows: int = 1_000
    suite: str = "custom"

    def __post_init__(self) -> None:
        if self.sampling not in get_args(Sampling):
            raise ValueError(f"{self.name}: sampling is one of {get_args(Sampling)}, not {self.sampling!r}")
        if self.sampling != "pmlb" and not (self.formula and self.ranges):
            raise ValueError(f"{self.name}: {self.sampling} sampling needs a formula and ranges")
        for variable, (low, high) in self.ranges.items():
            if not low < high:
                raise ValueError(f"{self.name}: the range of {variable}, {low} to {high}, is empty")

    @property
    def truth(self) -> Formula:
        if self.formula is None:
            raise ValueError(f"{self.name} is a black-box problem: it has no true formula")
        return Formula(self.formula, list(self.ranges))

    def draw_inputs(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        """Random points in the box."""
        low, high = zip(*self.ranges.values(), strict=True)
        X = rng.uniform(low, high, (rows, len(self.ranges)))
        for column, (start, end) in enumerate(self.ranges.values()):
            if self.sampling == "decades" and 0 < LOG_UNIFORM_SPAN * start <= end:
                X[:, column] = np.exp(rng.uniform(np.log(start), np.log(end), rows))
        return X

    def split(
        self, seed: int, noise: float = 0.0, max_rows: int | None = None, data: Path | None = None
    ) -> Split:
        """The rows for one run. As in SRBench, training targets get Gaussian noise of sd `noise` x RMS(y)."""
        rng = np.random.default_rng([seed, zlib.crc32(self.name.encode())])
        X, y, X_test, y_test = self._read(rng, data) if self.sampling == "pmlb" else self._generate(rng)
        kept = rng.permutation(len(y))[: self.train_rows][:max_rows]
        X, y = X[kept], y[kept]
        if self.formula is None:
            X, X_test = _standardise(X, X_test)
            y, y_test = _standardise(y, y_test)
        return Split(X, y + rng.normal(0, noise * np.sqrt(np.mean(y**2)), len(y)), X_test, y_test)

    def _generate(self, rng: np.random.Generator) -> Split:
        if self.sampling == "even":
            X = np.column_stack([np.linspace(*ends, self.train_rows) for ends in self.ranges.values()])
        else:
            X = self.draw_inputs(self.train_rows, rng)
        X_test = self.draw_inputs(self.test_rows, rng)
        return Split(X, self.truth(X), X_test, self.truth(X_test))

    def _read(self, rng: np.random.Generator, data: Path | None) -> Split:
        X, y = pmlb.load(self.name, data)
        train, test = np.split(rng.permutation(len(y)), [int(PMLB_TRAIN_SHARE * len(y))])
        return Split(X[train], y[train], X[test], y[test])


def _standardise(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = train.mean(axis=0)
    spread = np.where(np.ptp(train, axis=0) > 0, train.std(axis=0), 1.0)
    return (train - mean) / spread, (test - mean) / spread
