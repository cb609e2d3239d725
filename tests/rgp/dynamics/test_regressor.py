"""`DynamicsRegressor`, as its users meet it."""

import json
import pickle
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from matplotlib import pyplot
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from benchmarks.dynamics.systems import true_trajectory, with_noise
from benchmarks.dynamics.terms import STUDIES, coefficients, worst_distance
from gpcore import parse, save
from rgp import DynamicsRegressor
from rgp.dynamics import rounds

PREDATORS, START, TIMES = STUDIES["Lotka-Volterra"]
CLEAN = true_trajectory(PREDATORS, START, TIMES)
NOISY = with_noise(CLEAN, 0.03, 0)
FRAME = pd.DataFrame({"year": TIMES, "hares $": NOISY[:, 0], "lynx": NOISY[:, 1]})


def fitted(*data, **settings):
    return DynamicsRegressor(**{"rounds": 0, "random_state": 0} | settings).fit(*data)


def terms(rates):
    return coefficients([*rates.equations_.values()] if hasattr(rates, "equations_") else rates).keys()


@pytest.fixture(scope="module")
def model():
    return fitted(FRAME, "year")


def test_few_noisy_points_give_the_terms_and_honest_errors():
    distances = [worst_distance(fitted(with_noise(CLEAN, 0.05, seed), TIMES), PREDATORS) for seed in range(5)]
    assert sum(distance is not None and distance < 3 for distance in distances) >= 4


def test_chaos_does_not_defeat_the_fit():
    rates, start, _ = STUDIES["Lorenz"]
    times = np.linspace(0, 12, 300)
    states = with_noise(true_trajectory(rates, start, times), 0.05, 0)
    found = fitted(states, times, operators=["add", "mul"])
    assert worst_distance(found, rates) < 4
    assert found.score(states, times) > 0.95


def test_the_default_search_supplies_a_form_on_any_workers():
    rates, times = ["1.7*exp(-0.6*x0**2) - 0.23*x0"], np.linspace(0, 9, 60)
    states = true_trajectory(rates, [-1.5], times)
    assert fitted(states, times).stop_reason_ != "exact"
    found = fitted(states, times, rounds=2)
    assert found.stop_reason_ == "exact"
    np.testing.assert_allclose(
        found.predict([[-3.0], [4.0]])[:, 0], parse(rates[0])([[-3.0], [4.0]]), rtol=1e-4
    )
    with parallel_config(backend="threading"):
        assert fitted(states, times, rounds=2, n_jobs=2).equations_ == found.equations_


def test_units_change_only_the_constants(model):
    scales, pace = np.array([1e-9, 1e7]), 3600.0
    other = fitted(NOISY * scales, 1.7e9 + TIMES * pace)
    np.testing.assert_allclose(other.predict(NOISY * scales) * pace / scales, model.predict(NOISY), atol=0.01)


def test_several_short_trajectories_at_uneven_times(rng):
    starts = [10, 5], [3, 1], [6, 2]
    times = [np.cumsum(rng.uniform(0.1, 0.6, count)) for count in (9, 12, 15)]
    runs = [
        with_noise(true_trajectory(PREDATORS, *pair), 0.01, 1) for pair in zip(starts, times, strict=True)
    ]
    found = fitted(runs, times)
    assert terms(found) == terms(PREDATORS)
    np.testing.assert_allclose(found.starts_, starts, rtol=0.03)


def test_wild_values_are_set_aside():
    times = np.linspace(0, 20, 60)
    states = with_noise(true_trajectory(PREDATORS, START, times), 0.03, 0)
    states[[7, 30], [0, 1]] *= [3, 0.1]
    found = fitted(states, times)
    assert terms(found) == terms(PREDATORS)
    assert [noise.n_outliers for noise in found.noise_.values()] == [1, 1]


