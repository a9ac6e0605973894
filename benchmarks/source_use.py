"""Does a model use its source? Its validation loss should rise when the sources are shuffled.

    python -m benchmarks.source_use DATA_BIN CHECKPOINT...

Prints JSON. Losses are in bits a target token, without smoothing, like fairseq's `nll_loss`.
"""

import argparse
import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from fairseq import checkpoint_utils

from fairseq_curriculum.training.pair_loss import log_probabilities


def _loss(model: Any, dataset: Any, sources: np.ndarray) -> float:
    """The loss where target i is given source `sources[i]`."""
    pairs = [
        (
            [dataset.src_dict[t] for t in dataset.src[j][:-1]],
            [dataset.tgt_dict[t] for t in dataset.tgt[i][:-1]],
        )
        for i, j in enumerate(sources)
    ]
    return -float(np.concatenate(log_probabilities(model, pairs)).mean()) / math.log(2)


def source_use(data: Path, checkpoint: Path, split: str = "valid") -> dict[str, float]:
    (model,), _, task = checkpoint_utils.load_model_ensemble_and_task(
        [str(checkpoint)], arg_overrides={"data": str(data), "eval_bleu": False}
    )
    model.eval().to("cuda" if torch.cuda.is_available() else "cpu")
    task.load_dataset(split)
    dataset = task.dataset(split)
    # One random cycle through the pairs, so that none keeps its own source.
    cycle = np.random.default_rng(1).permutation(len(dataset))
    others = np.roll(cycle, 1)[np.argsort(cycle)]
    true, shuffled = _loss(model, dataset, np.arange(len(dataset))), _loss(model, dataset, others)
    return {"pairs": len(dataset), "true": true, "shuffled": shuffled, "rise": shuffled - true}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, metavar="DATA_BIN")
    parser.add_argument("checkpoints", type=Path, nargs="+", metavar="CHECKPOINT")
    parser.add_argument("--split", default="valid")
    args = parser.parse_args()
    results = {str(path): source_use(args.data, path, args.split) for path in args.checkpoints}
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
