"""ODEBench's protocol, and its command."""

import numpy as np
import pytest

from benchmarks.dynamics import odebench, systems
from benchmarks.dynamics.__main__ import main


def test_the_table_has_two_starts_for_each_system():
    known = systems.odebench()
    assert len(known) == 32 == 2 * sum(each.half == "tuning" for each in known)
    assert all([*map(len, each.starts)] == [len(each.rates)] * 2 for each in known)


@pytest.mark.parametrize(
    ("rate", "verdicts"), [("-x0", (True, True)), ("-abs(x0)", (True, False)), ("x0**2", (False, False))]
)
def test_each_start_is_judged_and_a_failed_integration_is_a_miss(monkeypatch, rate, verdicts):
    monkeypatch.setitem(odebench.METHODS, "given", lambda *_: [rate])
    record = odebench.run("given", systems.Known("decay", "tuning", ["-x0"], [[2], [-1]]), 0.03, 0, 1)
    assert (record["reconstructed"], record["generalises"]) == verdicts


def test_the_command_keeps_its_runs(tmp_path, capsys):
    path = tmp_path / "runs.jsonl"
    for _ in range(2):
        main(["odebench", "--only", "1", "--methods", "true-form", "--results", str(path)])
    assert len(path.read_text().splitlines()) == 2
    assert capsys.readouterr().out.count("100% (0 missed)") == 8


@pytest.mark.filterwarnings("ignore")
def test_the_peer_finds_a_polynomial(monkeypatch):
    peer = pytest.importorskip("benchmarks.peers.pysindy")
    monkeypatch.setattr(peer, "DEGREES", (1,))
    rates = ["x1", "-2*x0 - 0.3*x1"]
    found = peer.best_rates(systems.true_trajectory(rates, [1, 0], odebench.TIMES), odebench.TIMES, np.inf, 0)
    np.testing.assert_allclose(systems.as_function(found)([1, 2]), [2, -2.6], rtol=1e-3)
