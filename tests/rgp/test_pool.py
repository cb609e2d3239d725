import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpcore import Elite, Grammar, Nesting, Population, parse
from rgp import (
    ABLATIONS,
    Enumeration,
    Explorer,
    Memory,
    Piece,
    Pool,
    PoolSettings,
    inject,
    mine,
    prune,
    rank,
    rank_by_quality,
)
from tests import oracle
from tests.strategies import grammars, population_of, program_of, seeds, tree_of, trees_in

ARITHMETIC = Grammar(1, ["add", "mul", "sin"], constants=None, max_size=30)
ELITES = [
    Elite(parse("sin(x0*x0) + x0"), 1.0),
    Elite(parse("x0*x0*(x0*x0)"), 3.0),
    Elite(parse("x0 + x0"), 8.0),
]


def test_mining_scores_each_piece_by_the_elites_that_contain_it():
    pieces = {str(piece.program): piece[1:] for piece in mine(ELITES, (3, 4))}
    assert pieces == {"sin(x0*x0)": (-1, 1 / 3), "x0*x0": (-2, 2 / 3), "x0 + x0": (-8, 1 / 3)}


def test_ranking_is_by_size_then_quality_then_recurrence():
    best_first = [
        Piece(parse("sin(x0*x0)"), -9, 0.1),
        Piece(parse("x0 + x0"), -1, 0.1),
        Piece(parse("x0*x0"), -2, 0.9),
        Piece(parse("x0/x0"), -2, 0.2),
    ]
    assert all(rank(order) == best_first for order in itertools.permutations(best_first))


@pytest.mark.parametrize("count, kept", [(5, ["sin(x0*x0)", "x0 + x0"]), (1, ["sin(x0*x0)"]), (0, [])])
def test_pruning_drops_parts_of_kept_pieces_before_it_counts(count, kept):
    assert [str(piece) for piece in prune(rank(mine(ELITES, (3, 4))), count)] == kept


def all_trees(size, grammar):
    if size == 1:
        return [*range(grammar.n_columns), *([1.0] if grammar.constants else [])]
    splits = {1: [(size - 1,)], 2: [(left, size - 1 - left) for left in range(1, size - 1)]}
    return [
        (name, *children)
        for name in grammar.operators
        for split in splits[oracle.ARITY[name]]
        for children in itertools.product(*(all_trees(part, grammar) for part in split))
    ]


@given(grammars())
def test_the_enumeration_lists_each_valid_tree_once(grammar):
    valid = [
        tree for size in (2, 3, 4) for tree in all_trees(size, grammar) if oracle.keeps_limits(tree, grammar)
    ]
    listed = list(Enumeration(grammar, (2, 4)))
    assert len(listed) == len(valid) and set(listed) == set(map(program_of, valid))


def test_a_hundred_columns_are_counted_and_not_listed(rng):
    enumeration = Enumeration(Grammar(100, ["add", "sub", "mul", "div"], constants=None), (3, 5), max_kept=10)
    drawn = Explorer(enumeration).draw(500, rng)
    assert len(enumeration) == 4 * 100**2 + 2 * 4**2 * 100**3
    assert len(set(drawn)) == 500 and max(max(tree.columns) for tree in drawn) > 90
    assert enumeration._kept.cache_info().currsize == 10


def test_a_grammar_is_enumerated_once():
    first = Memory(ARITHMETIC).explorer.enumeration
    assert Memory(ARITHMETIC).explorer.enumeration is first is pickle.loads(pickle.dumps(first))


def test_exploration_skips_the_history_until_it_has_seen_everything(rng):
    explorer = Explorer(Enumeration(ARITHMETIC, (3, 4)))
    everything = set(explorer.enumeration)
    explorer.history.add(parse("x0*x0"))
    drawn = explorer.draw(4, rng) + explorer.draw(100, rng)
    assert len(drawn) == len(everything) - 1 and set(drawn) == everything - {parse("x0*x0")}
    assert set(explorer.draw(100, rng)) == everything


def remembering(settings):
    memory = Memory(ARITHMETIC, settings)
    memory.hall_of_fame.offer(Population(e.program for e in ELITES), np.array([e.loss for e in ELITES]))
    return memory


