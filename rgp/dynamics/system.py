"""A system of equations, and its parameters."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpcore import Program
from gpcore.fitting import Parameters


@dataclass(frozen=True)
class System:
    """A rate for each state, in the states and then the drives, which make `n_columns`.

    Simple numbers are part of the form. Other constants are parameters, and those of equal size are one.
    """

    rates: tuple[Program, ...]
    n_columns: int

    @cached_property
    def values(self) -> np.ndarray:
        """Each parameter as it first appears."""
        first: dict[float, float] = {}
        for rate in self.rates:
            for value in Parameters.unless_simple(rate).values(rate).tolist():
                first.setdefault(abs(value), value)
        return np.array([*first.values()])

    @cached_property
    def form(self) -> tuple[Program, ...]:
        """The rates with the parameters as further columns. Systems that differ only in values share it."""
        columns = {
            value: Program.variable(at) for at, value in enumerate(self.values.tolist(), self.n_columns)
        }
        columns |= {-value: -column for value, column in columns.items()}

        def leaf(value: float) -> Program:
            return columns.get(value) or Program.constant(value)

        return tuple(rate.fold(leaf, Program.variable, Program.apply) for rate in self.rates)

    def at(self, values: np.ndarray) -> System:
        new = dict(zip(self.values.tolist(), values.tolist(), strict=True))
        new |= {-old: -value for old, value in new.items()}
        rates = (
            rate.with_constants(new.get(old, old) for old in rate.constants.tolist()) for rate in self.rates
        )
        return System(tuple(rates), self.n_columns)

    def with_rate(self, state: int, rate: Program) -> System:
        return System((*self.rates[:state], rate, *self.rates[state + 1 :]), self.n_columns)
