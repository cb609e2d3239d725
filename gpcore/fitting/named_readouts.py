"""The closed-form readouts by name, each as an objective on one program g."""

from collections.abc import Callable
from functools import partial

import numpy as np

from gpcore.fitting.atoms import Atoms
from gpcore.fitting.data import Data
from gpcore.fitting.objective import Objective, OutputObjective
from gpcore.fitting.readouts import Readout, ReadoutObjective
from gpcore.fitting.scales import Scale
from gpcore.fitting.sparse import SparseSearch
from gpcore.programs.population import Population
from gpcore.programs.program import Program
from gpcore.programs.running.evaluation import evaluate

_SPARSE_ROWS, _SPARSE_TERMS, _SPARSE_STEPS = 256, 6, 8


class SparseObjective(OutputObjective):
    """y as a sparse sum of products of g and the columns, or as a ratio of two, on a sample of the rows."""

    def __init__(self, data: Data, ratio: bool = False) -> None:
        super().__init__(data.sample(_SPARSE_ROWS))
        self.ratio = ratio
        self.exact_loss = 1e-29 * float(np.square(self.data.y) @ self.data.shares)

    def output_losses(self, outputs: np.ndarray) -> np.ndarray:
        return np.array([self._fit(output)[0] for output in outputs])

    def row_errors(self, population: Population, rows: np.ndarray) -> np.ndarray:
        errors, X, y = np.full((len(population), len(rows)), np.inf), self.data.X[rows], self.data.y[rows]
        for index, program in enumerate(population):
            if np.isfinite(program(self.data.X)).all():
                errors[index] = abs(self.model(program)(X) - y)
        return errors

    def model(self, program: Program) -> Program:
        return self._fit(program(self.data.X))[1].substitute({self.data.X.shape[1]: program})

    def _fit(self, output: np.ndarray) -> tuple[float, Program]:
        """Return the loss and the formula, in which g is one more column."""
        data, X = self.data, np.column_stack([self.data.X, output])
        search = SparseSearch(Atoms(X, []), data.y, data.shares, self.ratio)
        formulas = search.formulas([], _SPARSE_TERMS, _SPARSE_STEPS, np.random.default_rng(0))
        formulas.append(Program.constant(data.y @ data.shares))
        with np.errstate(all="ignore"):
            losses = np.fmin(np.square(evaluate(formulas, X) - data.y) @ data.shares, np.inf)
        best = int(np.argmin(np.maximum(losses, self.exact_loss)))
        return float(losses[best]), formulas[best]


def _projected(scale: Scale, data: Data, as_factor: bool = False) -> Objective:
    columns = [Program.variable(column) for column in range(data.X.shape[1])] if scale == "log" else []
    return ReadoutObjective(data, Readout(scale, columns, as_factor))


READOUTS: dict[str, Callable[[Data], Objective]] = {
    "affine": partial(_projected, "linear"),  # a*g + b
    "power": partial(_projected, "log", as_factor=True),  # c * x0**p0 * x1**p1 * ... * g**p
    "exponential": partial(_projected, "log"),  # c * x0**p0 * x1**p1 * ... * exp(a*g)
    "reciprocal": partial(_projected, "reciprocal"),  # 1/(a*g + b)
    "square": partial(_projected, "square"),  # sqrt(a*g + b)
    "sparse": SparseObjective,
    "ratio": partial(SparseObjective, ratio=True),
}
