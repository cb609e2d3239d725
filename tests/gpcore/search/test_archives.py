import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpcore import Front, Grammar, HallOfFame, Population, parse
from tests.strategies import N_COLUMNS, program_of, trees

GRAMMAR = Grammar(N_COLUMNS, max_size=5)


@st.composite
def offers(draw):
    """Lists of (program, loss), with repeats, ties, infinite losses and programs that are too large."""
    programs, losses = (
        trees(["add", "neg"], max_size=7).map(program_of),
        st.sampled_from([1.0, 2.0, 3.0, 4.0, np.inf]),
    )
    entries = st.sampled_from(list(draw(st.dictionaries(programs, losses, min_size=1, max_size=12)).items()))
    return draw(st.lists(st.lists(entries, max_size=8), min_size=1, max_size=4))


def fill(archive, offers):
    """Make the offers, and return the entries that could be kept."""
    for offer in offers:
        archive.offer(Population(program for program, _ in offer), np.array([loss for _, loss in offer]))
    return {
        (program, loss) for offer in offers for program, loss in offer if loss < np.inf and program.size <= 5
    }


def scores(entries):
    return [(loss, program.size) for program, loss in entries]


@given(offers())
def test_the_front_is_what_nothing_dominates(offers):
    front = Front(GRAMMAR)
    entries = fill(front, offers)
    points = set(scores(entries))
    undominated = [p for p in points if not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points)]
    assert scores(front) == sorted(undominated, reverse=True)
    assert set(front) <= entries
    assert front.best_loss == min(points, default=[np.inf])[0]


@given(offers(), st.integers(0, 5))
def test_the_hall_of_fame_holds_the_best_distinct_programs(offers, size):
    hall = HallOfFame(GRAMMAR, size)
    entries = fill(hall, offers)
    assert scores(hall) == sorted(scores(entries))[:size]
    assert set(hall) <= entries and len(set(hall)) == len(hall)


@pytest.mark.parametrize("archive", [Front(GRAMMAR), HallOfFame(GRAMMAR, 3)])
def test_each_program_needs_a_loss(archive):
    with pytest.raises(ValueError, match="losses"):
        archive.offer(Population([parse("x0"), parse("x1")]), np.ones(1))
