import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_curriculum.curriculum.sampler import BatchLimits, PoolSampler

length = st.integers(1, 12) | st.integers(1, 200)


@given(
    st.lists(st.tuples(length, length), min_size=1, max_size=80),
    st.none() | st.integers(200, 900),
    st.none() | st.integers(1, 30),
    st.sampled_from([1, 8]),
    st.none() | st.floats(1, 900),
    st.data(),
)
def test_a_batch_is_distinct_pairs_of_the_pool_within_the_limits(
    lengths, max_tokens, max_sentences, multiple, baseline, data
):
    rng = np.random.default_rng(0)
    source, target = np.array(lengths).T
    order = rng.permutation(len(lengths))
    limits = BatchLimits(max_tokens=max_tokens, max_sentences=max_sentences, multiple=multiple)
    sampler = PoolSampler(order, source, target, limits, baseline_tokens=baseline)
    pool = data.draw(st.integers(1, len(order)))
    for _ in range(5):
        ids = sampler.draw(pool, rng)
        assert 0 < len(set(ids)) == len(ids) <= (max_sentences or pool)
        assert set(ids) <= set(order[:pool])
        assert len(ids) * max(source[ids].max(), target[ids].max()) <= (max_tokens or np.inf)


@pytest.mark.slow
@pytest.mark.parametrize(("pool", "baseline"), [(25, None), (300, None), (300, 60)])
def test_every_pair_of_the_pool_is_equally_likely(pool, baseline):
    rng = np.random.default_rng(0)
    source, target = rng.geometric(0.2, (2, 400)) + 1
    source[3] = 100
    limits = BatchLimits(max_tokens=160, multiple=8)
    sampler = PoolSampler(np.arange(400), source, target, limits, baseline_tokens=baseline)
    draws = np.bincount(np.concatenate([sampler.draw(pool, rng) for _ in range(5000)]))
    assert len(draws) == pool
    assert np.abs(draws - draws.mean()).max() < 4 * np.sqrt(draws.mean())


def test_a_pool_of_a_few_batches_gives_only_full_ones():
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 30, 19)
    sampler = PoolSampler(np.arange(19), lengths, lengths, BatchLimits(max_sentences=8))
    assert {len(sampler.draw(19, rng)) for _ in range(100)} == {8}


def test_one_very_long_pair_does_not_shrink_the_other_batches():
    lengths = np.array([1000] + [10] * 99)
    sampler = PoolSampler(np.arange(100), lengths, lengths, BatchLimits(max_tokens=2000))
    rng = np.random.default_rng(0)
    assert {len(sampler.draw(100, rng)) for _ in range(50)} == {2, 98}


def test_a_draw_touches_no_more_memory_in_a_larger_corpus():
    def peak(count):
        rng = np.random.default_rng(0)
        source, target = rng.integers(5, 9, (2, count))
        sampler = PoolSampler(np.arange(count), source, target, BatchLimits(max_tokens=512))
        tracemalloc.start()
        for pool in range(count // 2, count, count // 20):
            sampler.draw(pool, rng)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(1_000_000) < 2 * peak(10_000)


def test_batches_hold_the_baselines_tokens_where_both_limits_bind():
    rng = np.random.default_rng(0)
    lengths = rng.integers(10, 20, 3000)
    limits = BatchLimits(max_tokens=2048, max_sentences=64)
    sampler = PoolSampler(np.arange(3000), lengths, lengths, limits, baseline_tokens=700)
    tokens = [lengths[sampler.draw(3000, rng)].sum() for _ in range(200)]
    assert np.mean(tokens) == pytest.approx(700, rel=0.05)


@pytest.mark.parametrize("pool", [1, 1023, 1024, 1025, 2500, 3072])
def test_without_limits_the_batch_is_the_whole_pool(pool):
    rng = np.random.default_rng(0)
    order, (source, target) = rng.permutation(3072), rng.integers(1, 9, (2, 3072))
    assert set(PoolSampler(order, source, target, BatchLimits()).draw(pool, rng)) == set(
        order[:pool]
    )
