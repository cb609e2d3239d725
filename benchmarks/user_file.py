"""Experiments in a user's own file."""

import runpy
import sys
import traceback
from pathlib import Path

from benchmarks.experiment import Experiment


def is_file_choice(choice: str) -> bool:
    return choice.endswith(".py") or ".py:" in choice


def experiment_in_file(choice: str) -> tuple[str, Experiment]:
    """Read `study.py:NAME`, or `study.py` if it has one experiment; return its folder's name too."""
    stem, _, name = choice.rpartition(".py:") if ".py:" in choice else (choice.removesuffix(".py"), "", "")
    path = Path(f"{stem}.py")
    experiments = _experiments_in(path)
    if not name and len(experiments) == 1:
        [name] = experiments
    if name not in experiments:
        raise ValueError(f"Choose one of {', '.join(f'{path}:{name}' for name in experiments)}")
    return f"{path.stem}/{name}", experiments[name]


def _experiments_in(path: Path) -> dict[str, Experiment]:
    """The file is run and not imported, so its functions travel to workers whole, and not by name."""
    if not path.is_file():
        raise ValueError(f"There is no file {path}")
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)  # for the modules beside it
    try:
        experiments = runpy.run_path(str(path)).get("EXPERIMENTS")
    except Exception as error:
        raise ValueError(f"{path} failed:\n{traceback.format_exc()}") from error
    if not (isinstance(experiments, dict) and experiments) or not all(
        isinstance(each, Experiment) for each in experiments.values()
    ):
        raise ValueError(f"{path} must define EXPERIMENTS, a dict from names to Experiment objects")
    return experiments
