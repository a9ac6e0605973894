import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_curriculum.curriculum.competence import Competence
from fairseq_curriculum.curriculum.ranking import Ranking

values = st.lists(st.integers(0, 5), min_size=1, max_size=60).map(np.array)


def test_competence_follows_equation_3():
    paper = Competence(steps=1000)
    # sqrt(250 * 0.9999 / 1000 + 0.0001) = sqrt(0.250075)
    assert [paper(t) for t in (0, 250, 1000, 5000)] == pytest.approx([0.01, 0.500075, 1, 1])
    assert Competence(steps=10, init=0.2, power=1)(5) == pytest.approx(0.6)


@given(st.integers(1, 300), st.floats(0.001, 1), st.floats(0.2, 10))
def test_competence_rises_from_c0_to_exactly_one(steps, init, power):
    curve = list(map(Competence(steps=steps, init=init, power=power), range(steps + 1)))
    assert (curve[0], curve[-1]) == (init, 1)
    assert np.diff(curve).min() >= -1e-12


@given(values, st.floats(0, 1))
def test_under_rank_the_pool_is_the_easiest_share(values, competence):
    ranking = Ranking(values)
    assert values[ranking.order].tolist() == sorted(values)
    scores = np.arange(1, len(values) + 1) / len(values)
    assert ranking.pool_size(competence) == max(1, (scores <= competence).sum())


@given(values, st.floats(0, 1), st.sampled_from([1, -1]))
def test_under_cdf_the_pool_is_whole_groups(values, competence, sign):
    ranking = Ranking(values, ties="cdf", order="easy-first" if sign == 1 else "hard-first")
    keys = sign * values
    expected = {
        i for i, k in enumerate(keys) if (keys <= k).mean() <= competence or k == keys.min()
    }
    assert set(ranking.order[: ranking.pool_size(competence)]) == expected


def test_a_share_that_floating_point_rounds_down_is_still_whole():
    assert Ranking(np.arange(100)).pool_size(0.29) == 29  # 0.29 * 100 is 28.999...


def test_ties_are_shuffled_by_the_seed():
    first, again, other = (Ranking(np.zeros(50), seed=seed).order.tolist() for seed in (1, 1, 2))
    assert first == again != other
