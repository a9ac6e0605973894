"""The output of a decoder that can copy from its source."""

import torch
from fairseq.data import Dictionary
from torch import Tensor

from fairseq_curriculum.kernels.copy_loss import LEAST_PROBABILITY


def copy_mixture(logits: Tensor, gate: Tensor, attention: Tensor, source: Tensor) -> Tensor:
    """log P(w), with P(w) = g softmax(logits)[w] + (1 - g) (the attention on w); See et al. 2017.

    Args:
        logits: (batch, target, vocabulary)
        gate: (batch, target, 1), the logit of g
        attention: (batch, target, source)
        source: (batch, source), the tokens
    """
    gate = gate.float()
    generated = logits.float().softmax(dim=2) * gate.sigmoid()
    copied = attention * (-gate).sigmoid()
    mixed = generated.scatter_add(2, source[:, None].expand_as(copied), copied)
    return (mixed + LEAST_PROBABILITY).log()


def log_frequencies(dictionary: Dictionary) -> Tensor:
    """The output bias starts here.

    A recurrent state lies within (-1, 1). Left to express how common each word is, it saturates in
    the first updates, and little gradient reaches the encoder afterwards.
    """
    # A dictionary made from SentencePiece's vocabulary has negative scores for counts.
    counts = torch.tensor(dictionary.count, dtype=torch.float32).clamp(min=0) + 1
    counts[[dictionary.eos(), dictionary.unk()]] = counts.max()  # dictionaries do not count these
    return (counts / counts.sum()).log()