def test_a_switched_input_drives_the_system():
    times, states = np.arange(60) / 4, [0.5]
    valve = pd.Series(times // 3 % 2, name="valve")
    for level in 2.3 / 0.7 * valve[:-1]:
        states.append(level + (states[-1] - level) * np.exp(-0.7 / 4))
    found = fitted(states, times, valve)
    np.testing.assert_allclose(found.predict([1, 2], inputs=[1, 0]), [[1.6], [-1.4]], rtol=1e-6)
    np.testing.assert_allclose(found.simulate(0.5, times, valve)[:, 0], states, atol=1e-6)
    with pytest.raises(ValueError, match="needs inputs: valve"):
        found.simulate(0.5, times)


def test_time_appears_only_if_allowed():
    times = np.linspace(1, 4, 40)
    states = 5 * np.exp(-0.35 * times**2)
    found = fitted(states, times, use_time=True)
    assert str(found) == "dx0/dt = -0.7*x0*t"
    np.testing.assert_allclose(found.simulate(states[9], times[9:])[:, 0], states[9:], rtol=1e-6)
    assert fitted(states, times).equations_["x0"].columns == [0]


def test_frames_lists_and_arrays_agree(model):
    for data in (NOISY.tolist(), TIMES.tolist()), ([FRAME[["hares $", "lynx"]]], [FRAME["year"]]):
        assert fitted(*data).parameters_ == model.parameters_
    assert [*model.equations_] == ["hares $", "lynx"]
    np.testing.assert_array_equal(model.predict(FRAME[FRAME.columns[::-1]]), model.predict(NOISY))
    for start in FRAME.iloc[0], FRAME[:1], FRAME.iloc[0].to_dict():
        np.testing.assert_array_equal(model.simulate(start, TIMES[:3]), model.simulate(NOISY[0], TIMES[:3]))


def test_simulation_and_score_follow_the_truth(model):
    np.testing.assert_allclose(model.simulate(START, TIMES), CLEAN, rtol=0.2)
    assert model.score(CLEAN, TIMES) > 0.99
    assert model.score(CLEAN[::-1], TIMES) < 0.7


def test_a_solution_that_blows_up_is_nan_from_there_on():
    times = np.linspace(0, 0.8, 20)
    found = fitted(1 / (1 - times), times)
    with pytest.warns(UserWarning, match="blows up"):
        np.testing.assert_allclose(found.simulate([1], [0, 0.5, 2])[:, 0], [1, 2, np.nan], rtol=1e-5)


def test_data_with_no_law_are_called_so(rng):
    with pytest.warns(UserWarning, match="explain little"):
        assert str(fitted(rng.normal(size=40), np.arange(40))) == "dx0/dt = 0"
    short = np.linspace(0, 1, 20)
    assert "do not settle the form" in str(fitted(rng.normal(5 + short, 0.1), short).summary())
    times = np.linspace(0, 10, 100)
    assert "miss something" in str(fitted(times + np.sin(2 * times), times, operators=["add"]).summary())


def test_reports_keep_the_names(model):
    assert "d(lynx)/d(year)" in str(model.summary())
    assert r"\$" in model.to_latex(3)
    assert all(parse(str(rate), ["hares $", "lynx"]) == rate for rate in model.equations_.values())
    matplotlib.use("Agg")
    figure = model.plot(FRAME, "year")
    figure.canvas.draw()
    assert [panel.get_ylabel() for panel in figure.axes] == ["hares $", "lynx"]
    times, curve = figure.axes[1].lines[0].get_data()
    np.testing.assert_allclose(curve, true_trajectory(PREDATORS, START, times)[:, 1], rtol=0.1)
    pyplot.close(figure)


def test_a_saved_system_is_the_same(model, tmp_path):
    model.save(path := tmp_path / "system.json")
    for copy in DynamicsRegressor.load(path), pickle.loads(pickle.dumps(model)):
        assert (copy.equations_, str(copy.summary())) == (model.equations_, str(model.summary()))
        np.testing.assert_array_equal(copy.covariance_, model.covariance_)
        np.testing.assert_array_equal(copy.simulate(START, TIMES), model.simulate(START, TIMES))
    document = json.loads(path.read_text())
    for name in document:
        path.write_text(json.dumps(document | {name: None}))
        with pytest.raises(ValueError, match="cannot load"):
            DynamicsRegressor.load(path)
    with pytest.raises(NotFittedError):
        clone(model).simulate(START, TIMES)


def test_ctrl_c_leaves_the_best_so_far(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(rounds.Rounds, "_search_rates", interrupt)
    with pytest.warns(UserWarning, match="interrupted"):
        assert terms(fitted(NOISY, TIMES, rounds=1)) == terms(PREDATORS)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((NOISY, np.append(0, TIMES[:-1])), "repeats the time 0 in row 1"),
        ((NOISY, TIMES[::-1]), "runs backwards in row 1"),
        ((FRAME.assign(lynx=FRAME["lynx"].shift()), "year"), "missing value.* row 0, column 'lynx'"),
        ((NOISY, np.append(TIMES[1:], np.nan)), "t contains NaN"),
        ((NOISY, TIMES, np.append(TIMES[1:], np.inf)), "inputs contains infinity"),
        ((NOISY[:3], TIMES[:3]), "too few"),
        ((NOISY[:6], TIMES[:6]), "too few"),
        ((NOISY, TIMES[1:]), "25 rows, but t has 24"),
        ((NOISY, TIMES, TIMES[1:]), "inputs has 24 rows"),
        (([NOISY, NOISY], [TIMES]), "2 trajectories"),
        (([NOISY, NOISY[:, :1]], TIMES), "in trajectory 1, X has 1 column"),
        ((NOISY, pd.date_range("2020", periods=25)), "dates.*timedelta64"),
        ((NOISY, [*pd.date_range("2020", periods=25).date]), "dates.*timedelta64"),
        ((NOISY, 0.1), "the time of each row"),
        ((FRAME, "day"), "no column"),
        ((FRAME, "year", FRAME["lynx"]), "distinct names"),
        ((FRAME.assign(site="north"), "year"), "'site' of X is not numeric"),
    ],
)
def test_bad_data_get_an_error_that_names_the_cause(data, message):
    with pytest.raises(ValueError, match=message):
        fitted(*data)


