"""The front of a LaSER model, and the choice of its program and learner from it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from gpcore import Program
from laser.learners import Line
from laser.objective import LearnerObjective
from laser.team import Task

_NATS_A_NODE = 1.5


class ProgramEntry(NamedTuple):
    """A program without its learner, and the learner's loss, which may be on held-out rows."""

    formula: Program
    size: int
    loss: float
    held_out: bool


def briefest(front: Sequence[ProgramEntry], objective: LearnerObjective) -> ProgramEntry:
    """Return the entry that takes the fewest nats to state with its errors; under another loss, the best."""
    if not objective.classifies and (objective.loss != "squared" or front[-1].loss <= objective.exact_loss):
        return front[-1]

    def nats(entry: ProgramEntry) -> float:
        a_row = entry.loss if objective.classifies else math.log(entry.loss) / 2
        return len(objective.data) * a_row + _NATS_A_NODE * entry.size

    return min(front, key=nats)


def team_front(members: Sequence[Program], task: Task) -> list[ProgramEntry]:
    """Return an entry for each member that lowers the loss, with the size and the loss of the team so far."""
    front: list[ProgramEntry] = []
    for count, member in enumerate(members, start=1):
        size, loss = sum(program.size for program in members[:count]), task.loss(members[:count])
        if not front or loss < front[-1].loss:
            front.append(ProgramEntry(member, size, loss, task.loss_is_held_out))
    return front


def split_line(formula: Program) -> tuple[Program, Line]:
    """Take a simplified formula apart into g and the line of slope*g + intercept."""
    if formula.value is not None:
        return formula, Line(0.0, formula.value)
    program, intercept, signs = formula, 0.0, {"add": 1, "sub": -1}
    if _root(formula) in signs and (last := formula.children[1].value) is not None:
        program, intercept = formula.children[0], signs[_root(formula)] * last
    first = 0
    while _root(program.subtree(first)) in ("mul", "div"):
        first += 1
    if not (slope := program.subtree(first).value):
        return program, Line(1.0, intercept)
    return program.replace(first, Program.constant(1)).simplify(), Line(slope, intercept)


def _root(program: Program) -> str:
    return program.operator.name if program.operator else ""
