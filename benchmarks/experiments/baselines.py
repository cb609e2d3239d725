"""What other libraries reach, to set beside our own results."""

from benchmarks.experiment import Experiment

EXPERIMENTS = {
    "baselines": Experiment(
        description="Ridge, boosting and the installed peers on the black-box sets",
        methods=["ridge", "hist-boosting", "operon", "gplearn"],
        problems=["black-box"],
        seeds=3,
    ),
}