@pytest.mark.parametrize("setting", [{"rounds": -1}, {"max_time": 0}, {"use_time": "yes"}, {"n_jobs": 0}])
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        fitted(NOISY, TIMES, **setting)


def test_the_first_format_opens_whole(tmp_path):
    loaded = DynamicsRegressor.load(Path(__file__).parents[2] / "fixtures" / "system-v1.json")
    assert str(loaded.equations_["lynx"]) == "0.09819*`hares $`*lynx - 0.3932*lynx"
    assert loaded.standard_errors_["a"] == pytest.approx(0.008806, rel=1e-3)
    assert loaded.score(FRAME, "year") > 0.99
    with pytest.raises(ValueError, match=r"call its save\(path\)"):
        save(loaded, tmp_path / "system.json")


def test_the_hudsons_bay_pelts_allow_lotka_and_volterras_equations():
    """Hundreds of pelts a year from 1900 to 1920, from the Hudson's Bay Company's records."""
    hares = "300 472 702 774 363 206 181 214 220 254 271 403 570 766 523 195 112 76 146 162 247"
    lynx = "40 61 98 352 594 417 190 130 83 91 74 80 123 195 457 511 297 158 97 101 86"
    pelts, years = np.array([hares.split(), lynx.split()], float).T, np.arange(1900, 1921)
    found = fitted(pelts, years)
    allowed = [found.equations_, *(rival.equations for rival in found.rivals_ if rival.weight > 0.1)]
    assert found.score(pelts, years) > 0.9
    assert terms(PREDATORS) in [terms([*each.values()]) for each in allowed]