@pytest.mark.parametrize("keep_best", [True, False])
def test_an_unchanging_exploitation_set_brings_a_restart(keep_best, rng):
    memory = remembering(PoolSettings(patience=3, keep_best=keep_best))
    assert [bool(memory.next_pool(rng).exploitation) for _ in range(4)] == [True, True, True, False]
    assert memory.restarts == 1 and list(memory.hall_of_fame) == ELITES[:keep_best]


def test_each_ablation_takes_away_its_own_part():
    pools = {name: remembering(own).next_pool(np.random.default_rng(0)) for name, own in ABLATIONS.items()}
    assert {name: tuple(map(bool, pool)) for name, pool in pools.items()} == {
        "full": (True, True),
        "no-exploitation": (False, True),
        "no-exploration": (True, False),
        "random-pool": (True, True),
        "pure-gp": (False, False),
    }
    mined, random = pools["full"].exploitation, pools["random-pool"].exploitation
    assert mined != random and [piece.size for piece in mined] == [piece.size for piece in random]


@given(st.data(), grammars(), seeds)
def test_injection_keeps_every_tree_valid_and_within_limits(data, grammar, seed):
    hosts, mined, explored = (data.draw(st.lists(trees_in(grammar), max_size=4)) for _ in range(3))
    pool = Pool(tuple(map(program_of, mined)), tuple(map(program_of, explored)))
    settings = PoolSettings(injection_rate=1.0)
    injected = inject(population_of(hosts * 5), pool, grammar, settings, np.random.default_rng(seed))
    assert len(injected) == 5 * len(hosts)
    assert all(oracle.keeps_limits(tree_of(program), grammar) for program in injected)


@pytest.mark.parametrize("rate", [0, 0.3, 1])
def test_the_gate_lets_the_stated_share_through(rate, rng):
    hosts, piece = Population([parse("x0 + x0")] * 2000), parse("sin(x0*x0)")
    injected = inject(hosts, Pool((piece,)), ARITHMETIC, PoolSettings(injection_rate=rate), rng)
    assert np.mean([program.contains(piece) for program in injected]) == pytest.approx(rate, abs=0.03)


def test_a_tree_stays_as_it_was_when_no_attempt_is_valid(rng):
    grammar = Grammar(1, ["add", "sin"], max_size=3, nesting=Nesting())
    hosts = Population([parse("x0 + x0")] * 20)
    assert list(inject(hosts, Pool((parse("sin(x0 + x0)"),)), grammar, PoolSettings(), rng)) == list(hosts)


@pytest.mark.parametrize(
    "bad", [{"mined_sizes": (5, 3)}, {"mined_sizes": 4}, {"injection_rate": 2}, {"patience": 0}]
)
def test_bad_settings_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        PoolSettings(**bad)


def test_ranking_by_quality_prefers_a_short_good_piece():
    short, long = Piece(parse("x0*x0"), -1.0, 0.1), Piece(parse("sin(x0*x0)"), -2.0, 0.9)
    assert rank([short, long]) == [long, short] and rank_by_quality([long, short]) == [short, long]


def test_mining_ranking_and_restarts_follow_the_users_rules(rng):
    def whole_elites(elites, sizes):
        return (Piece(program, -loss, 1.0) for program, loss in elites)

    rules = {"mining": whole_elites, "ranking": reversed, "restart": lambda memory: memory.age == 2}
    memory = remembering(PoolSettings(exploited=1, mined=None, **rules))
    pools = [memory.next_pool(rng).exploitation for _ in range(5)]
    worst, best = (ELITES[-1].program,), (ELITES[0].program,)
    assert pools == [worst, worst, (), best, ()] and memory.restarts == 2


@pytest.mark.parametrize("rule", ["mining", "ranking"])
@pytest.mark.parametrize("pieces", [None, [parse("x0")], [Piece(parse("x7"), 0, 0)]])
def test_a_rule_that_gives_no_pieces_of_this_search_is_named(rule, pieces, rng):
    with pytest.raises((TypeError, ValueError), match=f"the pool's {rule}"):
        remembering(PoolSettings(**{rule: lambda *_: pieces})).next_pool(rng)
