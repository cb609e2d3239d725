import gzip
import json

import numpy as np
import pytest

from bench import peers
from bench.cases import CASES
from bench.cases.evaluation import inputs, random_programs
from bench.cases.steps import GRAMMAR
from bench.command import main
from bench.comparison import Comparison
from gpcore import evaluate


@pytest.fixture
def report(tmp_path, rng):
    """Run the command on tiny sizes and made-up data, and return its JSON."""
    for name in "concrete", "airfoil":
        (tmp_path / name).mkdir()
        with gzip.open(tmp_path / name / f"{name}.tsv.gz", "wt") as file:
            np.savetxt(file, rng.random((40, 1)) * [1, 2], delimiter="\t", header="a\ttarget", comments="")

    def run(*cases):
        main([*cases, "--quick", "--data", str(tmp_path), "--json", str(tmp_path / "report.json")])
        return json.loads((tmp_path / "report.json").read_text())

    return run


@pytest.mark.parametrize("case", CASES)
def test_each_case_reports_its_results_and_passes_its_checks(case, report, capsys):
    results, table = report(case)["results"], capsys.readouterr().out
    assert results
    for result in results:
        assert result["setting"] in table and result["contender"] in table
        assert all(np.isfinite(figure) and figure is not False for figure in result["figures"].values())


def test_a_missing_peer_is_named_and_skipped(report, capsys, monkeypatch):
    monkeypatch.setattr(peers, "find_spec", lambda name: None)
    assert {result["contender"] for result in report("variation")["results"]} == {"gpcore"}
    assert "deap: not installed" in capsys.readouterr().out


def test_contenders_take_turns_and_are_summarised():
    def trial(name, seconds):
        return lambda seed: turns.append(name) or {"seconds": seconds[seed], "right": seed != 1}

    turns = []
    ours, peer = Comparison("", {"ours": trial("ours", [1, 2, 9])}, {"peer": trial("peer", [6] * 3)}, 3).run()
    assert turns == ["ours", "peer"] * 3
    assert (ours.figures, ours.spread, ours.speedups) == ({"seconds": 2, "right": False}, 1, {"peer": 3})
    assert (peer.spread, peer.speedups) == (0, {})


def test_operon_is_given_the_same_programs():
    pytest.importorskip("pyoperon")
    population, X, out = random_programs(GRAMMAR, 200), inputs(20), np.zeros((200, 20), np.float32)
    peers.peer_trials(pyoperon=lambda operon: operon.evaluation(population, X, out))
    assert np.isclose(out, evaluate(population, X), rtol=1e-3, equal_nan=True).mean() > 0.95


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["speed"], "choose from"), (["real-data"], "--data"), (["--splits", "0"], "at least 1")],
)
def test_bad_arguments_are_explained(arguments, message, capsys):
    with pytest.raises(SystemExit):
        main(arguments)
    assert message in capsys.readouterr().err
