"""gplearn."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

from gplearn.genetic import SymbolicRegressor

from benchmarks.formulas import Formula, column_names

_TEMPLATES = {
    "add": "({} + {})",
    "sub": "({} - {})",
    "mul": "({}*{})",
    "div": "pdiv({}, {})",
    "inv": "pdiv(1, {})",
    "neg": "(-{})",
    "log": "plog({})",
    "sqrt": "sqrt(abs({}))",
    "min": "minimum({}, {})",
    "max": "maximum({}, {})",
}


class Gplearn(SymbolicRegressor):
    @property
    def formula_(self) -> Formula:
        # gplearn's own text rounds constants to three decimals.
        variables = column_names(self.n_features_in_)
        return Formula(_write(iter(self._program.program), variables), variables)

    @property
    def n_evaluations_(self) -> int:
        return self.population_size * len(self.run_details_["generation"])


def _write(prefix_nodes: Iterator[Any], variables: list[str]) -> str:
    node = next(prefix_nodes)
    if isinstance(node, Integral):
        return variables[node]
    if isinstance(node, Real):
        return str(node)
    arguments = [_write(prefix_nodes, variables) for _ in range(node.arity)]
    return _TEMPLATES.get(node.name, node.name + "({})").format(*arguments)
