import pickle
import sys
from pathlib import Path

import cloudpickle
import pytest

from benchmarks.command import main
from benchmarks.records import read_records
from benchmarks.user_file import experiment_in_file

STUDY = """
import numpy as np
from benchmarks import METHODS, Experiment, Method, Problem
from benchmarks.reports import wilcoxon_table
from gpcore import SymbolicRegressor

def truncation(run, count):
    return run.rng.choice(np.argsort(run.losses)[:5], count)

def small(**parameters):
    return SymbolicRegressor(population_size=20, generations=1, **parameters)

EXPERIMENTS = {
    "selection": Experiment(
        methods=[
            Method("plain", small),
            Method("truncation", small, {"strategy": {"selection": truncation}}),
        ],
        problems=[Problem("mine", "a*b + a", {"a": (1, 2), "b": (1, 2)}, train_rows=20)],
        seeds=2,
        rule=None,
        report=lambda records, folder: wilcoxon_table(records, "plain", "truncation"),
    ),
}
"""
RECORDS = Path("results/study/selection/runs.jsonl")


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("study.py").write_text(STUDY)


def test_a_file_runs_resumes_and_sees_an_edit(capsys):
    main(["study.py", "--jobs", "1"])
    report, first = capsys.readouterr().out, RECORDS.read_text()
    assert "4 of 4 runs: 0 failed" in report and "| mine" in report
    Path("study.py").write_text(f"# Moving the code changes nothing.\n{STUDY}")
    main(["study.py:selection", "--jobs", "1"])
    assert RECORDS.read_text() == first
    Path("study.py").write_text(STUDY.replace("[:5]", "[:3]"))
    main(["study.py", "--jobs", "1"])
    assert [record.method for record in read_records(RECORDS).values()][4:] == ["truncation"] * 2


def test_a_run_reaches_a_worker_that_lacks_the_file():
    run = experiment_in_file("study.py")[1].runs()[1]
    sent = cloudpickle.dumps(run)
    Path("study.py").unlink()
    record = pickle.loads(sent).perform()
    assert (record.key, record.error) == (run.key, None)


@pytest.mark.parametrize(
    ("choice", "ending", "message"),
    [
        ("other.py", "", "no file other.py"),
        ("study", "", "Unknown experiment"),
        ("study.py:other", "", "Choose one of study.py:selection"),
        ("study.py", "EXPERIMENTS['two'] = EXPERIMENTS['selection']", "study.py:selection, study.py:two"),
        ("study.py", "del EXPERIMENTS", "must define EXPERIMENTS"),
        ("study.py", "1/0", r"line \d+(.|\n)*ZeroDivisionError"),
    ],
)
def test_a_bad_choice_or_file_is_explained(choice, ending, message):
    Path("study.py").write_text(STUDY + ending)
    with pytest.raises(SystemExit, match=message):
        main([choice])
