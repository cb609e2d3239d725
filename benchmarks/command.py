"""The command line: `python -m benchmarks`."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

from benchmarks.conditions import CONDITIONS
from benchmarks.experiment import Experiment
from benchmarks.experiments import named_experiments
from benchmarks.methods import METHODS, Method, override_parameters, parse_parameters, select_method
from benchmarks.recovery import Rule
from benchmarks.reports.protocol import protocol_report
from benchmarks.runner import complete_runs, recorded_runs
from benchmarks.suites import SUITES
from benchmarks.user_file import experiment_in_file, is_file_choice


def main(arguments: Sequence[str] | None = None) -> None:
    experiments = named_experiments()
    parser = _parser(experiments)
    options = parser.parse_args(arguments)
    if options.experiment is None and not (options.methods and options.problems):
        parser.error("name an experiment, or give both --methods and --problems; --help lists them")
    try:
        name, base = _chosen(options.experiment, experiments)
        print(_run_and_report(_with_overrides(base, options), options.results / name, options))
    except (ValueError, OSError, ModuleNotFoundError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("Interrupted. The same command resumes, and --report-only shows the finished runs.")


def _chosen(choice: str | None, experiments: dict[str, Experiment]) -> tuple[str, Experiment]:
    """Return the name of the experiment's folder, and the experiment."""
    if choice is None:
        return "custom", Experiment(methods=[], problems=[])
    if is_file_choice(choice):
        return experiment_in_file(choice)
    if choice not in experiments:
        raise ValueError(
            f"Unknown experiment {choice!r}: give a .py file, or one of {', '.join(experiments)}"
        )
    return choice, experiments[choice]


def _run_and_report(experiment: Experiment, folder: Path, options: argparse.Namespace) -> str:
    runs, path = experiment.runs(), folder / "runs.jsonl"
    if options.report_only:
        records = recorded_runs(runs, path)
    else:
        records = complete_runs(
            runs,
            path,
            jobs=options.jobs,
            scheduler=options.scheduler,
            data=options.data,
            retry_failed=options.retry_failed,
            rejudge=options.rejudge,
        )
    if not records:
        raise ValueError(f"{path} holds no run with these settings")
    failed = sum(record.error is not None for record in records)
    undecided = sum(record.verdict == "undecided" for record in records)
    tally = f"{len(records)} of {len(runs)} runs: {failed} failed, {undecided} undecided."
    protocol = protocol_report(experiment.rule, list(map(select_method, experiment.methods)), records)
    report = f"# {folder.name}\n\n{tally}\n\n{protocol}\n\n{experiment.report(records, folder)}"
    (folder / "report.md").write_text(report + "\n", encoding="utf-8")
    return report


def _with_overrides(experiment: Experiment, options: argparse.Namespace) -> Experiment:
    own = {method.name: method for method in map(select_method, experiment.methods)}
    methods = [select_method(choice, METHODS | own) for choice in options.methods or own]
    methods = override_parameters(_installed(methods), parse_parameters(", ".join(options.set)))
    settings = ("problems", "seeds", "first_seed", "noise", "conditions", "max_rows", "rule")
    given = {name: getattr(options, name) for name in settings}
    overrides = {name: value for name, value in given.items() if value is not None}
    if options.rule == "none":
        overrides["rule"] = None
    if options.noise or options.conditions:
        overrides["noise_by_problem"] = {}
    return replace(experiment, methods=methods, **overrides)


def _installed(methods: list[Method]) -> list[Method]:
    for method in methods:
        if not method.is_installed:
            print(f"Skipping {method.name}: {method.requires} is not installed", file=sys.stderr)
    installed = [method for method in methods if method.is_installed]
    if not installed:
        raise ValueError("None of the methods is installed")
    return installed


def _parser(experiments: dict[str, Experiment]) -> argparse.ArgumentParser:
    listing = "\n".join(f"  {name:28}{experiment.description}" for name, experiment in experiments.items())
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Do an experiment's unfinished runs, then print its report and write its plots.",
        epilog=f"experiments:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "experiment", nargs="?", help="a name from below, or your own FILE.py or FILE.py:NAME"
    )

    add = parser.add_argument_group("what to run; each overrides the experiment's own").add_argument
    add("--methods", nargs="+", help=f"{', '.join(METHODS)}, or a path such as 'sklearn.svm:SVR(C=10)'")
    add("--problems", nargs="+", help=f"{', '.join(SUITES)}, a problem's name, or pmlb:NAME")
    add("--seeds", type=int, metavar="N", help="use N seeds in a row")
    add("--first-seed", type=int, metavar="SEED", help="the first of them (default: 0)")
    add("--noise", type=float, nargs="+", metavar="LEVEL", help="sd of the noise, as a share of RMS(y)")
    add("--conditions", nargs="+", metavar="NAME", help=f"how the rows are measured: {', '.join(CONDITIONS)}")
    add("--max-rows", type=int, metavar="N", help="cap the training rows")
    add("--rule", choices=[*get_args(Rule), "none"], help="the rule of recovery")
    add("--set", nargs="+", default=[], metavar="NAME=VALUE", help="a parameter, for each method that has it")

    how = parser.add_argument_group("how to run it")
    add = how.add_argument
    add("--jobs", type=int, default=-1, metavar="N", help="local processes (default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")
    add("--data", type=Path, metavar="FOLDER", help="the data sets (default: download PMLB's)")
    add("--results", type=Path, default=Path("results"), metavar="FOLDER", help="default: results")

    add = how.add_mutually_exclusive_group().add_argument
    add("--retry-failed", action="store_true", help="do the failed runs again")
    add("--rejudge", action="store_true", help="judge the finished runs' formulas again, and fit nothing")
    add("--report-only", action="store_true", help="report on the finished runs, and run nothing")
    return parser
