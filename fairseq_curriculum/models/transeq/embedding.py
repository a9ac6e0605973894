"""Token embeddings that can start from pretrained word vectors."""

import logging
from pathlib import Path

import numpy as np
import torch
from fairseq.data import Dictionary
from torch import Tensor, nn

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.vectors import read_vectors

logger = logging.getLogger(__name__)


class ScaledEmbedding(nn.Embedding):
    """Embeddings times the one factor that starts their root mean square at 1.

    That is the size for a GRU's input. For random rows the factor is sqrt(width), and word
    vectors bring their own, so that the scale of their file does not matter.
    """

    scale: Tensor

    def __init__(self, dictionary: Dictionary, width: int) -> None:
        super().__init__(len(dictionary), width, padding_idx=dictionary.pad())
        self.dictionary = dictionary
        self.register_buffer("scale", torch.tensor(width**0.5))
        with torch.no_grad():
            self.weight /= self.scale

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input) * self.scale

    @torch.no_grad()
    def load_vectors(self, path: Path, member: str | None) -> None:
        """Copies the file's rows unchanged, and brings the other rows to the same size."""
        ids, rows = pretrained_rows(self.dictionary, self, path, member)
        size = rows.square().mean().sqrt().item()
        self.weight *= self.scale * size
        self.weight[ids] = rows.to(self.weight)
        self.scale.fill_(1 / size)


def pretrained_rows(
    dictionary: Dictionary, table: nn.Embedding, path: Path, member: str | None = None
) -> tuple[list[int], Tensor]:
    """The ids of the words that the file has, and their vectors. Logs the coverage."""
    # Not the special symbols, nor the unseen ones that round the dictionary's size up.
    counts = {
        word: count
        for word, count in zip(dictionary.symbols, dictionary.count, strict=True)
        if count and dictionary.index(word) >= dictionary.nspecial
    }
    words = dictionary.symbols[dictionary.nspecial :]
    found = read_vectors(path, set(words), member=member, width=table.embedding_dim).vectors
    if not any(vector.any() for vector in found.values()):
        raise UserError(
            f"{path} has a vector for none of the source words, such as {words[:3]}; "
            "give vectors of the same language, case and tokenisation"
        )
    covered = [count for word, count in counts.items() if word in found]
    logger.info(
        f"{path} covers {len(covered):,} of {len(counts):,} source words and "
        f"{sum(covered) / max(sum(counts.values()), 1):.1%} of their occurrences"
    )
    ids = [dictionary.index(word) for word in found]
    return ids, torch.from_numpy(np.stack(list(found.values())))
