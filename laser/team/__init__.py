"""The population-level form: a team of programs that complement one another and feed one learner."""

from laser.team.complement import ComplementObjective
from laser.team.readout import fit_readout, linear_formula
from laser.team.rounds import ROUND_LENGTH, Team
from laser.team.tasks import Classification, Regression, Task

__all__ = [
    "ROUND_LENGTH",
    "Classification",
    "ComplementObjective",
    "Regression",
    "Task",
    "Team",
    "fit_readout",
    "linear_formula",
]
