"""Embeddings that share weights between tokens that are spelt alike (Bojanowski et al. 2017).

So what is learnt of "▁est" carries over to "▁Est" and "eſt", and a rare token is no stranger.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import Any
from unicodedata import ucd_3_2_0 as unicode  # the same in every Python, as the weights must be

import torch
from torch import Tensor, nn

from fairseq_curriculum.text.pieces import BEGINS, GOES_ON

_OWN_SHARE, _SPELT_SHARE = 0.5, 0.85  # of a new row's size; their squares add up to about 1


def spelling(token: str) -> set[str]:
    """Its characters, and its letters' runs of two and three without their case and accents."""
    piece = token.removeprefix(BEGINS).removesuffix(GOES_ON)
    decomposed = unicode.normalize("NFKD", piece.casefold())
    letters = "".join(c for c in decomposed if not unicode.combining(c))
    ended = f"^{letters}$"
    runs = (ended[i : i + n] for n in (2, 3) for i in range(len(ended) - n + 1))
    form = f"form {token.startswith(BEGINS)} {token.endswith(GOES_ON)} {piece != piece.lower()}"
    return {*token, *runs, form, f"letters {letters}", f"length {len(letters)}"}


class _Sums(nn.Module):
    """A sparse matrix, which holds each row's columns and their weights."""

    columns: Tensor
    starts: Tensor
    weights: Tensor

    def __init__(self, rows: Sequence[dict[int, float]]) -> None:
        super().__init__()
        layout = {
            "columns": torch.tensor([column for row in rows for column in row], dtype=torch.long),
            "starts": torch.tensor([*accumulate(map(len, rows), initial=0)][:-1], dtype=torch.long),
            "weights": torch.tensor([weight for row in rows for weight in row.values()]),
        }
        for name, values in layout.items():
            self.register_buffer(name, values, persistent=False)

    def forward(self, dense: Tensor) -> Tensor:
        return nn.functional.embedding_bag(
            self.columns, dense, self.starts, mode="sum", per_sample_weights=self.weights
        )


class _Product(torch.autograd.Function):
    """torch's own gradient would sort the columns anew at each update."""

    @staticmethod
    def forward(ctx: Any, dense: Tensor, sums: _Sums, transposed: _Sums) -> Any:
        ctx.transposed = transposed
        return sums(dense.detach())

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return ctx.transposed(grad.contiguous()), None, None


class SpeltEmbeddings(nn.Module):
    """Each token's row is a vector of its own plus one for each trait that it shares."""

    def __init__(self, symbols: Sequence[str], width: int) -> None:
        super().__init__()
        spellings = list(map(spelling, symbols))
        counts = Counter(trait for traits in spellings for trait in traits)
        ids = {trait: i for i, trait in enumerate(sorted(t for t in counts if counts[t] > 1))}
        self.own = nn.Parameter(torch.randn(len(symbols), width) * _OWN_SHARE * width**-0.5)
        self.shared = nn.Parameter(torch.randn(len(ids), width) * width**-0.5)
        by_token: list[dict[int, float]] = [{} for _ in symbols]
        by_trait: list[dict[int, float]] = [{} for _ in ids]
        for token, traits in enumerate(spellings):
            row = sorted(ids[trait] for trait in traits if trait in ids)
            for trait in row:
                by_token[token][trait] = by_trait[trait][token] = _SPELT_SHARE * len(row) ** -0.5
        self.by_token, self.by_trait = _Sums(by_token), _Sums(by_trait)

    def forward(self) -> Tensor:
        """(vocabulary, width)"""
        spelt: Tensor = _Product.apply(self.shared, self.by_token, self.by_trait)  # type: ignore[no-untyped-call]
        return self.own + spelt
