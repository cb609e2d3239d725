"""What a researcher's own instruments record must be true of every kind of search."""

import numpy as np
import pandas as pd
import pytest

from gpcore import NSGA2, Genealogy, History, MuPlusLambda, Population, TreeVariation, evaluate, parse
from rgp import Discovery, RGPRegressor, SubexpressionTracker
from tests.faults.estimators import FORMS, each, made, refitted

pytestmark = pytest.mark.filterwarnings("ignore:.*outliers")

# Far from 1, and with idle columns, so that the default search rescales its inputs and leaves some out.
generator = np.random.default_rng(0)
WIDE = generator.uniform(1, 2, (60, 12)) * np.geomspace(0.01, 100, 12)
ROUGH = np.sinh(WIDE[:, 11] / 50) * WIDE[:, 9] + generator.normal(0, 0.5, 60)
GROUPED = np.column_stack([np.arange(60) % 3, WIDE[:, 1:]])
_EVOLVING = Discovery(kinds=["affine", "term"], stop_on_noise=False, tidy=False)
KNOWN = {
    "rgp-template": {"template": "x9*f(x11, g(x9))", "stages": 2},
    "rgp-units": {"units": [""] * 9 + ["m", "m", "cm"], "target_unit": "m", "stages": 5},
}
SEARCHES = [*FORMS, "rgp-frugal", "rgp-rounds", "rgp-by", *KNOWN]


def searched(form, **settings):
    quick = {"population_size": 20, "generations": 1, "random_state": 0} | settings
    if form == "rgp-by":
        return RGPRegressor(by=0, stages=8, discovery=_EVOLVING, max_size=9, **quick).fit(GROUPED, ROUGH)
    if form in KNOWN:
        return RGPRegressor(discovery=_EVOLVING, **KNOWN[form], **quick).fit(WIDE, ROUGH)
    others = {"rgp-frugal": RGPRegressor.frugal, "rgp-rounds": RGPRegressor.paper}
    if form in others:
        return others[form](stages=5, stages_per_round=1 + (form == "rgp-rounds"), **quick).fit(WIDE, ROUGH)
    stages = {"stages": 5, "discovery": _EVOLVING} if form in ("rgp", "rgp-classifier") else {}
    return refitted(made(form, **quick, **stages), WIDE, ROUGH)


@each(SEARCHES)
def test_every_instrument_is_right(form):
    def select(run, count):
        chosen = run.rng.integers(len(run.population), size=count)
        logged.append(list(run.population[chosen]))
        return chosen

    def vary(grammar, parents, mates, rng):
        bred.append([*parents, *mates])
        return TreeVariation()(grammar, parents, mates, rng)

    def count_parts(run):
        """Write each program out in the user's columns, and run its subtrees on all the user's rows."""
        last[:] = map(run.context.outward, run.population)
        assert np.allclose(run.user_data.X.mean(axis=0), X.mean(axis=0), rtol=0.2)  # a team adds rows
        written = Population(last)
        values = evaluate(written.subtrees(), X)
        with np.errstate(all="ignore"):
            ratios = [values / part(X) for part in parts]
            factors = [ratio[:, :1] if run.context.inputs else 1.0 for ratio in ratios]
            holds = [
                (abs(ratio / factor - 1) < 1e-9).all(axis=1)
                for ratio, factor in zip(ratios, factors, strict=True)
            ]
        shares.append(np.logical_or.reduceat(holds, written.starts, axis=1).mean(axis=1))

    X, parts = GROUPED if form == "rgp-by" else WIDE, [parse("x9"), parse("x11"), parse("x11*x9")]
    logged, bred, shares, last = [], [], [], []
    tracker, history, genealogy = SubexpressionTracker(parts[-1], parts), History(), Genealogy()
    callbacks = [tracker, history, genealogy, count_parts]
    model = searched(form, strategy={"selection": select, "variation": vary}, callbacks=callbacks)

    assert logged == bred != []
    assert np.array_equal(tracker.frequencies, shares) and tracker.frequencies.any()
    table = pd.DataFrame(history)
    assert (np.diff(table.generation) > 0).all() and (np.diff(table.evaluations) >= 0).all()
    assert table.stage.is_monotonic_increasing and table.stage.iloc[-1] < len(model.history_)
    assert table.evaluations.iloc[-1] <= model.n_evaluations_
    assert [genealogy[id].program for id in genealogy.ids] == last
    assert genealogy.winner().loss < np.inf and genealogy.success_rates()


@pytest.mark.parametrize("form", ["rgp", "rgp-paper", "rgp-rounds"])
def test_a_history_of_generations_agrees_with_that_of_stages(form):
    model = searched(form, callbacks=[history := History()])
    spent = [0, *(stage.evaluations for stage in model.history_)]
    assert all(spent[each.stage] <= each.evaluations <= spent[each.stage + 1] for each in history)
    assert len({record.stage for record in history}) > 2
    if form == "rgp":  # whose stages measure losses in their own ways
        assert all(
            each.best_loss == model.history_[each.stage - 1].best_loss for each in history if each.stage
        )
    else:
        assert [each.generation for each in history] == list(range(len(history)))
        assert [each.best_loss for each in history] == list(
            np.fmin.accumulate([e.lowest_loss for e in history])
        )


def test_the_winner_of_standard_stages_is_the_best_of_all():
    model = searched("rgp-rounds", callbacks=[genealogy := Genealogy()])
    assert genealogy.winner().loss == pytest.approx(model.history_[-1].best_loss)
    for record in model.history_:
        assert genealogy.winner(record.stage).loss == pytest.approx(np.mean((record.best(WIDE) - ROUGH) ** 2))


def test_the_tracker_reads_a_frames_columns_by_name():
    frame, target = pd.DataFrame(WIDE[:, :2], columns=["a", "b"]), parse("b/a", names=["b", "a"])
    first = {"initializer": lambda *_: Population(map(parse, ["x1/x0", "x0/x1", "x0/x1", "x0"]))}
    model = made(
        "symbolic", generations=0, strategy=first, callbacks=[tracker := SubexpressionTracker(target)]
    )
    model.fit(frame, ROUGH)
    assert tracker.frequencies.tolist() == [[0.25]]


@each(["rgp", "rgp-paper", "transformer"])
@pytest.mark.parametrize("survival", [NSGA2(["loss", "size", "age"]), MuPlusLambda(25)], ids=repr)
def test_each_survival_rule_serves_each_search(form, survival):
    def check(run):
        sizes.append(
            len(run.population) <= run.strategy.population_size and run.strategy.survival is survival
        )

    sizes = []
    searched(form, strategy={"survival": survival}, callbacks=[check])
    assert len(sizes) > 1 and all(sizes)
