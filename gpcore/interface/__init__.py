"""Interface: scikit-learn estimators and what they show."""

from gpcore.interface.by_group import ByGroup
from gpcore.interface.classes import ClassesMixin
from gpcore.interface.estimator import SearchEstimator
from gpcore.interface.fit_plot import plot_fit
from gpcore.interface.formula_model import FormulaMixin, FormulaModel
from gpcore.interface.front_table import FrontMixin, FrontTable
from gpcore.interface.gaps import warn_of_gaps
from gpcore.interface.genealogy import Genealogy
from gpcore.interface.history import History
from gpcore.interface.json_fields import field, formulas_of, list_of, noise_of, number, numbers_of
from gpcore.interface.log_odds import LogOddsMixin
from gpcore.interface.parameters import SearchParameters
from gpcore.interface.plots import (
    MANY_POINTS,
    new_figure,
    plot_front,
    plot_history,
    plot_predictions,
    wrapped,
)
from gpcore.interface.regressor import SymbolicRegressor
from gpcore.interface.saving import LoadedModel, load, read_document, save
from gpcore.interface.summary import Summary, Table, parameter_table
from gpcore.interface.tree_plot import plot_tree
from gpcore.interface.typed_formula import FormulaRegressor
from gpcore.interface.validation import checked_classes, checked_inputs, checked_outputs, checked_targets
from gpcore.interface.version import __version__
from gpcore.programs.text.printing import to_display
from gpcore.runtime.files import FilePath, write_atomically

__all__ = [
    "MANY_POINTS",
    "ByGroup",
    "ClassesMixin",
    "FilePath",
    "FormulaMixin",
    "FormulaModel",
    "FormulaRegressor",
    "FrontMixin",
    "FrontTable",
    "Genealogy",
    "History",
    "LoadedModel",
    "LogOddsMixin",
    "SearchEstimator",
    "SearchParameters",
    "Summary",
    "SymbolicRegressor",
    "Table",
    "__version__",
    "checked_classes",
    "checked_inputs",
    "checked_outputs",
    "checked_targets",
    "field",
    "formulas_of",
    "list_of",
    "load",
    "new_figure",
    "noise_of",
    "number",
    "numbers_of",
    "parameter_table",
    "plot_fit",
    "plot_front",
    "plot_history",
    "plot_predictions",
    "plot_tree",
    "read_document",
    "save",
    "to_display",
    "warn_of_gaps",
    "wrapped",
    "write_atomically",
]
