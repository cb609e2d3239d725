"""Operon, through pyoperon."""

from pyoperon.sklearn import SymbolicRegressor

from benchmarks.formulas import Formula, column_names

# Operon prints a fixed number of decimals, so small constants need many.
DECIMALS = 30


class Operon(SymbolicRegressor):
    @property
    def formula_(self) -> Formula:
        variables = column_names(self.n_features_in_)
        text = self.get_model_string(self.model_, DECIMALS, variables)
        return Formula(text.replace("^", "**"), variables)

    @property
    def n_evaluations_(self) -> int:
        return self.stats_["residual_evaluations"]  # its evaluation_count stays 0 with two objectives
