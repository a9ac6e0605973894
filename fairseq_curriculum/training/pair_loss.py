"""How likely a model finds given pairs."""

from collections.abc import Sequence
from typing import Any

import torch
from fairseq.data.data_utils import collate_tokens

from fairseq_curriculum.text.symbols import EOS, PAD

Pair = tuple[Sequence[str], Sequence[str]]
"""A source's and a target's tokens, without the end of the sentence."""

_PAIRS_A_BATCH = 64


@torch.no_grad()
def log_probabilities(model: Any, pairs: Sequence[Pair]) -> list[list[float]]:
    """Of each target token and the end of the sentence, given the source and those before it."""
    device = next(model.parameters()).device
    found: dict[int, list[float]] = {}
    order = sorted(range(len(pairs)), key=lambda i: (len(pairs[i][1]), len(pairs[i][0])))
    for start in range(0, len(order), _PAIRS_A_BATCH):
        batch = order[start : start + _PAIRS_A_BATCH]
        sources, targets = (
            [torch.tensor([*map(part.dictionary.index, pairs[i][side]), EOS]) for i in batch]
            for side, part in enumerate((model.encoder, model.decoder))
        )
        source = collate_tokens(sources, PAD, left_pad=True).to(device)
        previous = collate_tokens(targets, PAD, move_eos_to_beginning=True).to(device)
        output = model(source, source.ne(PAD).sum(dim=1), previous)
        table = model.get_normalized_probs(output, log_probs=True)
        rows = table.gather(2, collate_tokens(targets, PAD).to(device)[..., None])[..., 0].tolist()
        found |= {i: row[: len(pairs[i][1]) + 1] for i, row in zip(batch, rows, strict=True)}
    return [found[i] for i in range(len(pairs))]
