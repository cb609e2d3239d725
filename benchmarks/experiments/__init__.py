"""Named experiments. Each module here has a dict `EXPERIMENTS`, from name to `Experiment`."""

import pkgutil
from importlib import import_module

from benchmarks.experiment import Experiment


def named_experiments() -> dict[str, Experiment]:
    modules = (import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__))
    return {name: experiment for module in modules for name, experiment in module.EXPERIMENTS.items()}
