"""The default estimators on what a laboratory has: few rows, noise, outliers and arbitrary units."""

from benchmarks.experiment import Experiment
from benchmarks.reports.discovery import recovery_report

EXPERIMENTS = {
    "measured-conditions": Experiment(
        description="The default RGP on the held-out laws, under each condition",
        methods=["rgp"],
        problems=["laws-held-out"],
        conditions=["plain", "few", "relative", "outliers", "wide", "rounded"],
        seeds=3,
        rule="minimal",
        report=recovery_report,
    ),
}
