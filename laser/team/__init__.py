"""The population-level form: a team of programs that complement one another and feed one learner."""

from laser.team.complement import ComplementObjective
from laser.team.population import WHOLE_POPULATION, PopulationTeam
from laser.team.readout import MatrixLearner, linear_formula
from laser.team.rounds import ROUND_LENGTH, Team
from laser.team.tasks import Classification, Regression, Task

__all__ = [
    "ROUND_LENGTH",
    "WHOLE_POPULATION",
    "Classification",
    "ComplementObjective",
    "MatrixLearner",
    "PopulationTeam",
    "Regression",
    "Task",
    "Team",
    "linear_formula",
]
