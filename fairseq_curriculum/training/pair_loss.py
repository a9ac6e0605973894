"""How likely a model finds given pairs."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from fairseq.data.data_utils import batch_by_size, collate_tokens
from torch import Tensor

from fairseq_curriculum.text.symbols import EOS, PAD

Pair = tuple[Sequence[str], Sequence[str]]
"""A source's and a target's tokens, without the end of the sentence."""

_TOKENS_A_BATCH = 1024  # each has a row of logits


def log_probabilities(model: Any, pairs: Sequence[Pair]) -> list[list[float]]:
    """Of each target token and the end of the sentence, given the source and those before it."""
    sources, targets = (
        [torch.tensor([*map(part.dictionary.index, pair[side]), EOS]) for pair in pairs]
        for side, part in enumerate((model.encoder, model.decoder))
    )
    found = dict(scored(model, sources, targets))
    return [found[i].tolist() for i in range(len(pairs))]


@torch.no_grad()
def scored(
    model: Any, sources: Sequence[Tensor], targets: Sequence[Tensor]
) -> Iterator[tuple[int, Tensor]]:
    """Each pair's index and log-probabilities, in no fixed order. Sentences are ids, with </s>."""
    device = next(model.parameters()).device
    sizes = np.array([max(len(s), len(t)) for s, t in zip(sources, targets, strict=True)], np.int64)
    most = max(_TOKENS_A_BATCH, sizes.max(initial=0))
    for batch in batch_by_size(sizes.argsort(kind="stable"), sizes.__getitem__, max_tokens=most):
        chosen = [targets[i] for i in batch]
        source = collate_tokens([sources[i] for i in batch], PAD, left_pad=True).to(device)
        previous = collate_tokens(chosen, PAD, move_eos_to_beginning=True).to(device)
        output = model(source, source.ne(PAD).sum(dim=1), previous)
        table = model.get_normalized_probs(output, log_probs=True)
        rows = table.gather(2, collate_tokens(chosen, PAD).to(device)[..., None])[..., 0].cpu()
        for i, row in zip(batch, rows, strict=True):
            yield int(i), row[: len(targets[i])]
