"""The difficulty `loss`: how hard a trained model finds each pair, in bits a target token."""

import math
from pathlib import Path

import numpy as np
import torch
from fairseq import checkpoint_utils
from torch import Tensor
from tqdm import tqdm

from fairseq_curriculum.curriculum.difficulty import LOSS
from fairseq_curriculum.curriculum.sidecars import write_sidecar
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.binarised import BinarisedPairs, Sentences
from fairseq_curriculum.text.symbols import EOS
from fairseq_curriculum.training.checkpoints import opening
from fairseq_curriculum.training.pair_loss import scored

_PAIRS_IN_MEMORY = 20_000


def annotate_loss(pairs: BinarisedPairs, checkpoint: Path, name: str = LOSS) -> None:
    # The compat package checks these dictionaries against the checkpoint's own.
    data = {"source_lang": pairs.source_lang, "target_lang": pairs.target_lang}
    overrides = data | {"data": str(pairs.folder), "eval_bleu": False}
    with opening(checkpoint):
        (model,), _ = checkpoint_utils.load_model_ensemble([str(checkpoint)], overrides)
    model.eval().to("cuda" if torch.cuda.is_available() else "cpu")
    source_limit, target_limit = map(int, model.max_positions())
    values = np.empty(len(pairs))
    with tqdm(total=len(pairs), desc=LOSS, unit=" pairs", disable=None, leave=False) as bar:
        for start in range(0, len(pairs), _PAIRS_IN_MEMORY):
            stop = min(start + _PAIRS_IN_MEMORY, len(pairs))
            sources = _sentences(pairs.source, start, stop, source_limit)
            targets = _sentences(pairs.target, start, stop, target_limit)
            for index, row in scored(model, sources, targets):
                values[start + index] = -float(row.mean()) / math.log(2)
                bar.update()
    if not np.isfinite(values).all():
        raise UserError(
            f"{checkpoint} gives losses that are not finite; name an earlier checkpoint"
        )
    write_sidecar(pairs, name, values, settings={"checkpoint": checkpoint.name})


def _sentences(side: Sentences, start: int, stop: int, limit: int) -> list[Tensor]:
    """Each is cut to the `limit` of tokens that the model takes."""
    sizes = np.diff(side.offsets[start : stop + 1]).tolist()
    sentences = [ids[:limit] for ids in torch.from_numpy(side.tokens(start, stop)).split(sizes)]
    for ids in sentences:
        ids[-1] = EOS
    return sentences
