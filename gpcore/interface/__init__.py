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
from gpcore.interface.log_odds import LogOddsMixin
from gpcore.interface.parameters import SearchParameters
from gpcore.interface.plots import plot_front, plot_history, plot_predictions
from gpcore.interface.regressor import SymbolicRegressor
from gpcore.interface.saving import LoadedModel, load, save
from gpcore.interface.tree_plot import plot_tree
from gpcore.interface.typed_formula import FormulaRegressor
from gpcore.interface.validation import checked_classes, checked_inputs, checked_outputs, checked_targets
from gpcore.interface.version import __version__

__all__ = [
    "ByGroup",
    "ClassesMixin",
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
    "SymbolicRegressor",
    "__version__",
    "checked_classes",
    "checked_inputs",
    "checked_outputs",
    "checked_targets",
    "load",
    "plot_fit",
    "plot_front",
    "plot_history",
    "plot_predictions",
    "plot_tree",
    "save",
    "warn_of_gaps",
]
