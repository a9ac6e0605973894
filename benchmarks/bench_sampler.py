"""The sampler's padding against fairseq's batches, and its cost as the corpus grows."""

import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from fairseq.data.data_utils import batch_by_size

from benchmarks.harness import in_turn, sentence_pairs
from fairseq_curriculum.curriculum.difficulty import edit_distance
from fairseq_curriculum.curriculum.ranking import Ranking
from fairseq_curriculum.curriculum.sampler import BatchLimits, PoolSampler

LIMITS = BatchLimits(max_tokens=2048, multiple=8)
DRAWS = 500


def measure(scratch: Path) -> dict[str, Any]:
    pairs = [(source.split(), target.split()) for source, target in sentence_pairs(85_000)]
    source, target = np.array([(len(s) + 1, len(t) + 1) for s, t in pairs]).T
    distance = np.array([edit_distance(*pair) for pair in pairs])
    rng = np.random.default_rng(0)

    def padding(batches: list[Any]) -> float:
        real = sum(source[ids].sum() + target[ids].sum() for ids in batches)
        return float(
            1 - real / sum(len(ids) * (source[ids].max() + target[ids].max()) for ids in batches)
        )

    ids = np.lexsort((target, source))
    longer = np.maximum(source, target)[ids]
    stock = batch_by_size(ids, None, longer, LIMITS.max_tokens, None, LIMITS.multiple)
    tokens = target.sum() / len(stock)
    results = {}
    orders = {
        "edit-distance": distance,
        "length": source,
        "random": 0 * source,
        "hard-first": -distance,
    }
    for name, values in orders.items():
        ranking = Ranking(values)
        sampler = PoolSampler(ranking.order, source, target, LIMITS, baseline_tokens=tokens)
        drawn = {
            competence: [sampler.draw(ranking.pool_size(competence), rng) for _ in range(DRAWS)]
            for competence in (0.1, 0.3, 1.0)
        }
        results[f"padding-{name}"] = {
            "ratio": padding(drawn[0.1]) / padding(stock),
            "share": {competence: padding(batches) for competence, batches in drawn.items()},
            "baseline_share": padding(stock),
            "tokens_ratio": np.mean([target[ids].sum() for ids in drawn[0.1]]) / tokens,
        }

    def timed_sampler(count: int) -> tuple[PoolSampler, float]:
        # Lengths are jittered, so that the larger corpus also has more distinct ones.
        picked = rng.integers(len(pairs), size=count)
        sides = [side[picked] + rng.integers(3, size=count) for side in (source, target)]
        start = time.perf_counter()
        sampler = PoolSampler(
            Ranking(distance[picked]).order, *sides, LIMITS, baseline_tokens=tokens
        )
        return sampler, time.perf_counter() - start

    def milliseconds(sampler: PoolSampler, count: int) -> float:
        start = time.perf_counter()
        for pool in np.linspace(count // 100, count, DRAWS, dtype=int):
            sampler.draw(pool, rng)
        return 1000 * (time.perf_counter() - start) / DRAWS

    (small, _), (large, set_up) = timed_sampler(100_000), timed_sampler(10_000_000)
    times = in_turn(partial(milliseconds, large, 10_000_000), partial(milliseconds, small, 100_000))
    results["sampler-scaling"] = {
        "ratio": times[0] / times[1],
        "ms": times[0],
        "set_up_seconds": set_up,
    }
    return results
