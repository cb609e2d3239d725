"""The default amount of work: the slower the learner, the less of it."""

from typing import Any, NamedTuple

from laser.choice import is_choice, learners_in
from laser.learners import LINES
from laser.team import ROUND_LENGTH, WHOLE_POPULATION

PROJECTIONS = ("affine", "power", "exponential", "reciprocal", "square")  # readouts that can fit constants


class Effort(NamedTuple):
    population_size: int
    generations: int


_EFFORTS: dict[str | None, Effort] = {
    None: Effort(1000, 100),
    "linear": Effort(1000, 100),
    "ridge": Effort(1000, 200),
    "auto": Effort(500, 100),
    "tree": Effort(1000, 100),
    "logistic": Effort(500, 100),
    "forest": Effort(300, 50),
    "boosting": Effort(400, 60),
    "mlp": Effort(150, 25),
    **dict.fromkeys(PROJECTIONS, Effort(1000, 50)),
}
_SLOW_EFFORT = Effort(60, 15)  # for a scikit-learn estimator or a sparse readout
_TEAM_POPULATION, _ROUNDS_A_PLACE = 600, 4
# Over the whole population a learner is scikit-learn's, and a generation takes 0.05 s or up to 1 s.
_MATRIX_EFFORT, _SLOW_MATRIX_EFFORT = Effort(60, 100), Effort(40, 15)


def default_effort(learner: Any, n_programs: int | str) -> Effort:
    if n_programs == WHOLE_POPULATION:
        is_quick = all(each in (*LINES, "logistic", "auto") for each in learners_in(learner))
        return _MATRIX_EFFORT if is_quick else _SLOW_MATRIX_EFFORT
    if n_programs != 1:
        return Effort(_TEAM_POPULATION, int(n_programs) * _ROUNDS_A_PLACE * ROUND_LENGTH)
    if is_choice(learner):
        efforts = (default_effort(each, 1) for each in learners_in(learner))
        return min(efforts, key=lambda effort: effort.population_size * effort.generations)
    return _EFFORTS.get(learner, _SLOW_EFFORT) if isinstance(learner, str | None) else _SLOW_EFFORT
