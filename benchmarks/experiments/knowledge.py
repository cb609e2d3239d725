"""The default search with what a scientist knows, beside the same runs without."""

from dataclasses import replace
from pathlib import Path

from benchmarks import knowledge
from benchmarks.experiment import Experiment
from benchmarks.experiments.discovery import SECONDS
from benchmarks.knowledge.shapes import HalfSeen, check_shape, shape_of
from benchmarks.knowledge.templates import loose_template_of, template_of
from benchmarks.knowledge.units import UNITS, check_dimensions, units_of
from benchmarks.methods import METHODS
from benchmarks.reports.discovery import recovery_report
from benchmarks.reports.knowledge import shape_report, units_known_report
from benchmarks.suites import SUITES, read_table

_FREE = METHODS["rgp"].variant("free")
_TIMED = _FREE.variant("free", max_time=SECONDS)
_HARD = [row["problem"] for row in read_table(Path(knowledge.__file__).with_name("hard_problems.csv"))]

_UNITS = Experiment(
    description="The default RGP on Feynman with units, on 10,000 clean rows",
    methods=[replace(_TIMED, name="units", knows=units_of, requires="pint")],
    problems=[*UNITS],
    assess=check_dimensions,
    report=units_known_report,
)


def _shapes(half: str) -> Experiment:
    laws = [law for law in SUITES[f"laws-{half}"] if not law.name.startswith("random-")]
    return Experiment(
        description=f"The {half} laws from half their range, with and without their shape",
        methods=[replace(_FREE, name="shape", knows=shape_of), _FREE],
        problems=[HalfSeen.of(law, rows=60) for law in laws],
        noise=[0.02],
        rule=None,
        assess=check_shape,
        report=shape_report,
    )


EXPERIMENTS = {
    "known-units": _UNITS,
    "known-units-few": replace(
        _UNITS,
        description="The same on 30 rows with 1% noise, and without units",
        methods=[replace(_FREE, name="units", knows=units_of, requires="pint"), _FREE],
        max_rows=30,
        noise=[0.01],
    ),
    "known-units-noise": replace(_UNITS, description="The same on 10,000 rows with 10% noise", noise=[0.1]),
    "known-templates": Experiment(
        description="Problems that the default RGP misses, given their outer form",
        methods=[
            replace(_TIMED, name="template", knows=template_of),
            replace(_TIMED, name="loose-template", knows=loose_template_of),
        ],
        problems=_HARD,
        rule="numeric",
        report=recovery_report,
    ),
    "known-shapes": _shapes("held-out"),
    "known-shapes-tuning": _shapes("tuning"),
}
