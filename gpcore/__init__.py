"""Find formulas in data."""

from gpcore.fitting.data import Data
from gpcore.fitting.front import Finisher, FrontEntry
from gpcore.fitting.jacobian import jacobian
from gpcore.fitting.objective import Objective, OutputObjective
from gpcore.fitting.regression import RegressionObjective
from gpcore.interface.estimator import SearchEstimator
from gpcore.interface.formula_model import FormulaMixin, warn_of_gaps
from gpcore.interface.history import History
from gpcore.interface.regressor import SymbolicRegressor
from gpcore.interface.validation import checked_inputs, checked_targets
from gpcore.programs.interpreter import evaluate
from gpcore.programs.jit import inner_kernel, kernel
from gpcore.programs.nodes import NODE, subtree
from gpcore.programs.operators import Operator
from gpcore.programs.parsing import parse
from gpcore.programs.population import Population
from gpcore.programs.program import Program
from gpcore.programs.rows import pointer, row_map, row_sums
from gpcore.programs.threads import Threads
from gpcore.search.archives import Elite, Front, HallOfFame
from gpcore.search.budget import Allowance, Budget, Work, clock
from gpcore.search.cache import LossCache
from gpcore.search.creation import RampedHalfAndHalf, SizeTargeted, WithGuesses
from gpcore.search.draws import random_below, random_state, random_uniform
from gpcore.search.evolution import evolve, resume
from gpcore.search.grammar import Grammar, Nesting, fits, require_integer, require_probability
from gpcore.search.run import Run, Strategy
from gpcore.search.seams import Initializer, Observer, Selection, Tuner, Variation
from gpcore.search.selection import EpsilonLexicase, Tournament
from gpcore.search.tuning import LevenbergMarquardt
from gpcore.search.variation import Mutations, TreeVariation, graft

__all__ = [
    "Allowance",
    "Budget",
    "Data",
    "Elite",
    "EpsilonLexicase",
    "Finisher",
    "FormulaMixin",
    "Front",
    "FrontEntry",
    "Grammar",
    "HallOfFame",
    "History",
    "Initializer",
    "LevenbergMarquardt",
    "LossCache",
    "Mutations",
    "NODE",
    "Nesting",
    "Objective",
    "Observer",
    "Operator",
    "OutputObjective",
    "Population",
    "Program",
    "RampedHalfAndHalf",
    "RegressionObjective",
    "Run",
    "SearchEstimator",
    "Selection",
    "SizeTargeted",
    "Strategy",
    "SymbolicRegressor",
    "Threads",
    "Tournament",
    "TreeVariation",
    "Tuner",
    "Variation",
    "WithGuesses",
    "Work",
    "checked_inputs",
    "checked_targets",
    "clock",
    "evaluate",
    "evolve",
    "fits",
    "graft",
    "inner_kernel",
    "jacobian",
    "kernel",
    "parse",
    "pointer",
    "random_below",
    "random_state",
    "random_uniform",
    "require_integer",
    "require_probability",
    "resume",
    "row_map",
    "row_sums",
    "subtree",
    "warn_of_gaps",
]
