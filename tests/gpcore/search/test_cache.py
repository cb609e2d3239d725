import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from gpcore import Grammar, LossCache, SizeTargeted
from gpcore.search.cache import hashes

keys = st.lists(st.sampled_from([1, 3, 257, 2**40 + 1]) | st.integers(1, 2**64 - 1), max_size=12)


@given(keys, keys)
def test_known_keys_give_their_loss_and_others_are_scored_once(stored, asked):
    stored, cache = stored[:4], LossCache()  # no more than one bucket holds
    cache.store(np.array(stored, np.uint64), np.array(stored, float))
    losses, fresh, firsts = cache.look_up(np.array(asked, np.uint64))
    assert_array_equal(losses, [float(key) if key in stored else np.nan for key in asked])
    assert [asked[index] for index in fresh] == [key for key in dict.fromkeys(asked) if key not in stored]
    assert firsts.tolist() == [
        index if key in stored else asked.index(key) for index, key in enumerate(asked)
    ]


def test_a_full_cache_forgets_the_old_and_is_never_wrong(rng):
    cache, keys = LossCache(2**14), rng.integers(1, 2**64, (100, 1000), np.uint64)
    for batch in keys:
        cache.store(batch, batch.astype(float))
    losses = cache.look_up(keys.ravel())[0].reshape(keys.shape)
    known = ~np.isnan(losses)
    assert_array_equal(losses[known], keys[known].astype(float))
    assert known.sum() <= cache.capacity and known[-1].mean() > 0.99


def test_hashes_tell_programs_apart(rng):
    population = SizeTargeted(1, 9)(Grammar(3, constants=(1, 1)), 20_000, rng)
    keys = hashes(population).tolist()
    assert len(set(keys)) == len(set(population)) == len(set(zip(keys, population, strict=True)))
